"""A worker like train.py, for sampling. It makes no CUDA context before its first request.

The request "sampler 0 0" stops kernpath's sampler behind the agent's back, and "sampler 0 1"
starts it again. So one process can be timed with and without sampling, and all else is equal.
"""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import

import ctypes
import functools
import gc
import os
from pathlib import Path

from train import LARGE_SIZES, gpt2, time_steps  # type: ignore[attr-defined]


class SamplerParameters(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("unused", ctypes.c_void_p), ("ctx", ctypes.c_void_p)]


def set_sampler(is_on: bool) -> None:
    maps = Path("/proc/self/maps").read_text().split()
    cupti = ctypes.CDLL(next(word for word in maps if "/libcupti.so" in word))
    context = ctypes.c_void_p()
    ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
    parameters = SamplerParameters(ctypes.sizeof(SamplerParameters), None, context)
    change = cupti.cuptiPCSamplingStart if is_on else cupti.cuptiPCSamplingStop
    if error := change(ctypes.byref(parameters)):
        raise RuntimeError(f"CUPTI gave error {error}")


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
            if workload == "sampler":
                set_sampler(timed == "1")
                print(0, file=replies)
            else:
                print(time_steps(trainer_of(workload), int(untimed), int(timed)), file=replies)


if __name__ == "__main__":
    main()
