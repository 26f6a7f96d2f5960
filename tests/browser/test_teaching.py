"""A teacher can link to an exercise, and hand a chapter out on paper."""

import re

import pytest
from playwright.sync_api import expect

from literate.parse import read_page

pytestmark = pytest.mark.slow

# What the browser does as it prints, which `emulate_media` leaves out.
BEFORE_PRINT = "dispatchEvent(new Event('beforeprint'))"

OUTSIDE_ITS_HEADING = """(links) => links
  .filter((link) => link.getBoundingClientRect().bottom >
    link.parentElement.getBoundingClientRect().bottom)
  .map((link) => link.hash)"""


def test_each_exercise_and_problem_has_a_visible_permalink(chapter, visit, location):
    text = chapter.read_text(encoding="utf-8")
    numbers = re.findall(r'!!! question "(\w+) (\d+)', text)
    names = [f"{kind.lower()}-{number}" for kind, number in numbers]
    tab = visit(location(chapter), width=375)
    links = tab.locator(".exercise .headerlink")
    assert [link.get_attribute("href") for link in links.all()] == [
        f"#{name}" for name in names
    ]
    assert links.evaluate_all(OUTSIDE_ITS_HEADING) == []
    expect(links.last).to_have_css("opacity", "1")
    links.last.click()
    expect(tab.locator(":target + .question")).to_be_in_viewport()


def test_only_open_solutions_print_and_one_button_opens_them_all(visit):
    tab = visit("chapters/03-comparing-models/")
    solutions = tab.locator("details.success")

    def printed():
        tab.evaluate(BEFORE_PRINT)
        tab.emulate_media(media="print")
        count = solutions.filter(visible=True).count()
        assert tab.locator(".question").filter(visible=False).count() == 0
        tab.emulate_media(media="screen")
        return count

    assert printed() == 0
    solutions.first.locator("> summary").click()
    assert printed() == 1
    tab.get_by_role("button", name="Open all solutions").press("Enter")
    assert printed() == solutions.count() > 1
    tab.get_by_role("button", name="Close all solutions").click()
    assert printed() == 0


def test_a_closed_aside_leaves_no_empty_box_on_paper(visit):
    tab = visit("chapters/02-how-sure-are-we/")
    asides = tab.locator("article > details:not(.success)")
    expect(asides.first).to_be_visible()
    tab.emulate_media(media="print")
    expect(asides.filter(visible=True)).to_have_count(0)


def test_a_printed_question_stays_with_its_heading_and_its_code(visit):
    tab = visit("chapters/03-comparing-models/")
    tab.emulate_media(media="print")
    whole = tab.locator("article > :has(> .exercise + .question [data-block])").first
    expect(whole).to_have_css("break-inside", "avoid")


def test_folded_code_starts_closed_and_leaves_its_figure(chapter, visit, location):
    folded = [block for block in read_page(chapter).blocks if block.folded]
    if not folded:
        return
    tab = visit(location(chapter))
    tab.get_by_role("button", name="Open all solutions").click()
    expect(tab.locator(".fold")).to_have_count(len(folded))
    for block in folded:
        example = tab.locator(f'[data-block="{block.index}"]')
        for note in example.locator("xpath=ancestor::details[not(@open)]").all():
            note.locator("> summary").click()
        expect(example.locator("code")).to_be_hidden()
        expect(example.locator("+ figure svg").first).to_be_visible()
        expect(example.locator(".output").filter(visible=False)).to_have_count(0)
        example.locator("summary").press("Enter")
        expect(example.locator("code")).to_be_visible()
        expect(example.get_by_role("button").filter(visible=True)).to_have_count(2)


def test_a_link_to_an_exercise_lands_on_it(visit):
    tab = visit("chapters/03-comparing-models/#exercise-4")
    expect(tab.locator(".unbroken > #exercise-4")).to_be_in_viewport()
