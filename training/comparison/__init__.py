"""The papers' comparisons: `runs` trains and scores, `tables` and `figures` write them up."""
