"""The files that describe the whole cohort: the tables, the report, the run's record and the methods paragraph."""
