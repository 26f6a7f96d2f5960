"""Cut STIX Two Math down to the characters that the book's formulas use."""

import functools
import html
import importlib.metadata
import io
import re
import unicodedata

from fontTools import subset
from fontTools.ttLib import TTFont

_SOURCE = "ziamath/fonts/STIXTwoMath-Regular.ttf"
# Browsers draw a radical sign without its being in the markup.
_ALWAYS = " √"
# Browsers swap a lone letter for its italic twin, from these blocks.
_ITALICS = [*range(0x1D434, 0x1D468), 0x210E, *range(0x1D6E2, 0x1D71C)]


def characters_in(page_html: str) -> set[str]:
    """The characters of every formula on a page."""
    formulas = "".join(re.findall(r"<math\b.*?</math>", page_html, re.DOTALL))
    return set(html.unescape(re.sub(r"<[^>]*>", "", formulas)))


@functools.lru_cache(maxsize=1)
def subset_font(characters: frozenset[str]) -> bytes:
    """A WOFF2 font for `characters`, with their italic and stretched forms."""
    plain = {unicodedata.normalize("NFKC", character) for character in characters}
    italics = [c for c in _ITALICS if unicodedata.normalize("NFKC", chr(c)) in plain]
    options = subset.Options(hinting=False, name_IDs=["*"])
    options.layout_features = ["ccmp", "dtls", "flac", "kern", "ssty"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(characters) + _ALWAYS, unicodes=italics)
    source = importlib.metadata.distribution("ziamath").locate_file(_SOURCE)
    with TTFont(str(source), recalcTimestamp=False) as font:
        _lower_primes(font)
        _level_subscripts(font)
        subsetter.subset(font)
        font.flavor = "woff2"
        file = io.BytesIO()
        font.save(file)
    return file.getvalue()


def _level_subscripts(font: TTFont) -> None:
    """Browsers would hang a subscript lower on a letter with a tail, such as y or β."""
    font["MATH"].table.MathConstants.SubscriptBaselineDropMin.Value = -50


def _lower_primes(font: TTFont) -> None:
    """Use the primes drawn for superscripts; Chromium would raise the others twice."""
    for table in font["cmap"].tables:
        if 0x2032 in table.cmap:
            table.cmap.update({0x2032: "minute.ssty", 0x2033: "second.ssty"})
