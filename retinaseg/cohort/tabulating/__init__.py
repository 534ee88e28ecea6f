"""Gathers the stored rows into one table: their columns, the order of visits, and what an eye's rows give together."""
