"""Measurements of masks that a user supplies: alone (`measuring`), by folder (`tables`), or in a result."""
