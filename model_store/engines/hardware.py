"""The processor's name, which goes beside measured figures, and the arithmetic that it is fast at."""

import platform
import re
from functools import cache
from pathlib import Path

ZEN_5_FAMILY = 26


def _cpu_info(key: str) -> str:
    """A value from Linux's description of the processor, or "" on another system."""
    file = Path("/proc/cpuinfo")
    if not file.exists():
        return ""
    found = re.search(rf"^{key}\s*: (.*)", file.read_text(), re.MULTILINE)
    return found[1] if found else ""


@cache
def has_fast_integers() -> bool:
    """Whether int8 is faster than float32: with AVX-512, and on Zen 3, Alder Lake and later, which have VAES."""
    import torch

    return torch.backends.cpu.get_cpu_capability() == "AVX512" or "vaes" in _cpu_info("flags").split()


@cache
def has_fast_floats() -> bool:
    """Zen 5 and later run a small network faster in float32 than in bfloat16. Zen 4 is the other way round."""
    return _cpu_info("vendor_id") == "AuthenticAMD" and int(_cpu_info("cpu family") or 0) >= ZEN_5_FAMILY


def device_name(device: str) -> str:
    import torch

    if device != "cpu":
        return torch.cuda.get_device_name(device)
    features = torch.backends.cpu.get_cpu_capability()
    if torch.cpu._is_avx512_bf16_supported():
        features += ", bfloat16"
    return f"{_cpu_info('model name') or platform.machine()} ({features}), {torch.get_num_threads()} thread(s)"
