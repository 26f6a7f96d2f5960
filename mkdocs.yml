site_name: Likelier
site_description: Likelihood and Bayesian inference in Python, for biologists
# Optional: with it, a notebook links back to the site however it was fetched.
site_url: !ENV SITE_URL

nav:
  - Home: index.md
  - Set up: setup.md
  - For teachers: teachers.md
  - I. Likelihood:
      - 1. Likelihood: chapters/01-likelihood.md
      - 2. How sure are we?: chapters/02-how-sure-are-we.md
      - 3. Comparing models: chapters/03-comparing-models.md
  - II. Bayes:
      - 4. Bayes on a grid: chapters/04-bayes-on-a-grid.md
      - 5. Priors from earlier surveys: chapters/05-priors-from-earlier-surveys.md
      - 6. Exact posteriors: chapters/06-exact-posteriors.md
      - 7. MCMC from scratch: chapters/07-mcmc-from-scratch.md
      - 8. Can I trust the chain?: chapters/08-can-i-trust-the-chain.md
  - III. Models for field data:
      - 9. Several parameters: chapters/09-several-parameters.md
      - 10. Regression: chapters/10-regression.md
      - 11. Counts, and checking a model: chapters/11-counts.md
      - 12. Sites and individuals: chapters/12-sites-and-individuals.md
      - 13. Animals you missed: chapters/13-animals-you-missed.md
      - 14. Your own data: chapters/14-your-own-data.md
  - IV. Further models:
      - 15. Factors and interactions: chapters/15-factors-and-interactions.md
      - 16. What to adjust for: chapters/16-what-to-adjust-for.md
      - 17. Mixed models in practice: chapters/17-mixed-models-in-practice.md
      - 18. Which model predicts best?: chapters/18-which-model-predicts-best.md
      - 19. Survival: chapters/19-survival.md
      - 20. Populations through time: chapters/20-populations-through-time.md
      - 21. Bigger models: chapters/21-bigger-models.md
  - Labs:
      - A. How many nets?: labs/a-how-many-nets.md
      - B. Lizards on a tree: labs/b-lizards-on-a-tree.md
  - Reference:
      - From R to Python: reference/r-to-python.md
      - Distributions: reference/distributions.md
      - When a fit goes wrong: reference/when-a-fit-goes-wrong.md
      - Glossary: reference/glossary.md
      - Data: reference/data.md
      - API: reference/api.md
  - About:
      - Sources: about/sources.md
      - Performance: about/performance.md
      - Contributing: about/contributing.md
      - Changelog: about/changelog.md

theme:
  name: material
  custom_dir: src/literate/theme
  font: false # The default fonts come from a third party.
  logo: assets/logo.svg
  favicon: assets/logo.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle:
        icon: material/weather-night
        name: Switch to dark mode
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle:
        icon: material/white-balance-sunny
        name: Switch to light mode

extra_css:
  - assets/book.css
  - assets/takeaway.css

extra_javascript:
  - assets/book.js
  - assets/lookup.js
  - assets/slider.js
  - assets/solutions.js
  - assets/takeaway.js

extra:
  # A change in these folders reruns every page, and their docstrings are run.
  library: [src/likelier]
  imported_as: lk
  # These pages offer notebooks and a script.
  downloads: [chapters/*, labs/*]
  # A download's install line adds any of these that its code names.
  optional_packages: [pandas, formulaic, dendropy, arviz, pymc, nutpie]

watch:
  - src/likelier
  - src/literate/theme

hooks:
  - src/literate/hook.py
  - src/literate/takeaway/hook.py

markdown_extensions:
  - literate.extension
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - pymdownx.details
  - pymdownx.highlight
  - smarty:
      smart_dashes: false
  - toc:
      permalink: true
      toc_depth: 4

plugins:
  - search:
      # Split code too, so that `dbinom` is found in `stats::dbinom(63, 100)`.
      separator: '[\s\-–,:;!?=\[\](){}"“”`/*+<>]+|\.(?!\d)|&[lg]t;'
  - mkdocs-jupyter:
      include: [labs/*.md]
      ignore: [about/*, chapters/*, reference/*] # Spares it reading them.
      execute: true
      allow_errors: false
      cache: false
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            docstring_section_style: list
            heading_level: 3
            line_length: 76
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: true
            show_root_heading: true
            show_root_members_full_path: true
            show_source: false

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
