"""Moved to `retinaseg.catalogue.options`."""

from retinaseg.catalogue.options import *  # noqa: F403
