"""The processes that run the networks. `pool` is the server's side of them, and `process` is their own."""
