"""A training loop with three common faults, and an option to fix each. See docs/tutorial.md.

    kernpath record -- python examples/python/tutorial.py
    python examples/python/tutorial.py --readers 8 --log-every 25 --pin
"""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

BATCH, FEATURES, WIDTH = 2048, 4096, 8192
READ_SECONDS = 0.05
WARM_UP = 3


def load_batches(count: int, readers: int, pin: bool) -> Iterator[torch.Tensor]:
    """Batches from storage that is slow to answer. Readers fetch them ahead of time."""
    shard = torch.randn(BATCH, FEATURES, pin_memory=pin)

    def read(index: int) -> torch.Tensor:
        time.sleep(READ_SECONDS)
        return shard

    if readers:
        return ThreadPoolExecutor(readers).map(read, range(count))
    return map(read, range(count))


def train(steps: int, readers: int, pin: bool, log_every: int) -> tuple[float, list[float]]:
    """Returns the milliseconds of a step, and the losses that were read."""
    model = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, FEATURES)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    loader = load_batches(WARM_UP + steps, readers, pin)
    losses = []

    for step in range(WARM_UP + steps):
        if step == WARM_UP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        batch = next(loader)
        batch = batch.to("cuda", non_blocking=True)
        loss = nn.functional.mse_loss(model(batch), batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % log_every == 0:
            losses.append(loss.item())

    torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start) / steps, losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--readers", type=int, default=0, help="threads that read ahead")
    parser.add_argument("--pin", action="store_true", help="keep batches in pinned memory")
    parser.add_argument("--log-every", type=int, default=1, help="steps between reads of the loss")
    step_ms, losses = train(**vars(parser.parse_args()))
    print(f"loss {losses[0]:.3f} to {losses[-1]:.3f}; {step_ms:.1f} ms a step")


if __name__ == "__main__":
    main()
