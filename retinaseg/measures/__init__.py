"""Measurements on masks. docs/measurements.md defines each."""
