"""A user's photographs with their own masks, as calibration and training both take them.

`archive` opens a folder or a zip file, `folders` finds each photograph's mask in it, and `masks` reads that.
"""
