"""Finding the nearest maximum of any function, for `mle`, `grid` and `mcmc`.

An `objective` knows its own scale and noise. Read `optimise` for Newton's method, with
`derivatives` beside it. `corners` takes over where there is no derivative, and `slips`
catches a wrong sign.
"""
