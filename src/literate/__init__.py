"""Parse, run and render the book's pages, so that site and tests cannot drift.

Reading a page, without running it:

- `page`: what a page is made of: blocks, checks, formulas and faults
- `parse`: the one parser, from Markdown or a docstring to a `Page`
- `numerals`: how numbers are written, and when one agrees with a value
- `maths`: TeX to MathML

Running it:

- `run`: evaluates a page's blocks and checks in order, with Sybil
- `sandbox`: keeps one page's state from the next, and captures what it emits
- `figures`: the style that figures are drawn in

Using the result:

- `plugin`: pytest, one item for each block and each checked number
- `update`, `preview`: the authors' commands, behind `python -m literate`
"""
