"""Rewrite a page's `output` fences from what its blocks print."""

import re
from pathlib import Path

from literate.page import Block, Fault, Page, splice
from literate.parse import read_page
from literate.run import faults_of, output_difference, run_page


def update(path: Path) -> bool:
    """Mend stale and missing output fences; return whether the page now passes."""
    page = read_page(path)
    results = run_page(page)
    edits = []
    for step, result in zip(page.steps, results, strict=True):
        if not isinstance(step, Block):
            continue
        if result.raised:
            break  # What later blocks print now means nothing.
        if output_difference(step, result.printed):
            edits.append(_edit(page, step, result.printed))
            print(page.report([Fault(step.line, f"now prints\n{result.printed}")]))
    if edits:
        if path.read_text(encoding="utf-8") != page.text:
            raise SystemExit(f"{path} changed while it ran, so it was left alone.")
        path.write_text(splice(page.text, edits), encoding="utf-8")
        # A second run also shows up output that changes from run to run.
        page = read_page(path)
        results = run_page(page)
    faults = faults_of(page, results)
    print(page.report(faults) or f"{path} passes; {len(edits)} output(s) rewritten.")
    return not faults


def _edit(page: Page, block: Block, printed: str) -> tuple[int, int, str]:
    prefix = re.sub(r"[^>\s]", " ", block.code.prefix)
    longest = max(map(len, re.findall("`+", printed)), default=0)
    fence = "`" * max(3, longest + 1)
    lines = ["", *f"{fence}output\n{printed}{fence}".split("\n")] if printed else []
    text = "".join("\n" + (prefix + line).rstrip() for line in lines)
    if not block.output:
        return block.code.end, block.code.end, text
    before = page.text[: block.output.start]
    return len(re.sub(r"(\n[ \t>]*)+\Z", "", before)), block.output.end, text
