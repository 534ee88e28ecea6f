"""Each measure, warning and option, declared once. Every interface reads these declarations.

`records` describes a result's numbers, `warnings` every warning, and `options` what a caller may ask for.
`row` flattens the records into one table row, and `columns` describes that row's columns, with the shipped `figures`
of repeatability and drift.
"""
