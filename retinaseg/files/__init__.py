"""What users hand in: photographs, masks and tables. The commands, cohorts and training all read them here."""
