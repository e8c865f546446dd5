"""Trains GPT-2 on one batch of random tokens, in plain PyTorch.

    kernpath record -- python examples/python/gpt2.py
    kernpath report tree --region train
"""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import, allow-subclassing-any

import argparse
import contextlib
import dataclasses
import time
from typing import ContextManager

import torch
from torch import Tensor, nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@dataclasses.dataclass(frozen=True)
class Size:
    layers: int
    width: int
    heads: int
    vocabulary: int
    batch: int
    length: int
    bfloat16: bool


SIZES = {
    # Kernels so short that the GPU waits for the host to launch them.
    "tiny": Size(12, width=256, heads=4, vocabulary=4096, batch=4, length=128, bfloat16=False),
    # The standard model, which keeps the GPU busy. It needs about 20 GB.
    "124m": Size(12, width=768, heads=12, vocabulary=50257, batch=16, length=1024, bfloat16=True),
}


def region(name: str) -> ContextManager[object]:
    """An NVTX range, which builds of PyTorch without CUDA do not have."""
    nvtx_range: ContextManager[object] = torch.cuda.nvtx.range(name)
    return nvtx_range if DEVICE == "cuda" else contextlib.nullcontext()


class Attention(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.heads = size.heads
        self.split = nn.Linear(size.width, 3 * size.width)
        self.merge = nn.Linear(size.width, size.width)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        parts = self.split(x).split(width, dim=2)
        query, key, value = (p.view(batch, length, self.heads, -1).transpose(1, 2) for p in parts)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.merge(mixed.transpose(1, 2).reshape(batch, length, width))


class Block(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(size.width)
        self.attention = Attention(size)
        self.feed_norm = nn.LayerNorm(size.width)
        self.widen = nn.Linear(size.width, 4 * size.width)
        self.narrow = nn.Linear(4 * size.width, size.width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(self.attention_norm(x))
        hidden = self.widen(self.feed_norm(x))
        hidden = functional.gelu(hidden, approximate="tanh")
        return x + self.narrow(hidden)


class GPT2(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.words = nn.Parameter(0.02 * torch.randn(size.vocabulary, size.width))
        self.positions = nn.Parameter(0.01 * torch.randn(size.length, size.width))
        self.blocks = nn.ModuleList(Block(size) for _ in range(size.layers))
        self.norm = nn.LayerNorm(size.width)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x = functional.embedding(tokens, self.words) + self.positions
        for block in self.blocks:
            x = block(x)
        logits = functional.linear(self.norm(x), self.words)
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


class Trainer:
    def __init__(self, size: Size, compiled: bool = False) -> None:
        torch.manual_seed(0)
        with torch.device(DEVICE):
            model = GPT2(size)
            self.tokens, self.targets = torch.randint(size.vocabulary, (2, size.batch, size.length))
        self.bfloat16 = size.bfloat16
        self.optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)
        self.model = torch.compile(model, mode="reduce-overhead") if compiled else model

    def step(self) -> Tensor:
        with region("forward"), torch.autocast(DEVICE, torch.bfloat16, enabled=self.bfloat16):
            loss = self.model(self.tokens, self.targets)
        with region("backward"):
            loss.backward()
        with region("optimizer"):
            self.optimizer.step()
            self.optimizer.zero_grad()
        return loss.detach()

    def train(self, steps: int) -> float:
        """Returns the last loss, once the GPU has finished."""
        for _ in range(steps):
            with region("step"):
                loss = self.step()
        return float(loss)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train GPT-2 on random tokens.")
    parser.add_argument("--size", choices=SIZES, default="tiny")
    parser.add_argument("--layers", type=positive, default=12, help="fewer compile faster")
    parser.add_argument("--compile", action="store_true", help="torch.compile with CUDA graphs")
    parser.add_argument("--warm-up", type=positive, default=3, metavar="STEPS")
    parser.add_argument("--steps", type=positive, default=20)
    options = parser.parse_args()

    size = dataclasses.replace(SIZES[options.size], layers=options.layers)
    trainer = Trainer(size, options.compile)
    with region("warm-up"):
        trainer.train(options.warm_up)
    start = time.perf_counter()
    with region("train"):
        loss = trainer.train(options.steps)
    seconds = (time.perf_counter() - start) / options.steps
    print(f"loss {loss:.4f}, {1000 * seconds:.1f} ms a step on {DEVICE}")


if __name__ == "__main__":
    main()
