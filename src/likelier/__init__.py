"""Likelihood and Bayesian inference from one log-likelihood function.

To read the source, start with a verb and follow it down:

- `mle`: `fitting`, then `search`, `ascent` and `climbing` for the maximum, and
  `fit`, `intervals` and `profiles` for what is done with it.
- `grid`: `gridding`, then `target` and `patches`.
- `mcmc`: `sampling`, then `target`, `sampler` and `mixture`.

All three call the reader's function through `likelihood`, and work on the free
scale of `scales`.
"""

from likelier.comparison import Comparison, LikelihoodRatioTest, compare, lrt
from likelier.datasets import load
from likelier.diagnostics import ess, rhat
from likelier.errors import InferenceError
from likelier.fit import Fit
from likelier.fitting import mle
from likelier.gridding import grid
from likelier.posterior import Posterior
from likelier.priors import beta_prior, gamma_prior
from likelier.sampling import SampledPosterior, mcmc

__all__ = [
    "Comparison",
    "Fit",
    "InferenceError",
    "LikelihoodRatioTest",
    "Posterior",
    "SampledPosterior",
    "beta_prior",
    "compare",
    "ess",
    "gamma_prior",
    "grid",
    "load",
    "lrt",
    "mcmc",
    "mle",
    "rhat",
]
