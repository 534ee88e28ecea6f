"""Reads a table from a text file or a workbook, as a spreadsheet shows it."""
