"""How long each photograph of a real cohort takes, networks and files included."""

import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageOps

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import UsageError
from service import SAMPLE
from service.benchmark.server import plain_environment

COUNT = 36
FEWEST = 8
# Photographs at each end that are not counted. The first are ready all at once, and the last leave the workers idle.
MOST_LEFT_OUT = 7
SIZE = 1536, 1024  # that of ORIGA's photographs at half their size


def _photographs(folder: Path | None, scratch: Path) -> list[Path]:
    if folder:
        found = sorted(file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES)[:COUNT]
        if len(found) < FEWEST:
            raise UsageError(f"{folder} holds {len(found)} photographs. Name a folder with {FEWEST} or more.")
        return found
    files = [scratch / f"{index}.jpg" for index in range(COUNT)]
    with Image.open(SAMPLE) as sample:
        padded = ImageOps.pad(sample, SIZE)
    for degrees, file in enumerate(files):
        padded.rotate(degrees / 2, Image.Resampling.BILINEAR).save(file, quality=90)
    return files


def cohort_pace_ms(device: str, folder: Path | None, scratch: Path) -> float:
    """The mean time from one overlay to the next, as `retinaseg segment` writes them."""
    command = [sys.executable, "-m", "service.cli", "segment", *map(str, _photographs(folder, scratch))]
    command += ["--out", str(scratch / "results"), "--device", device]
    done = subprocess.run(command, env=plain_environment(), capture_output=True, text=True)
    times = sorted(file.stat().st_mtime for file in (scratch / "results/overlays").rglob("*.jpg"))
    left_out = min(MOST_LEFT_OUT, len(times) // 4)
    times = times[left_out - 1 : -left_out]
    if len(times) < 2:
        raise UsageError(f"The cohort failed: {done.stderr[-2000:]}")
    return 1000 * (times[-1] - times[0]) / (len(times) - 1)
