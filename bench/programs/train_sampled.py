"""A worker like train.py, for sampling. It makes no CUDA context before its first request.

The request "release" gives the device's cached memory back.
"""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import

import functools
import gc
import os

import torch
from train import LARGE_SIZES, gpt2, time_steps  # type: ignore[attr-defined]


@functools.cache
def trainer_of(workload: str) -> gpt2.Trainer:
    trainer = gpt2.Trainer(LARGE_SIZES.get(workload, gpt2.SIZES["tiny"]))
    trainer.train(2)
    gc.freeze()
    return trainer


def main() -> None:
    with open("requests") as requests, open("replies", "w", buffering=1) as replies:
        print(os.getpid(), file=replies)
        for request in requests:
            workload, untimed, timed = request.split()
            if workload == "release":
                torch.cuda.empty_cache()
                print(0, file=replies)
            else:
                print(time_steps(trainer_of(workload), int(untimed), int(timed)), file=replies)


if __name__ == "__main__":
    main()
