"""Times the tutorial's loop with each fix alone and with all, in turns. Prints JSON."""

# The tutorial is found at run time.
# mypy: disable-error-code=import

import gc
import json
import sys
from functools import partialmethod
from pathlib import Path
from typing import Any

ROUNDS = 4
STEPS = 6
SLOW: dict[str, Any] = {"steps": STEPS, "readers": 0, "pin": False, "log_every": 1}
FIXES: dict[str, dict[str, Any]] = {
    "nothing": {},
    "host-bound": {"readers": 8},
    "sync-in-loop": {"log_every": 25},
    "pageable-copy": {"pin": True},
    "all three": {"readers": 8, "log_every": 25, "pin": True},
}


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "python"))
    import torch
    from tutorial import train

    # Making the weights on the host would take longer than all the steps.
    torch.nn.Linear.__init__ = partialmethod(torch.nn.Linear.__init__, device="cuda")
    # As timeit does: one full collection would distort a run this short.
    gc.disable()
    samples: dict[str, list[float]] = {name: [] for name in FIXES}
    for _ in range(ROUNDS):
        for name, fix in FIXES.items():
            samples[name].append(train(**(SLOW | fix))[0])
    print(json.dumps(samples))


if __name__ == "__main__":
    main()
