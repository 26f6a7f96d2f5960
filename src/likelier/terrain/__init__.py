"""Going uphill on a log-likelihood or log-posterior. No statistics are needed here.

The ordinary case:

- `surface` is height as a function of position.
- `newton` measures slope and curvature, and `climbing` steps uphill with them.

When the ground is awkward:

- `ascent` finishes a climb along a bent ridge or into a corner.
- `slices` sees which coordinates can go to their limits.
- `dragging` holds one quantity still while the rest climb.
- `lookout` suggests where another peak may be.
- `rounding` fences off places where a formula loses its digits.
- `opening` tries a function out, and catches a wrong sign or a missing logarithm.
"""
