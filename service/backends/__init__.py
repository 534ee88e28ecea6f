"""Where a cohort's work is done: on this machine (`local`), on a server (`remote`) or on Dask (`cluster`)."""
