"""HTTP. `app` joins the parts, and `segment` is the way of a request with a photograph."""
