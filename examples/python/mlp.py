"""Trains a wide network for three steps, of which it marks the second. Its losses never vary.

    kernpath record -e roofline --capture=api -- python3 mlp.py
    kernpath report roofline
"""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import

import os

import torch
from torch import Tensor
from torch.nn import functional

BATCH, WIDTH = 8192, 4096


def step(inputs: Tensor, targets: Tensor, first: Tensor, second: Tensor) -> Tensor:
    hidden = inputs @ first
    hidden = functional.gelu(hidden)
    outputs = hidden @ second
    loss = functional.mse_loss(outputs.float(), targets)
    loss.backward()
    return loss.detach()


def main() -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.manual_seed(0)
    with torch.device("cuda"):
        inputs = torch.randn(BATCH, WIDTH, dtype=torch.bfloat16)
        targets = torch.randn(BATCH, WIDTH)
        weights = [torch.randn(WIDTH, WIDTH, dtype=torch.bfloat16) / 64 for _ in range(2)]
    optimizer = torch.optim.SGD([weight.requires_grad_() for weight in weights], lr=1)
    for number in range(3):
        if number == 1:
            torch.cuda.profiler.start()
        loss = step(inputs, targets, *weights)
        optimizer.step()
        optimizer.zero_grad()
        if number == 1:
            torch.cuda.profiler.stop()
        print(f"step {number}: loss {loss.item()!r}")


if __name__ == "__main__":
    main()
