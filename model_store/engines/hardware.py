"""What the processor is: its name, for the figures measured on it, and its generation."""

import platform
import re
from functools import cache
from pathlib import Path


def _described(key: str) -> str:
    file = Path("/proc/cpuinfo")
    found = re.search(rf"^{key}\s*: (.*)", file.read_text(), re.MULTILINE) if file.exists() else None
    return found[1] if found else ""


@cache
def has_fast_integers() -> bool:
    """Zen 3, Alder Lake and later multiply bytes faster than Winograd's method does floats. VAES marks them."""
    return "vaes" in _described("flags").split()


@cache
def has_fast_floats() -> bool:
    """Zen 5 and later run a small network faster in float32 than in bfloat16. Zen 4 is the other way round."""
    return _described("vendor_id") == "AuthenticAMD" and int(_described("cpu family") or 0) >= 26


def device_name(device: str) -> str:
    import torch

    if device != "cpu":
        return torch.cuda.get_device_name(device)
    features = torch.backends.cpu.get_cpu_capability() + ", bfloat16" * torch.cpu._is_avx512_bf16_supported()
    return f"{_described('model name') or platform.machine()} ({features}), {torch.get_num_threads()} thread(s)"
