"""Moved to `retinaseg.catalogue.records`."""

from retinaseg.catalogue.records import *  # noqa: F403
