"""Bayes by Markov chain Monte Carlo.

- `sampling` is `mcmc` itself, and `sampler` runs chains until they pass.
- `pool` holds the proposals, and the Metropolis-Hastings rule that picks among them.
- `diagnostics` is R-hat and the effective sample size.
- `warmup` teaches the proposals the posterior's shape; `scouts` seek what they miss.
"""
