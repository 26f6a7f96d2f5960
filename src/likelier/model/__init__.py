"""The reader's model, as the algorithms need it.

`parameters` flattens names and vectors into one array, and `scales` frees it of its
bounds. `terms` makes one call of the reader's function and checks the result, and
`likelihood` gives the total at many points. `quantities` does the same for a function
of the parameters. Both use `batching` to go faster. `functions` looks inside the
reader's function, and `progress` counts its calls.
"""
