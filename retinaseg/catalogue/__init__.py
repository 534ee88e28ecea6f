"""Each measure, warning and option, declared once. Every interface reads these declarations.

The measures are in `disc`, `vessels` and, for the photograph as a whole, `records`, in the terms that `fields` defines.
`warnings` has every warning, and `options` what a caller may ask for. `row` flattens a reply into one table row, and
`columns` describes that row's columns, with the shipped `figures` of repeatability and drift.
"""
