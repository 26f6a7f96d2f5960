"""Finding the nearest maximum of any function, for `mle`, `grid` and `mcmc`.

Read `optimise` for Newton's method, with `derivatives` beside it. `corners` takes over
where there is no derivative, and `slips` catches a wrong sign.
"""
