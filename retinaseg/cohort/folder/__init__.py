"""The result folder: the journal of finished rows, its upgrades from earlier formats, and its faults."""
