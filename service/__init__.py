"""The server and the commands around it. Only worker processes and the benchmark import torch.

A request's way: `api` admits it, `segmenter` takes it through the pipeline in a thread, `workers` run the networks,
and `findings` turns the masks into a reply.
"""

import os
from pathlib import Path

# Read when torch loads. Idle OpenMP threads otherwise spin on the cores that NNPACK and the HTTP process need.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

NOTICE = "For research only. Not a medical device."
VIEWER = Path(__file__).parent / "viewer"
SAMPLE = VIEWER / "sample.jpg"
