"""What `grid` and `mcmc` share.

- `priors` and `target` give likelihood × prior, and `peaks` finds where it is high.
- `posterior` is the result: intervals, probabilities and samples.
- `mixture` is a cheap imitation of a posterior, to draw points from.
- `extremes` copes with the far places that vague priors reach.
"""
