"""Names the processor that a figure was measured on."""

import platform
import re
from pathlib import Path


def device_name(device: str) -> str:
    import torch

    if device != "cpu":
        return torch.cuda.get_device_name(device)
    described = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    features = torch.backends.cpu.get_cpu_capability() + ", bfloat16" * torch.cpu._is_avx512_bf16_supported()
    return f"{model[1] if model else platform.machine()} ({features}), {torch.get_num_threads()} thread(s)"
