"""`retinaseg segment`: many photographs to masks, overlays, one table and a report.

`run` takes each photograph of `files` and `manifest` through a `backends` function. Each finished row goes into the
`journal` at once, from which `table` and `report` are written at the end.
"""
