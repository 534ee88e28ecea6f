"""Files and base64 under one name. The library has the files, and the replies have base64."""

from retinaseg.encoding import FAST_PNG, JPEG_SIDE, PREVIEW_SIDE, jpeg, png, shrunk
from service.api.replies import text

__all__ = ["FAST_PNG", "JPEG_SIDE", "PREVIEW_SIDE", "jpeg", "png", "shrunk", "text"]
