"""TeX to MathML."""

from math_core import LatexError, LatexToMathML

_CONVERTER = LatexToMathML(fancy_error=False)


def to_mathml(tex: str, *, display: bool) -> str:
    """Render one formula, or raise `ValueError` saying what is wrong with it."""
    # TeX would silently drop the rest of the line.
    if "%" in tex.replace("\\\\", "").replace("\\%", ""):
        raise ValueError(r"% starts a comment in TeX; write \%")
    try:
        return _CONVERTER.convert_with_local_state(tex, displaystyle=display)
    except LatexError as error:
        raise ValueError(str(error)) from error
