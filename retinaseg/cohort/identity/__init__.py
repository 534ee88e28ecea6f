"""Decides which row each of a run's files is, and whose photograph it is.

A photograph is its content, not its path. A row never changes its subject or its picture unless the user says so.

`entering` has the steps. `recognising` finds each file's row, and `names` names the new rows. `manifest_lines` gives
the rows their lines, by what `revisions` finds out about the manifest, and `waiting_lines` does so for photographs that
arrive late. `deleted` deals with the rows whose files are gone. `patients` reads the subject from a DICOM file.
"""
