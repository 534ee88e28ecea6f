"""How a network runs on a device: precision, tuning, graphs and memory."""
