"""<kernpath/kernpath.h> through ctypes: the first call loads the agent that KERNPATH_AGENT names.

Calls release the GIL. Some wait for the GPU, and the GPU may be waiting for a Python callback.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from typing import Any

AT_SECURE = 23


class Agent(ctypes.Structure):
    _fields_ = [
        ("region_push", ctypes.CFUNCTYPE(None, ctypes.c_char_p)),
        ("region_pop", ctypes.CFUNCTYPE(None)),
        ("start", ctypes.CFUNCTYPE(None)),
        ("stop", ctypes.CFUNCTYPE(None)),
        ("sample", ctypes.CFUNCTYPE(None)),
    ]


@functools.cache
def say_once(message: str) -> None:
    """Not a warning, which the program's filters could turn into an exception."""
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(f"kernpath: {message}\n"))


@functools.cache
def load() -> Agent | None:
    path = os.environ.get("KERNPATH_AGENT")
    # A set-user-id program must not load what its caller names.
    if not path or ctypes.CDLL(None).getauxval(ctypes.c_ulong(AT_SECURE)):
        return None
    try:
        connect = ctypes.CDLL(path).kernpath_connect_v1
    except (OSError, AttributeError) as error:
        say_once(f"cannot load the agent ({error}); check KERNPATH_AGENT")
        return None
    connect.restype = ctypes.c_void_p
    address = connect()
    return Agent.from_address(address) if address else None


def is_being_compiled() -> bool:
    """torch.compile cannot follow a foreign call, and would split its graph there."""
    compiler: Any = sys.modules.get("torch.compiler")
    return hasattr(compiler, "is_dynamo_compiling") and bool(compiler.is_dynamo_compiling())


def find() -> Agent | None:
    """None when there is nothing to record."""
    return None if is_being_compiled() else load()


def start() -> None:
    """Under `record --capture=api`, records until the next stop(). Starts do not nest."""
    if agent := find():
        agent.start()


def stop() -> None:
    """Under `record --capture=api`, records nothing until the next start()."""
    if agent := find():
        agent.stop()


def sample() -> None:
    """Under `record --pc-sampling`, waits for the devices and collects their samples."""
    if agent := find():
        agent.sample()
