"""softmax.py LAUNCHES [proton]: launches one Triton kernel, and prints the seconds that took."""

# PyTorch and Triton need not be installed where the types are checked.
# mypy: disable-error-code=import

import sys
import time
from pathlib import Path

import torch
from triton import profiler as proton

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "python"))
from triton_softmax import softmax  # noqa: E402


def main() -> None:
    with_proton = sys.argv[2:] == ["proton"]
    scores = torch.randn(1 << 17, 1024, device="cuda")
    if with_proton:
        proton.start("profile", backend="cupti", mode="pcsampling")
    # Compiles it.
    softmax(scores)
    torch.cuda.synchronize()

    start = time.perf_counter()
    for _ in range(int(sys.argv[1])):
        softmax(scores)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if with_proton:
        proton.finalize()
    print(f"launches took {seconds}")


if __name__ == "__main__":
    main()
