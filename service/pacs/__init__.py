"""Files results in a DICOMweb archive. `archive` makes the requests, and `filing` decides what to store."""
