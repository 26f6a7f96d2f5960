"""Maximum likelihood.

- `fitting` is `mle` itself, `fit` its result, and `comparison` is `lrt` and `compare`.
- `curve` solves a plain one-parameter problem on its own, and is the place to start.
- `search` finds the highest peak of any other, and `summit` says what kind it is.
- `verdicts` turns that into a refusal or notes.
"""
