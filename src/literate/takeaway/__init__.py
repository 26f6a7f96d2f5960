"""What a reader takes away from the site: scripts, notebooks and the wheel.

"Copy with setup", worked out from a page's source without running it:

- `things`: the stand-ins for objects, names and statements
- `calls`: what a library call does, judged by its name
- `needs`: walks the page, and notes which steps each step needs
- `scripts`: writes a block's needs out as a script
- `buttons`: puts the scripts into the built page, for takeaway.js

The rest:

- `notebooks`: a page as a notebook and a script
- `labs`: joins mkdocs-jupyter's cells to the page
- `hook`: MkDocs, which also gets the library's wheel here
"""
