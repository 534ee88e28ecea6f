"""Whether two photographs of one eye give one number.

`pairing` finds the pairs by their names. The command aligns each pair as two visits, which exposes those that show
different eyes and gives the thresholds for change. `study` takes the other pairs' rows to the `statistics`, and
`tables` writes the figures out. The shipped figures stand beside each column in `retinaseg.catalogue.columns`.
"""
