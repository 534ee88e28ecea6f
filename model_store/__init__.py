"""What a checkpoint is and how it runs: a photograph to masks. Only `networks` and `engines` import torch."""
