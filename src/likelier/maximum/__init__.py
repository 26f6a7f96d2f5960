"""Maximum likelihood and profile intervals.

For the estimates, read `fitting`. It calls `limits`, to understand a peak that is not
regular, and `multistart` with its `scans`, `kinks` and `probes`, to look for a higher
one. `verdicts` words the notes and refusals.

For an interval, go from `fit` to `intervals`, `ends` and `profile`, which holds a
quantity by means of `constraints`. If there are signs of other `branches`, an end is
checked against them. A profile that never falls far enough has one of the `open_ends`,
which for a `derived` quantity needs a further check.
"""
