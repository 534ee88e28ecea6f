"""What an analysis returns, and the `options` that shape it.

`records` holds the numbers, each with its meaning and unit. `result` joins them to the masks, and `measured` is the
result for a caller's own masks. `row` flattens them into one table row, which `columns` describes with the shipped
`figures` of repeatability and drift. `warnings` has the rules that raise doubts about a result.
"""
