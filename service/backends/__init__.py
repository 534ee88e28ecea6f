"""`retinaseg segment`: the library's cohort run, on this machine's workers, against a server or on Dask."""
