"""The Python side of the stand-in for PyTorch's autograd engine."""

import ctypes
import os
import sys
import threading

from witness import Callback, stack

engine = ctypes.CDLL(os.environ["TORCH_DOUBLE"])
# For each thread, its stack in its latest outermost backward pass.
callers = {}


def remember_caller(device):
    frames = stack(sys._getframe(1))
    if [name for name, _, _ in frames].count("_engine_run_backward") == 1:
        callers[threading.current_thread()] = frames
    return -1 if device is None else device


def _engine_run_backward(device, node):
    """`node` is a C or a Python function. With `device` None it runs on this thread."""
    pointer = node if isinstance(node, ctypes._CFuncPtr) else Callback(node)
    engine.run_backward(remember_caller(device), pointer)
