"""A softmax written in Triton, beside PyTorch's own.

    kernpath record -- python examples/python/triton_softmax.py
    kernpath report tree
"""

# Triton need not be installed where the types are checked.
# mypy: disable-error-code=import, allow-untyped-decorators

import torch
import triton
import triton.language as tl

ROUNDS = 25


@triton.jit
def softmax_rows(source: tl.tensor, result: tl.tensor, WIDTH: tl.constexpr) -> None:
    cells = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(source + cells)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(result + cells, powers / tl.sum(powers, axis=0))


def softmax(x: torch.Tensor) -> torch.Tensor:
    rows, width = x.shape
    result = torch.empty_like(x)
    softmax_rows[(rows,)](x, result, WIDTH=width)
    return result


def main() -> None:
    scores = torch.randn(8192, 1024, device="cuda")
    for _ in range(ROUNDS):
        ours = softmax(scores)
        theirs = torch.softmax(scores, dim=1)
    torch.testing.assert_close(ours, theirs)
    print(f"{ROUNDS} rounds of softmax: correct")


if __name__ == "__main__":
    main()
