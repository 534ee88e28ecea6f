"""The public name of the column dictionary: `retinaseg.columns.dictionary()`."""

from retinaseg.catalogue.columns import Column, dictionary

__all__ = ["Column", "dictionary"]
