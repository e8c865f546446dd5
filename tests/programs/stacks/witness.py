"""Issues work, and prints at exit the stacks that Python itself saw. Runs on any Python 3."""

import atexit
import ctypes
import json
import os
import sys

Callback = ctypes.CFUNCTYPE(None)
library = ctypes.CDLL(os.environ["WORK_LIBRARY"])
issue_work = library.issue_work
seen = []
atexit.register(lambda: print(json.dumps(seen)))


def stack(frame):
    """[function, file, line] for each frame, outermost first."""
    frames = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append([name, code.co_filename, frame.f_lineno])
        frame = frame.f_back
    return frames[::-1]


def note(caller=()):
    """For issue_work(note()). `caller` is what the path should start with."""
    seen.append(list(caller) + stack(sys._getframe(1)))
    return 0


def call_back(function):
    library.call_back(Callback(function))
