"""Twins for the finding `straggler`. They need a GPU for each rank.

    kernpath record -- torchrun --nproc-per-node 2 straggler.py slow
    kernpath report ranks

Each step prepares some samples on the host and ends in an all-reduce. In `slow` the last rank
prepares them all, and in `fixed` the ranks share them.
"""

# mypy: disable-error-code=import

import argparse
import os
import time
from datetime import timedelta

import torch
import torch.distributed as distributed

SECONDS_PER_SAMPLE = 0.001


def prepare(samples: int) -> None:
    time.sleep(samples * SECONDS_PER_SAMPLE)  # fault


def main() -> None:
    parser = argparse.ArgumentParser(description="Twins for the finding `straggler`.")
    parser.add_argument("twin", choices=["slow", "fixed"])
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--init-method", default="env://")
    options = parser.parse_args()

    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    distributed.init_process_group(
        "nccl", options.init_method, timedelta(seconds=10), ranks, rank, device_id=device
    )
    share = options.samples // ranks
    if options.twin == "slow":
        share = options.samples if rank == ranks - 1 else 0

    gradients = torch.zeros(1 << 14, device=device)
    for step in range(options.steps + 1):
        if step == 1:
            start = time.perf_counter()
        prepare(share)
        gradients.add_(1)
        distributed.all_reduce(gradients)
        torch.cuda.synchronize()
    if rank == 0:
        print(f"{1000 * (time.perf_counter() - start) / options.steps:.1f} ms a step")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
