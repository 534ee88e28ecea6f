"""A user's own masks, as files.

For calibration and training, `archive` opens a folder or a zip file, `folders` finds each photograph's mask in it, and
`masks` reads that. Without photographs, `sets` puts the kinds of mask together by name, for `measuring`.
"""
