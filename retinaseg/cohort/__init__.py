"""Runs many photographs into a result folder of masks, overlays, tables and a report.

`run` has the steps:

1. `identity/` decides which row each file is, and whose photograph it is.
2. `segmenting` sends the photographs that lack a result to a `backend`, which does one of the `jobs` for each with its
   `models`, and returns its row and its `pictures`. Each finished row goes at once into the journal, in `folder/`.
3. `changes/` compares each eye's visits.
4. `outputs/` writes the tables and the report from the journal.

Per-photograph state is kept in the journal, so that memory does not grow with the cohort.
"""
