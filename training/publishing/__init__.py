"""A checkpoint made ready for others: its test scores and its model card."""
