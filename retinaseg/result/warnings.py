"""Moved to `retinaseg.catalogue.warnings`."""

from retinaseg.catalogue.warnings import *  # noqa: F403
