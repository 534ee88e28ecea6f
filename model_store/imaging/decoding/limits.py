"""What every format shares: the limits on size, one frame a file, and how damage is reported."""

from collections.abc import Iterator
from contextlib import contextmanager

from model_store.errors import CorruptImage, ImageTooLarge, Refusal, UnsupportedFormat
from model_store.imaging.decoding.quiet import quiet

MAX_PIXELS = 64_000_000
MAX_SIDE = 16_000  # the work on a long strip grows with the square around it, not with its pixels
TOO_LARGE = "The picture has more than 64 megapixels. Scale it down and send it again."
SEVERAL_FRAMES = "The file holds several frames. Send each photograph as a file of its own."


def check_size(width: int, height: int, several_frames: bool = False) -> None:
    if width * height > MAX_PIXELS:
        raise ImageTooLarge(TOO_LARGE)
    if max(width, height) > MAX_SIDE:
        raise ImageTooLarge(
            f"The picture is {width} x {height} pixels, and a side may have at most {MAX_SIDE:,}. "
            "Crop it or scale it down, and send it again."
        )
    if several_frames:
        raise UnsupportedFormat(SEVERAL_FRAMES)


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Turns a decoder's error into `CorruptImage`. Its own message is dropped, since it may quote a patient's tags."""
    try:
        with quiet():
            yield
    except (Refusal, MemoryError):
        raise
    except Exception:
        raise CorruptImage(f"The {kind} file is damaged or cut short. Export or copy it again.") from None
