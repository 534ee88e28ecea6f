"""The server and the commands around it. Only worker processes and the benchmark import torch.

A request's way: `api` admits it, `segmenter` takes it through the pipeline in a thread, `workers` run the networks,
and `findings` turns the masks into a reply.
"""

from pathlib import Path

NOTICE = "For research only. Not a medical device."
VIEWER = Path(__file__).parent / "viewer"
SAMPLE = VIEWER / "sample.jpg"
