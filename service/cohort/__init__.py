"""`retinaseg segment`: the library's cohort run, on this machine's workers or against a server."""
