"""Mixed models.

`effects` has `varying`. At each call it makes an `integrand` from the reader's function
and their `groups`, and integrates each group's effects out by `quadrature`.
"""
