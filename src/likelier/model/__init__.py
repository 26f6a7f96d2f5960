"""Calling the reader's function.

- `likelihood` makes every call, in batches wherever that is safe.
- `functions` reads a function's parameters, and remembers the data that it uses.
- `scales` maps bounded parameters to a free scale, on which all searching is done.
- `progress` shows a bar during a long call.
"""
