"""What one command takes, from its start to its end."""

import os
import subprocess
import time
from dataclasses import dataclass

from session import Failure


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    # It includes this script's own memory from before the exec, so it is an upper bound.
    peak_mb: float
    output: bytes


def usage_of(*command: str) -> Usage:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.perf_counter() - start
    if status:
        raise Failure(f"{' '.join(command)} failed")
    return Usage(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output)
