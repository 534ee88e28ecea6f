"""From a vessel mask to its geometry.

`thinning` reduces the mask to centre lines, and `skeleton` cuts those into segments at the branch points. `junctions`
decides which segment continues into which, and `courses` joins them into whole vessels. All lengths are in the pixels
of the mask.
"""
