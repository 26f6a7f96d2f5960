"""Bayes on a grid.

- `gridding` is `grid` itself, and `patches` is the grid around one peak.
- `cloud` holds the weighted points that result.
- `scattering` takes over where cliffs or thin curves defeat a grid.
"""
