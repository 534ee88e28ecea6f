"""The server and the commands around it. Only worker processes and the benchmark import torch.

`api` admits a request, a thread takes it through the library's analysis, `workers` run the networks, and
`api.replies` turns the result into a reply.
"""

from pathlib import Path

VIEWER = Path(__file__).parent / "viewer"
SAMPLE = VIEWER / "sample.jpg"
