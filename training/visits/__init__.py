"""How well two visits are compared: the figures of docs/visits.md, and the shipped thresholds."""
