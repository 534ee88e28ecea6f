"""`retinaseg benchmark`: the networks alone, then whole requests through a real server, against the targets."""
