"""Posteriors.

Both verbs build a `target` from the `priors`, and find its `modes`. For `mcmc`, read
`sampling`. Then `importance` fits a `mixture` to a `weighted` sample, and `gaps` looks
for what that has missed. For `grid`, read `gridding`, which lays a `lattice` on each
mode and falls back on `sobol` if it must. Either gives a `posterior`, which is
summarised by `marginals` and `loo`. The chains are judged by `diagnostics`.
"""
