"""Whether two photographs of one eye give one number.

`pairing` finds the pairs among a result folder's rows, `statistics` compares their values, and `figures` holds the
outcome. The shipped figures stand beside each column in `retinaseg.columns`.
"""
