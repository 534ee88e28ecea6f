"""Screening for a large cup. `trust` says whether a row's numbers count, and `marks` marks a person's eyes by them."""
