"""Draw a page's figures as PNG files, and measure the page."""

import re
import statistics
from pathlib import Path

import matplotlib.colors as mcolors
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from literate.page import Block, Page, splice
from literate.parse import read_page
from literate.run import Result, faults_of, run_page

# The page's background and text colours, as in book.css.
THEMES = {"light": ("#fffefb", "#23252b"), "dark": ("#1b1d23", "#dcdde1")}
SHEET_COLUMNS, SHEET_ROWS = 3, 4


def preview(path: Path, out: Path) -> bool:
    """Write figures and contact sheets to `out`; return whether the page passes."""
    out = out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    drawn: list[Image.Image] = []

    def draw(figure: Figure) -> str:
        figure.set_dpi(110)
        figure.canvas.draw()
        drawn.append(Image.fromarray(np.array(figure.canvas.buffer_rgba())))  # type: ignore[attr-defined]
        return str(len(drawn) - 1)

    page = read_page(path)
    results = run_page(page, draw)
    images = {
        f"line{step.line:04}-{number}": drawn[int(key)]
        for step, result in zip(page.steps, results, strict=True)
        for number, key in enumerate(result.figures, start=1)
    }
    for pattern in ("line*.png", "sheet-*.png"):
        for stale in out.glob(f"{path.stem}-{pattern}"):
            stale.unlink()
    for name, image in images.items():
        _in_theme(image, "light").save(out / f"{path.stem}-{name}.png")
    names, per_sheet = list(images), SHEET_COLUMNS * SHEET_ROWS
    for theme in THEMES:
        for number, first in enumerate(range(0, len(names), per_sheet), start=1):
            chosen = {name: images[name] for name in names[first : first + per_sheet]}
            sheet = out / f"{path.stem}-sheet-{theme}-{number}.png"
            _contact_sheet(chosen, theme).save(sheet)
            print(sheet)
    print(_measurements(page, results))
    faults = faults_of(page, results)
    print(page.report(faults) or f"{path} passes.")
    return not faults


def _in_theme(image: Image.Image, theme: str) -> Image.Image:
    """Imitate the site, where black follows the text and white the background."""
    paper, ink = THEMES[theme]
    pixels = np.array(image)
    black = (pixels[..., :3] < 24).all(axis=-1)
    white = (pixels[..., :3] > 250).all(axis=-1)
    pixels[black, :3] = np.multiply(mcolors.to_rgb(ink), 255)
    pixels[white, :3] = np.multiply(mcolors.to_rgb(paper), 255)
    background = Image.new("RGBA", image.size, paper)
    return Image.alpha_composite(background, Image.fromarray(pixels))


def _contact_sheet(images: dict[str, Image.Image], theme: str) -> Image.Image:
    paper, ink = THEMES[theme]
    margin = 24
    width = max(image.width for image in images.values()) + margin
    height = max(image.height for image in images.values()) + margin
    rows = -(-len(images) // SHEET_COLUMNS)
    columns = min(len(images), SHEET_COLUMNS)
    sheet = Image.new("RGB", (columns * width, rows * height), paper)
    for index, (name, image) in enumerate(images.items()):
        row, column = divmod(index, SHEET_COLUMNS)
        x, y = column * width, row * height
        sheet.paste(_in_theme(image, theme), (x, y + margin))
        ImageDraw.Draw(sheet).text((x + 4, y + 6), name, fill=ink, font_size=14)
    return sheet


def _measurements(page: Page, results: list[Result]) -> str:
    not_prose = [*page.blocks, *page.listings, *page.formulas, *page.marks]
    prose = splice(page.text, [(part.start, part.end, " ") for part in not_prose])
    prose = re.sub(r"\]\([^)]*\)", "", prose)
    words = sum(bool(re.search(r"\w", word)) for word in prose.split())
    exercises = len(re.findall(r"^ *!!! question", prose, re.MULTILINE))
    solutions = len(re.findall(r"^ *\?\?\?\+? success", prose, re.MULTILINE))
    figures = sum(len(block.alts) for block in page.blocks)
    sliders = sum(bool(block.slider) for block in page.blocks)
    sources = [block.code.source.splitlines() for block in page.blocks] or [[]]
    lengths = [len(lines) for lines in sources]
    widest = max((len(line) for lines in sources for line in lines), default=0)
    timed = [
        (result.seconds, step.line)
        for step, result in zip(page.steps, results, strict=True)
        if isinstance(step, Block)
    ]
    slowest = ", ".join(
        f"line {line}: {seconds:.1f}" for seconds, line in sorted(timed)[:-4:-1]
    )
    return (
        f"{words} words of prose, {len(page.checks)} checked numbers\n"
        f"{figures} figures, {sliders} with a slider\n"
        f"{exercises} exercises, {solutions} solutions\n"
        f"{len(page.blocks)} blocks: median {statistics.median(lengths):g} lines, "
        f"longest {max(lengths)} lines, widest {widest} columns\n"
        f"{sum(result.seconds for result in results):.1f} CPU seconds ({slowest})"
    )
