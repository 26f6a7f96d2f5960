"""Profile likelihood intervals.

- `intervals` chooses a method, and gives the ends on the reader's scale.
- `profiles` solves for all the ends of a regular peak at once.
- `walk` follows any other profile a step at a time, and `branches` checks its end.
"""
