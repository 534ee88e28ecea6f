"""Interfaces of earlier releases that nothing here uses any more, kept working on top of the library."""
