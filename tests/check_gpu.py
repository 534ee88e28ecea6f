"""The first run on a GPU, as `make check-gpu` does it. It needs no data set.

python -m tests.check_gpu [DEVICE] [the benchmark's flags]

It runs the CUDA tests, compares the device's results with the CPU's, and runs the benchmark. A step that fails doesn't
stop the later ones, so that one run tells as much as it can. With the device `cpu`, it tries all this without a GPU.
"""

import subprocess
import sys
import time
import traceback
from pathlib import Path

import cv2
import numpy as np

from retinaseg import Analyser
from retinaseg.errors import UsageError
from service.benchmark.results import Results
from service.commands.printing import print_table
from service.workers.devices import worker_devices
from tests.support.pictures import dice, fundus

# The largest difference that is accepted from the CPU's result in float32, and how each is measured.
DIFFERENCES = {
    "Vertical CDR": (0.02, lambda a, b: abs(a.cdr.vertical - b.cdr.vertical)),
    "Disc mask, 1 minus Dice": (0.02, lambda a, b: 1 - dice(a.disc_mask, b.disc_mask)),
    "Cup mask, 1 minus Dice": (0.02, lambda a, b: 1 - dice(a.cup_mask, b.cup_mask)),
    "Vessel mask, 1 minus Dice": (0.02, lambda a, b: 1 - dice(a.vessel_mask, b.vessel_mask)),
    "Artery mask, 1 minus Dice": (0.04, lambda a, b: 1 - dice(a.artery_mask, b.artery_mask)),
    "Vessel density, relative": (0.02, lambda a, b: abs(a.vessel_density / b.vessel_density - 1)),
    "Quality score": (0.03, lambda a, b: abs(a.quality.score - b.quality.score)),
}
PRECISIONS = "auto", "float32"


def photographs():
    """The sample, mirrored, dimmer, and at twice its size."""
    sample = fundus()
    return [sample, sample[:, ::-1], (0.7 * sample).astype(np.uint8), cv2.resize(sample, None, fx=2, fy=2)]


def analysed(device, precision):
    analyser = Analyser(device, precision=precision)
    return [analyser.analyse(photograph, keep_doubtful=True) for photograph in photographs()]


def agrees(expected, by_precision):
    """Prints the largest difference of each kind. A difference that is not a number fails."""
    rows, verdicts = [], []
    for name, (limit, difference) in DIFFERENCES.items():
        largest = [np.max(list(map(difference, results, expected))) for results in by_precision]
        verdicts.append(all(each <= limit for each in largest))
        rows.append([name, *(f"{each:.4f}" for each in largest), f"{limit:g}", "yes" if verdicts[-1] else "NO"])
    print_table(["Largest difference from the CPU", *PRECISIONS, "Limit", "Met"], rows)
    return all(verdicts)


def compare(device):
    try:
        return agrees(analysed("cpu", "float32"), [analysed(device, precision) for precision in PRECISIONS])
    except Exception:
        traceback.print_exc()
        return False


def runs(module, *arguments):
    return subprocess.run([sys.executable, "-m", module, *arguments]).returncode == 0


def benchmark(device, flags, figures=Path("benchmark.json")):
    """The figures of a server that fell back from CUDA graphs are not the ones that it should reach."""
    if not runs("service.cli", "benchmark", "--device", device, "--no-cohort", *flags, "--json", figures):
        return False
    if device != "cpu" and not Results.model_validate_json(figures.read_bytes()).cuda_graphs:
        print("The benchmark's server ran without CUDA graphs.")
        return False
    return True


def main(device="cuda", *flags):
    try:
        (device,) = worker_devices(device, 1)
    except UsageError as error:
        sys.exit(f"Error: {error}\nTo try this check without a GPU, run: make check-gpu DEVICE=cpu")
    # The comparison comes last, since this process keeps GPU memory from then on.
    steps = {
        "The CUDA tests": lambda: runs("pytest", "-q", "-m", "gpu", f"--device={device}"),
        "The benchmark": lambda: benchmark(device, flags),
        "The comparison with the CPU": lambda: compare(device),
    }
    rows = []
    for name, step in steps.items():
        print(f"\n== {name}, on {device}", flush=True)
        start = time.monotonic()
        rows.append([name, "passed" if step() else "FAILED", f"{time.monotonic() - start:.0f}"])
    print()
    print_table(["Step", "Result", "Seconds"], rows)
    if device == "cpu":
        print("This was a trial on the CPU. It says nothing about a GPU, and it captured no CUDA graph.")
    sys.exit(any(result == "FAILED" for _, result, _ in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
