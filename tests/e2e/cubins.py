"""Cubins made with no GPU, traces with chosen samples of them, and what NVIDIA's tools say."""

import ctypes
import functools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from environments import conda_forge, installed
from harness import ROOT

SOURCES = ROOT / "tests" / "programs" / "cubins"
NO_TOOLKIT = {"PATH": "", "CUDA_HOME": "/nonexistent"}


def built(kp, name):
    return kp.built(f"cubins/{name}.cubin", "nvcc is missing, or too old")


def nvdisasm():
    return Path(shutil.which("nvdisasm") or installed(conda_forge.NVDISASM) / "bin/nvdisasm")


def toolkit_library(name):
    root = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    for folder in ("lib64", "lib", "extras/CUPTI/lib64"):
        if (root / folder / name).exists():
            return ctypes.CDLL(str(root / folder / name))
    pytest.skip(f"the CUDA toolkit's {name} is missing")


def compile_with_nvrtc(source, cubin, architecture="sm_90"):
    nvrtc, program, size = toolkit_library("libnvrtc.so"), ctypes.c_void_p(), ctypes.c_size_t()
    text, name = source.read_bytes(), bytes(source)
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None) == 0
    flags = [f"-arch={architecture}", "-lineinfo", f"-I{source.parent}"]
    words = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    assert nvrtc.nvrtcCompileProgram(program, len(flags), words) == 0
    assert nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size)) == 0
    image = ctypes.create_string_buffer(size.value)
    assert nvrtc.nvrtcGetCUBIN(program, image) == 0
    cubin.write_bytes(image.raw)
    return cubin


def compile_with_triton(kp):
    if kp.execute(sys.executable, "-c", "import triton", status=None).returncode:
        pytest.skip("this Python has no Triton")
    script, cubin = SOURCES / "compile_triton.py", kp.folder / "triton.cubin"
    kp.execute(sys.executable, script, cubin, env={"TRITON_CACHE_DIR": kp.folder / "cache"})
    return cubin


@functools.cache
def disassemble(cubin):
    """{(function, offset): (SASS, [(file, line), ...])} from `nvdisasm -gi`, outermost first.

    It prints a chain only where the innermost line changes. Elsewhere ... stands for the callers.
    """
    command = [nvdisasm(), "--print-code", "--print-line-info-inline", cubin]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    found, function, chain, is_chain_used = {}, None, [], False
    for line in listing.splitlines():
        if match := re.match(r"\s*\.section\s+\.text\.([^,]+)", line):
            function, chain = match[1], []
        elif re.match(r"\$\S+:", line):
            chain = []
        elif match := re.match(r'\s*//## File "([^"]+)", line (\d+)', line):
            chain = [(match[1], int(match[2]))] + ([] if is_chain_used else chain)
            is_chain_used = False
        elif match := re.match(r"\s*/\*([0-9a-f]+)\*/\s*(.*?)\s*;", line):
            found[function, int(match[1], 16)] = (" ".join(match[2].split()), chain)
            chain, is_chain_used = chain and [..., chain[-1]], True
    return found


class CuptiLookup(ctypes.Structure):
    """CUpti_GetSassToSourceCorrelationParams"""

    _fields_ = [
        ("size", ctypes.c_size_t),
        ("cubin", ctypes.c_char_p),
        ("function", ctypes.c_char_p),
        ("cubin_size", ctypes.c_size_t),
        ("line", ctypes.c_uint32),
        ("offset", ctypes.c_uint64),
        ("file", ctypes.c_char_p),
        ("folder", ctypes.c_char_p),
    ]


def cupti_lines(cubin, places):
    """{(function, offset): (file's name, line)}: CUPTI knows only the innermost."""
    cupti, image, found = toolkit_library("libcupti.so"), cubin.read_bytes(), {}
    for function, offset in places:
        size = ctypes.sizeof(CuptiLookup)
        lookup = CuptiLookup(size, image, function.encode(), len(image), 0, offset)
        if cupti.cuptiGetSassToSourceCorrelation(ctypes.byref(lookup)) == 0 and lookup.file:
            found[function, offset] = (Path(lookup.file.decode()).name, lookup.line)
    return found


def sample(kp, cubin, samples, process="node-100"):
    """A trace of (function, offset, reason, count, not issued)."""
    folder = kp.folder / "sampled.kpath" / process
    folder.mkdir(parents=True)
    script = "".join(" ".join(map(str, row)) + "\n" for row in samples)
    kp.execute(kp.built("bin/sample_cubin"), folder, cubin, input=script)
    return kp.open(folder.parent)


def sample_each(kp, cubin, places):
    """{(function, offset): its row of `instructions`}. A row's count says which place it is."""
    places = list(places)
    trace = sample(kp, cubin, [(*place, "wait", n, 0) for n, place in enumerate(places, 1)])
    kp.env["PATH"] = f"{nvdisasm().parent}:{kp.env['PATH']}"
    return {places[row["samples"] - 1]: row for row in trace.rows("instructions")}


def chain(row):
    return [(frame["file"], frame["line"]) for frame in row["stack"]]
