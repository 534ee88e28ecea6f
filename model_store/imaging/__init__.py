"""Pictures and shapes: decoding, the field, geometry, the polar transform, the cup's ratios and its style."""
