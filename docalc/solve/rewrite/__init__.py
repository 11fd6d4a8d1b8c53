"""The rewriting engine of `verify` and `simplify`. It searches, and all that it finds is kernel steps.

Every function takes a `bench`, which has the graph, the allowed rules and the budget, and returns a chain of steps.
`flat` cancels and sums out in multiplied-out expressions, and `terms` leads from one term to another. On those two
stand the ways to `normal` form, with `values` for declared domains and `assumed` for assumptions, and the way to
`shorten` an expression, with the moves of `merging`.
"""
