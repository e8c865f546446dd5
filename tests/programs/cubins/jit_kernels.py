"""Runs a kernel that NVRTC compiled and one that torch.compile generated."""

from pathlib import Path

import cupy
import torch

SOURCE = Path(__file__).with_name("spin.cu")

out = cupy.zeros(128 * 128, dtype=cupy.float32)
code = f'#line 1 "{SOURCE}"\n{SOURCE.read_text()}'
cupy.RawKernel(code, "spin", options=("-lineinfo",))((128,), (128,), (out, 10_000_000))
cupy.cuda.runtime.deviceSynchronize()

fused = torch.compile(lambda x: torch.sin(x) * 2)
values = torch.ones(1 << 26, device="cuda")
for _ in range(100):
    fused(values)
torch.cuda.synchronize()
