"""The tools that are compared, and how each is put around a worker."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping, Sequence

from session import Session

UNTRACED = "untraced"
FLOOR = "floor"
KERNPATH = "kernpath"
KERNPATH_NO_STACKS = "kernpath, no stacks"
NSYS = "nsys, no stacks"
NSYS_STACKS = "nsys, stacks"
PROTON = "Proton, no stacks"
PROTON_STACKS = "Proton, stacks"
TORCH = "torch.profiler, no stacks"
TORCH_STACKS = "torch.profiler, stacks"

TRACE = "run.kpath"


@dataclass(frozen=True)
class Profiler:
    name: str
    # What goes before and after the worker's command.
    wrapper: Sequence[str] = ()
    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # Part of a library's name. A worker that has not loaded it is not being profiled.
    library: str = ""

    @property
    def writes_trace(self) -> bool:
        return TRACE in self.wrapper


def untraced() -> Profiler:
    return Profiler(UNTRACED)


def kernpath(session: Session, stacks: bool = True) -> Profiler:
    if stacks:
        return kernpath_with(session, KERNPATH)
    return kernpath_with(session, KERNPATH_NO_STACKS, "--stacks=none")


def kernpath_with(session: Session, name: str, *flags: str) -> Profiler:
    return Profiler(
        name,
        wrapper=[session.kernpath, "record", "-q", "-o", TRACE, *flags, "--"],
        library="libkernpath-agent",
    )


def floor(session: Session, in_python: bool) -> Profiler:
    variables = {"CUDA_INJECTION64_PATH": str(session.tree / "bench" / "libfloor.so")}
    # PyTorch has loaded its CUPTI already. A native worker may have to borrow that one.
    if not in_python:
        wheels = [p for f in session.package_folders("nvidia") for p in f.glob("*/lib/libcupti.*")]
        toolkit = Path("/usr/local/cuda").glob("extras/CUPTI/lib64/libcupti.*")
        folders = [os.environ.get("LD_LIBRARY_PATH"), *(str(p.parent) for p in [*toolkit, *wheels])]
        variables["LD_LIBRARY_PATH"] = ":".join(dict.fromkeys(filter(None, folders)))
    return Profiler(FLOOR, variables=variables, library="libfloor")


def _nsys(session: Session) -> list[Profiler]:
    if not session.nsys:
        session.results.skip("nsys: not found; name it with --nsys")
        return []
    common = [session.nsys, "profile", "-t", "cuda", "--cuda-graph-trace=node", "-o", "report"]
    # nsys takes stacks only while it samples the CPU, and by default only of calls over 80 us.
    modes = {NSYS: ["-s", "none", "--cpuctxsw=none"], NSYS_STACKS: ["--cudabacktrace=kernel:0"]}
    return [
        Profiler(name, wrapper=[*common, *flags], library="libToolsInjection")
        for name, flags in modes.items()
    ]


def _python_profilers(session: Session) -> list[Profiler]:
    arguments = {TORCH: "torch", TORCH_STACKS: "torch-stacks"}
    if session.package_folders("triton"):
        arguments = {PROTON: "proton", PROTON_STACKS: "proton-stacks", **arguments}
    else:
        session.results.skip(f"Proton: {session.python} has no Triton")
    return [Profiler(name, arguments=[word]) for name, word in arguments.items()]


def available(session: Session, in_python: bool) -> list[Profiler]:
    ours = [kernpath(session, stacks=False), kernpath(session)]
    if not session.gpu:
        session.results.skip("the floor, nsys, Proton and torch.profiler: no NVIDIA GPU")
        return [untraced(), *ours]
    peers = _nsys(session) + (_python_profilers(session) if in_python else [])
    return [untraced(), floor(session, in_python), *ours, *peers]
