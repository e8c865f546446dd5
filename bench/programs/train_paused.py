"""A worker like train.py, for the launch-bound step alone, with two further requests.

"shut-down" calls cuptiFinalize behind the agent's back. "subscribe" replies with what
cuptiSubscribe gives, which is 0 only if the agent has let go.
"""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import

import ctypes
import functools
import os
from pathlib import Path

from train import time_steps
from train_sampled import trainer_of


@functools.cache
def loaded_cupti() -> ctypes.CDLL:
    maps = Path("/proc/self/maps").read_text().split()
    return ctypes.CDLL(next(word for word in maps if "/libcupti.so" in word))


def subscribe() -> int:
    never_called = ctypes.CFUNCTYPE(None)(lambda: None)
    handle = ctypes.c_void_p()
    result = int(loaded_cupti().cuptiSubscribe(ctypes.byref(handle), never_called, None))
    if result == 0:
        loaded_cupti().cuptiUnsubscribe(handle)
    return result


def main() -> None:
    trainer = trainer_of("launch-bound")
    with open("requests") as requests, open("replies", "w", buffering=1) as replies:
        print(os.getpid(), file=replies)
        for request in requests:
            word, untimed, timed = request.split()
            if word == "shut-down":
                print(loaded_cupti().cuptiFinalize(), file=replies)
            elif word == "subscribe":
                print(subscribe(), file=replies)
            else:
                print(time_steps(trainer, int(untimed), int(timed)), file=replies)


if __name__ == "__main__":
    main()
