"""Trains the GPT-2 example so that two processes can be compared kernel by kernel.

It warms up, prints "ready", waits for a line, and then runs the steps in a region "measured".
RESULT gets the loss and, with --profile, what torch.profiler saw of those steps.
"""

import argparse
import contextlib
import ctypes
import dataclasses
import json
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples" / "python"))
import gpt2  # noqa: E402


def forbid_tuning():
    """Inductor chooses kernels by timing them, so two processes would choose differently."""
    from torch._inductor import config

    config.shape_padding = False
    config.dynamic_scale_rblock = False
    config.triton.autotune_pointwise = False
    # Since PyTorch 2.10, only this keeps reductions from being tuned.
    if hasattr(config, "deterministic"):
        config.deterministic = True


def demangle(name):
    """torch.profiler leaves very long names mangled."""
    if not name.startswith("_Z"):
        return name
    function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    function.restype = ctypes.c_char_p
    return (function(name.encode(), None, None, None) or name.encode()).decode()


def kernels_of(profiler, scratch):
    profiler.export_chrome_trace(str(scratch))
    kernels = {}
    for event in json.loads(scratch.read_text(errors="replace"))["traceEvents"]:
        if event.get("cat") == "kernel":
            row = kernels.setdefault(event["name"], {"count": 0, "total_ns": 0})
            row["count"] += 1
            row["total_ns"] += round(1000 * event["dur"])
    scratch.unlink()
    return [{"name": demangle(name), **row} for name, row in kernels.items()]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("result", type=Path)
    parser.add_argument("--size", default="tiny")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()

    if options.compile:
        forbid_tuning()
    size = dataclasses.replace(gpt2.SIZES[options.size], layers=options.layers)
    trainer = gpt2.Trainer(size, options.compile)
    profile = torch.profiler.profile if options.profile else contextlib.nullcontext
    # In a graph that was made before CUPTI was on, it reports a copy as the driver's own kernel.
    with profile():
        first_loss = trainer.train(4)
    print("ready", flush=True)
    sys.stdin.readline()
    trainer.train(4)

    with profile() as profiler, gpt2.region("measured"):
        # torch.profiler drops kernels that clock skew moves out of its window.
        time.sleep(0.05)
        loss = trainer.train(options.steps)
        time.sleep(0.05)
    print("finished", flush=True)

    kernels = kernels_of(profiler, options.result.with_suffix(".tmp")) if options.profile else None
    result = {"first_loss": first_loss, "loss": loss, "kernels": kernels}
    options.result.write_text(json.dumps(result))


main()
