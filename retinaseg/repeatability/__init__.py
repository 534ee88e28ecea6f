"""Whether two photographs of one eye give one number.

`pairing` finds the pairs by their names. `study` takes their rows from a result folder to the `statistics`, and gives
the `figures`, which `tables` writes out. The shipped figures stand beside each column in `retinaseg.result.columns`.
"""
