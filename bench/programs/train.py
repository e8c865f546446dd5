"""A worker that trains the GPT-2 example. bench/workers.py describes the protocol.

Its one optional argument names a profiler that has to be started from inside the process.
"""

# PyTorch and Triton need not be installed where the types are checked.
# mypy: disable-error-code=import

import dataclasses
import gc
import os
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "python"))
import gpt2  # noqa: E402

LARGE_SIZES = {
    "gpu-bound": gpt2.SIZES["124m"],
    # Loads the large model's libraries in so little memory that all workers can do it at once.
    "rehearsal": dataclasses.replace(gpt2.SIZES["124m"], layers=1, batch=1),
}


def start_profiler(name: str) -> object:
    """The profiler runs for as long as the result is held."""
    stacks = name.endswith("-stacks")
    if name.startswith("proton"):
        from triton import profiler as proton

        return proton.start("profile", context="python" if stacks else "shadow", backend="cupti")
    profiler = torch.profiler.profile(with_stack=stacks)
    profiler.start()
    return profiler


def time_steps(trainer: gpt2.Trainer, untimed: int, timed: int) -> int:
    if untimed:
        trainer.train(untimed)
    start = time.perf_counter_ns()
    trainer.train(timed)
    return time.perf_counter_ns() - start


def main() -> None:
    tiny = gpt2.Trainer(gpt2.SIZES["tiny"])
    tiny.train(2)
    profiler = start_profiler(sys.argv[1]) if len(sys.argv) > 1 else None
    tiny.train(1)
    # A full collection of PyTorch's objects takes as long as a turn, and would come at random.
    gc.freeze()

    with open("requests") as requests, open("replies", "w", buffering=1) as replies:
        print(os.getpid(), file=replies)
        for request in requests:
            workload, untimed, timed = request.split()
            if workload == "launch-bound":
                elapsed = time_steps(tiny, int(untimed), int(timed))
            else:
                # The GPU has no room for every worker's large model: each lasts for one turn.
                elapsed = time_steps(gpt2.Trainer(LARGE_SIZES[workload]), int(untimed), int(timed))
                gc.collect()
                torch.cuda.empty_cache()
            print(elapsed, file=replies)
    del profiler


if __name__ == "__main__":
    main()
