"""From masks to numbers. docs/measurements.md defines each measure.

The vessels: `maps` holds the masks at a standard scale, `tracing/` turns them into centre lines, and `vessels` gathers
the measures of `trees`, `tortuosity`, `coverage`, `angles`, `regions` and `calibre/` into one record.
The disc: `rim`, `disc_shape`, and `landmarks` for the line to the fovea. `units` converts every length.
On request: `segments` gives the vessel tree as a table, and `explanations/` draws how a measure was made.
"""
