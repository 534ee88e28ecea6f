"""Captioned pictures, side by side."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

CAPTION = 26


def save_panels(rows: Sequence[Sequence[tuple[str, np.ndarray]]], file: Path) -> None:
    """Pictures of one size."""
    height, width = (side + 4 for side in rows[0][0][1].shape[:2])
    sheet = Image.new("RGB", (width * max(map(len, rows)), (height + CAPTION) * len(rows)), "white")
    for row, panels in enumerate(rows):
        for column, (caption, picture) in enumerate(panels):
            x, y = column * width + 2, row * (height + CAPTION)
            ImageDraw.Draw(sheet).text((x, y + 4), caption, "black", ImageFont.load_default(16))
            sheet.paste(Image.fromarray(picture), (x, y + CAPTION))
    sheet.save(file, quality=88)
