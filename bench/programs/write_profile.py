"""Writes torch.profiler's trace of the GPT-2 example: FILE STEPS [no-stacks]."""

# PyTorch need not be installed where the types are checked.
# mypy: disable-error-code=import

import sys

import torch
from train import gpt2  # type: ignore[attr-defined]


def main() -> None:
    trainer = gpt2.Trainer(gpt2.SIZES["tiny"])
    trainer.train(2)
    with torch.profiler.profile(with_stack="no-stacks" not in sys.argv[3:]) as profiler:
        trainer.train(int(sys.argv[2]))
    profiler.export_chrome_trace(sys.argv[1])


if __name__ == "__main__":
    main()
