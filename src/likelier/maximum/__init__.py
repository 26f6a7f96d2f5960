"""Maximum likelihood and profile intervals.

For the estimates, read `fitting`. It calls `limits`, to understand a peak that is not
regular, and `multistart` with its `scans` and `probes`, to look for a higher one.

For an interval, go from `fit` to `intervals`, `ends` and `profile`, which holds a
quantity by means of `slices`. An end is then checked against other `branches`, unless
it is one of the `open_ends`, where the profile never falls far enough.
"""
