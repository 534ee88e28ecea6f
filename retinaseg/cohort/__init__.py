"""Many photographs to masks, overlays, one table and a report.

`run` finds the `files`, and its `plan` gives each a row's name (`names`) and a line of the `manifest` (`matching`).
`segmenting` takes those whose `stamps` have changed to a `backend`, for the `making` of their rows and `pictures`.
Each finished row goes into the `journal` at once. At the end, the `listing` of the whole journal becomes the `table`,
its `parquet` and its `dictionary`, the `changes` between `visits`, the `report` and the `record`.
Whatever there is one of for each photograph lies on `shelves`, on disk, and not in memory. A released
function that returns a dict or a list copies it from its twin, whose name begins with `shelved_` or `spooled_`.
"""
