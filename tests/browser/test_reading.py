"""Every page is light, private, accessible, and fits a phone and a printer."""

import gzip
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from literate.maths import to_mathml

pytestmark = pytest.mark.slow

UNFOLD = """async () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  await document.fonts.ready;
  for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
}"""

# Whatever passes the right edge, unless it is inside something that scrolls.
OVERFLOWING = """() => {
  const edge = document.documentElement.clientWidth + 1;
  const scrolls = (element) =>
    element.matches("article *") &&
    (getComputedStyle(element).overflowX === "auto" || scrolls(element.parentElement));
  return [...document.querySelectorAll("article *:not(svg *)")]
    .filter((e) => e.getBoundingClientRect().right > edge && !scrolls(e.parentElement))
    .map((element) => element.outerHTML.slice(0, 120));
}"""

# Paper does not scroll.
CUT_OFF = """() => [...document.querySelectorAll("article *:not(svg *, math *)")]
  .filter((e) => getComputedStyle(e).overflowX !== "visible" && e.checkVisibility())
  .filter((e) => e.clientWidth && e.scrollWidth > e.clientWidth + 1)
  .map((element) => element.textContent.slice(0, 120))"""

# Code that runs past its box with no label and no shaded edge to say so.
SILENTLY_CLIPPED = """() => [...document.querySelectorAll("pre > code, .output")]
  .filter((e) => e.checkVisibility() && e.scrollWidth > e.clientWidth)
  .filter((e) => !getComputedStyle(e).backgroundImage.includes("gradient") || (
    e.matches("code") &&
    !getComputedStyle(e.parentElement, "::after").content.includes("scrolls")))
  .map((element) => element.textContent.slice(0, 120))"""

# Links whose underline is no lower than their underscores.
UNDERSCORES_HIDDEN = """() => [...document.querySelectorAll("article a code")]
  .filter((code) => {
    const pen = document.createElement("canvas").getContext("2d");
    pen.font = getComputedStyle(code).font;
    const link = getComputedStyle(code.closest("a"));
    const depth = pen.measureText("_").actualBoundingBoxDescent;
    return link.textDecorationLine !== "none" &&
      !(parseFloat(link.textUnderlineOffset) > depth);
  })
  .map((code) => code.textContent)"""

PALEST = """(paths) => Math.min(...paths.map((path) => getComputedStyle(path))
  .filter((style) => style.fill !== "none")
  .map((style) => style.opacity * style.fillOpacity))"""


def file_at(url, address, site):
    path = site / unquote(urlsplit(url.removeprefix(address)).path)
    return path / "index.html" if path.is_dir() else path


def violations(tab):
    found = Axe().run(tab).response["violations"]
    return [(v["id"], node["html"][:150]) for v in found for node in v["nodes"]]


def test_on_a_phone_in_light(any_page, visit, location, address, site):
    tab = visit(location(any_page), width=375, color_scheme="light")
    tab.wait_for_load_state("networkidle")
    files = {file_at(url, address, site) for url in tab.fetched}
    files.discard(site / "search/search_index.json")
    assert sum(len(gzip.compress(file.read_bytes(), 6)) for file in files) <= 250_000
    tab.evaluate(UNFOLD)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    assert tab.evaluate(OVERFLOWING) == []
    assert tab.evaluate(SILENTLY_CLIPPED) == []
    assert tab.evaluate(UNDERSCORES_HIDDEN) == []
    assert violations(tab) == []


def test_on_a_desktop_in_dark(any_page, visit, location):
    tab = visit(location(any_page), color_scheme="dark")
    expect(tab.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    tab.evaluate(UNFOLD)
    assert tab.evaluate(OVERFLOWING) == []
    assert violations(tab) == []


def test_on_paper(chapter, visit, location):
    tab = visit(location(chapter), width=657, color_scheme="dark")  # A4, less margins.
    tab.evaluate(UNFOLD)
    tab.emulate_media(media="print")
    clutter = ".md-header, .md-sidebar, .downloads, article button, article input"
    expect(tab.locator(clutter).filter(visible=True)).to_have_count(0)
    expect(tab.locator(".example, .plot").filter(visible=False)).to_have_count(0)
    ink = tab.evaluate("getComputedStyle(document.querySelector('h1')).color")
    assert int(ink.partition("(")[2].partition(",")[0]) < 80
    assert tab.evaluate(OVERFLOWING) == []
    assert tab.evaluate(CUT_OFF) == []


def test_subscripts_are_level_whatever_their_letter(visit):
    tab = visit("chapters/01-likelihood/")
    tab.locator("h1").evaluate(
        "(heading, maths) => (heading.innerHTML = maths)",
        to_mathml("n_p + y_p", display=False),
    )
    tab.evaluate(UNFOLD)
    plain, tailed = tab.locator("h1 msub > :last-child").all()
    assert tailed.bounding_box()["y"] == pytest.approx(plain.bounding_box()["y"], abs=1)


def test_pale_fills_are_stronger_on_a_dark_page(visit):
    def palest(scheme):
        tab = visit("chapters/10-regression/", color_scheme=scheme)
        return tab.locator('.plot path[style*="opacity"]').evaluate_all(PALEST)

    assert palest("dark") >= max(0.25, 1.3 * palest("light"))


def test_links_and_anchors_hold_under_a_sub_path(site, address):
    pages = {
        file: BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser")
        for file in site.rglob("index.html")
    }
    ids = {file: [tag["id"] for tag in pages[file].select("[id]")] for file in pages}
    broken = [
        f"{file}: an id repeats" for file in ids if len({*ids[file]}) < len(ids[file])
    ]
    for file, page in pages.items():
        here = address + file.relative_to(site).as_posix()
        for tag in page.select("[href], [src]"):
            link = tag.get("href", tag.get("src"))
            if urlsplit(link).scheme:
                continue
            url, anchor = urldefrag(urljoin(here, link))
            target = file_at(url, address, site)
            found = url.startswith(address) and target.is_file()
            if not found or (anchor and unquote(anchor) not in ids[target]):
                broken.append(f"{here}: {link}")
    assert len(pages) > 1
    assert not broken, "\n".join(broken)
