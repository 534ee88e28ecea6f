"""Many photographs to masks, overlays, one table and a report.

`run` finds the `files`, and its `plan` gives each a row's name (`names`) and a line of the `manifest` (`matching`).
`segmenting` takes those whose `stamps` have changed to a `backend`.
Each finished row goes into the `journal` at once. At the end, the `listing` of the whole journal becomes the `table`,
the `report` and the `record`.
"""
