"""Runs many photographs into a result folder of masks, overlays, tables and a report.

`run` has the steps. The `plan` gives each photograph a name in the table (`names`), its line of the manifest and its
`models`. `segmenting` sends those that have changed to a `backend`, which does one of the `jobs` for each and returns
its row and its `pictures`. Each finished row goes at once into the journal, in `folder/`. Then `changes/` compares each
eye's visits. At the end, `outputs/` writes the tables and the report from the journal.

Per-photograph state is kept in the journal, not in memory.
"""
