"""Archives of corrections, as the viewer and a user's own zip program write them."""

import zipfile

import numpy as np

from tests.support.pictures import saved


def canvas_mask(disc, cup):
    """A browser's canvas saves RGBA."""
    grey = np.where(cup, 0, np.where(disc, 128, 255)).astype(np.uint8)
    return saved(np.dstack([grey, grey, grey, np.full_like(grey, 255)]), compress_level=1)


def zipped(file, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file
