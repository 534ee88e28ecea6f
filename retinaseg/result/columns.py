"""Moved to `retinaseg.catalogue.columns`."""

from retinaseg.catalogue.columns import *  # noqa: F403
