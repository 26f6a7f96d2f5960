"""TeX to MathML."""

from math_core import LatexError, LatexToMathML

_CONVERTER = LatexToMathML(fancy_error=False)
# A radical sign hangs from its bar, so over a short letter it would sink below
# the line. This lifts the bar to where a capital would put it.
_STRUT = '<mspace height="0.72em"></mspace>'


def to_mathml(tex: str, *, display: bool) -> str:
    """Render one formula, or raise `ValueError` saying what is wrong with it."""
    # TeX would silently drop the rest of the line.
    if "%" in tex.replace("\\\\", "").replace("\\%", ""):
        raise ValueError(r"% starts a comment in TeX; write \%")
    try:
        mathml = _CONVERTER.convert_with_local_state(tex, displaystyle=display)
    except LatexError as error:
        raise ValueError(str(error)) from error
    return mathml.replace("<msqrt>", f"<msqrt>{_STRUT}")
