"""What a checkpoint is and how it runs. Only `networks`, `runtime` and `tuning` import torch."""
