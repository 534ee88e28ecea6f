"""What a checkpoint is and how it runs: a photograph to masks. Only `networks` and `engines` import torch."""

import sys

from model_store.moved import OldPaths

sys.meta_path.insert(0, OldPaths())  # first, or a moved package's modules would be loaded a second time
