"""Moved to `retinaseg.catalogue.row`."""

from retinaseg.catalogue.row import *  # noqa: F403
