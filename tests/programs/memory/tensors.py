"""Keeps a tensor from each step, then asks PyTorch for more than any device has."""

import contextlib
import sys

import torch

kept = []
x = torch.ones(1 << 22, device="cuda")
for _ in range(40):
    x.mul_(0.5)
    kept.append(x + 1)  # line: kept
if "--no-failure" not in sys.argv:
    with contextlib.suppress(torch.OutOfMemoryError):
        torch.empty(1 << 42, dtype=torch.uint8, device="cuda")  # line: refused
