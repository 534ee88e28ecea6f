"""The server and the commands around it. Only worker processes and the benchmark import torch.

A request's way: `api` admits it, a thread takes it through the library's analysis, `workers` run the networks, and
`api.replies` turns the result into a reply.
"""

from pathlib import Path

import model_store  # noqa: F401 (it keeps the released import paths)
from retinaseg import NOTICE as NOTICE

VIEWER = Path(__file__).parent / "viewer"
SAMPLE = VIEWER / "sample.jpg"
