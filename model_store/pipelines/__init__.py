"""Photograph to masks: `locate`, then `segment_vessels` or `segment_disc_cup`.

Each takes a `Run`, which passes one picture through one network. The server's sends it to a worker, and evaluation's
runs it in process, so a published score is the served score.
"""
