"""Moved to `retinaseg.catalogue.figures`."""

from retinaseg.catalogue.figures import *  # noqa: F403
