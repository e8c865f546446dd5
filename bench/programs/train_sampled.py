"""A worker like train.py, for sampling. It makes no CUDA context before its first request.

The requests "sampler" and "metrics" stop kernpath's samplers behind the agent's back, if their
first number is 0, or start them. So one process can be timed both ways, and all else is equal.

"release" gives the device's cached memory back.
"""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import

import ctypes
import functools
import gc
import os
from pathlib import Path

import torch
from train import LARGE_SIZES, gpt2, time_steps  # type: ignore[attr-defined]


class SamplerParameters(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("unused", ctypes.c_void_p), ("ctx", ctypes.c_void_p)]


@functools.cache
def loaded_cupti() -> ctypes.CDLL:
    maps = Path("/proc/self/maps").read_text().split()
    return ctypes.CDLL(next(word for word in maps if "/libcupti.so" in word))


def set_sampler(is_on: bool) -> None:
    cupti = loaded_cupti()
    context = ctypes.c_void_p()
    ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
    parameters = SamplerParameters(ctypes.sizeof(SamplerParameters), None, context)
    change = cupti.cuptiPCSamplingStart if is_on else cupti.cuptiPCSamplingStop
    if error := change(ctypes.byref(parameters)):
        raise RuntimeError(f"CUPTI gave error {error}")


def set_metrics(is_on: bool) -> None:
    if error := ctypes.CDLL(os.environ["KERNPATH_CUPTI"]).switch_metrics(is_on):
        raise RuntimeError(f"CUPTI gave error {error}")


@functools.cache
def trainer_of(workload: str) -> gpt2.Trainer:
    trainer = gpt2.Trainer(LARGE_SIZES.get(workload, gpt2.SIZES["tiny"]))
    trainer.train(2)
    gc.freeze()
    return trainer


def main() -> None:
    switches = {"sampler": set_sampler, "metrics": set_metrics}
    states = {"sampler": True, "metrics": True}
    with open("requests") as requests, open("replies", "w", buffering=1) as replies:
        print(os.getpid(), file=replies)
        for request in requests:
            workload, untimed, timed = request.split()
            if workload in switches:
                if states[workload] != (untimed == "1"):
                    states[workload] = untimed == "1"
                    switches[workload](states[workload])
                # The agent starts its sampler at a launch, which is kept out of the next turn.
                torch.ones(1, device="cuda").item()
                print(0, file=replies)
            elif workload == "release":
                torch.cuda.empty_cache()
                print(0, file=replies)
            else:
                print(time_steps(trainer_of(workload), int(untimed), int(timed)), file=replies)


if __name__ == "__main__":
    main()
