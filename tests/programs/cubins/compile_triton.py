"""compile_triton.py CUBIN: compiles a Triton kernel for sm_90, with no GPU."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def normalize(values, SIZE: tl.constexpr):
    places = values + tl.arange(0, SIZE)
    row = tl.load(places)  # loads
    total = tl.sum(row, 0)  # first sum
    squares = tl.sum(row * row, 0)  # second sum
    tl.store(places, row * total / squares)


signature = {"values": "*fp32", "SIZE": "constexpr"}
source = triton.compiler.ASTSource(normalize, signature, {"SIZE": 1024})
with open(sys.argv[1], "wb") as cubin:
    cubin.write(triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"])
