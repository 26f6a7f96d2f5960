"""The copy buttons, through the real clipboard."""

import os
import subprocess
import sys

import pytest

from literate.parse import read_page
from literate.takeaway.scripts import scripts_with_setup

pytestmark = pytest.mark.slow

CLIPBOARD = ["clipboard-read", "clipboard-write"]


def copied(tab, button):
    tab.evaluate("navigator.clipboard.writeText('')")
    button.click()
    return tab.evaluate("navigator.clipboard.readText()")


def test_every_block_has_its_script_and_the_longest_runs(
    any_page, visit, location, tmp_path
):
    tab = visit(location(any_page), permissions=CLIPBOARD)
    tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    examples = tab.locator("[data-block]")
    buttons = examples.get_by_role("button", name="Copy with setup", exact=True)
    sources = examples.locator("pre > code").all_text_contents()
    scripts = buttons.evaluate_all("all => all.map(b => b.dataset.clipboardText)")
    for source, script in zip(sources, scripts, strict=True):
        assert script.rstrip().endswith(source.rstrip())
    page = read_page(any_page)
    if "::: " in page.text:
        assert len(scripts) > len(page.blocks)  # The docstrings' examples too.
    else:
        assert scripts == scripts_with_setup([b.code.source for b in page.blocks])
    if not scripts:
        return

    outputs = examples.evaluate_all(
        "all => all.map(e => e.querySelector('.output')?.textContent ?? '')"
    )
    n = max(range(len(scripts)), key=lambda n: (bool(outputs[n]), len(scripts[n])))
    plain = examples.nth(n).get_by_role("button", name="Copy to clipboard")
    assert copied(tab, plain).rstrip() == sources[n].rstrip()
    script = copied(tab, buttons.nth(n))
    assert script == scripts[n]
    done = subprocess.run(
        [sys.executable, "-I", "-X", "utf8", "-"],
        input=script,
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    printed = [line.rstrip() for line in done.stdout.rstrip().splitlines()]
    assert printed == outputs[n].splitlines()


def test_copy_with_setup_works_by_keyboard(visit):
    tab = visit("chapters/01-likelihood/", permissions=CLIPBOARD)
    button = tab.get_by_role("button", name="Copy with setup").nth(1)
    button.press("Enter")
    assert tab.evaluate("navigator.clipboard.readText()").startswith("# Setup")


def test_the_install_line_names_the_wheel_where_the_site_is(visit, address, site):
    tab = visit("setup/", permissions=CLIPBOARD)
    [wheel] = site.glob("downloads/*.whl")
    line = copied(tab, tab.locator(".highlight", has_text=".whl").get_by_role("button"))
    assert line.strip() == f'python -m pip install "{address}downloads/{wheel.name}"'


def test_a_chapter_downloads_as_a_notebook_and_a_script(visit):
    tab = visit("chapters/01-likelihood/")
    for label, suffix in [("Notebook", ".ipynb"), ("Script", ".py")]:
        with tab.expect_download() as started:
            tab.get_by_role("link", name=label, exact=True).click()
        assert started.value.suggested_filename == f"01-likelihood{suffix}"
        assert "lizard" in started.value.path().read_text(encoding="utf-8")
