"""The result folder: its journal and the `records` in it, its files, its upgrades and its faults."""
