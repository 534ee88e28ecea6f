"""HTTP, workers, measurements, metrics, the viewer and the folder command."""
