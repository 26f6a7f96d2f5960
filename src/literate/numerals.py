"""How numbers are written in prose, formulas, code and output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Real

_POWER = r"""
    10 (?: \^\{\s*[-−+]?\d+\s*\} | \^[-−+]?\d+\^? | <sup>[-−+]?\d+</sup>
         | ⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+ )
"""
_NUMERAL = re.compile(
    rf"""
    # After a value, a dash is a subtraction or a range rather than a sign.
    (?P<sign> (?<![\w)\]}}%\0-]) - | (?<![\w)\]}}%\0]) − | (?<![^\s(]) – )?
    (?: (?P<alone> {_POWER} )
      | (?P<digits> \d{{1,3}} (?: (?:,|\{{,\}}|\\,) \d{{3}} )+ (?!\d) (?:\.\d+)?
                  | \d+ (?:\.\d+)?
                  | (?<![\w.)\]\0]) \.\d+ )
        (?: [eE] (?P<e> [-−+]?\d+ )
          | \s* (?: × | \\times | \\cdot ) \s* (?P<power> {_POWER} ) )?
    )
    (?P<percent> (?:[ \u00a0\u202f]|\\,)? \\?% )?
    """,
    re.VERBOSE | re.ASCII,
)
# These end in a letter, yet a dash straight after them is a sign.
_RELATION = re.compile(r"\\(?:approx|simeq|sim|[lgn]eq?|to|q?quad)(?![a-z])")
_PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")


@dataclass(frozen=True)
class Numeral:
    """A number as written: `digits` times ten to the `exponent`."""

    digits: str
    exponent: int
    percent: bool
    text: str = field(compare=False)
    start: int = field(compare=False)
    end: int = field(compare=False)

    @property
    def decimals(self) -> int:
        return len(self.digits.partition(".")[2])

    @property
    def spelling(self) -> tuple[str, int]:
        """What `−1.4 × 10⁻⁷` and `-1.4e-07` have in common."""
        return self.digits, self.exponent

    @property
    def scale(self) -> Fraction:
        return Fraction(10) ** (self.exponent - 2 * self.percent)

    def agrees_with(self, value: Real) -> bool:
        """Whether `value` rounds to this number. A tie may go either way."""
        if str(value) in ("nan", "inf", "-inf"):
            return False
        error = abs(Fraction(str(value)) / self.scale - Fraction(self.digits))
        return error * 10**self.decimals <= 0.5 + 1e-9


def find_numerals(text: str) -> Iterator[Numeral]:
    """Yield each complete number in `text`."""
    text = _RELATION.sub(lambda match: " " * len(match[0]), text)
    for match in _NUMERAL.finditer(text):
        digits = re.sub(r"[^\d.]", "", match["digits"] or "1")
        power = match["e"] or (match["power"] or match["alone"] or "100")[2:]
        yield Numeral(
            digits=f"-{digits}" if match["sign"] else digits,
            exponent=int(re.sub(r"[^\d-]", "", power.translate(_PLAIN))),
            percent=bool(match["percent"]),
            text=match[0],
            start=match.start(),
            end=match.end(),
        )
