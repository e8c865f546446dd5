"""CUDA's driver API, by CUPTI's callback ids."""

from pathlib import Path
from typing import Sequence

from .cupti import generate_domain
from .model import Api


def generate(include_dirs: Sequence[Path]) -> Api:
    return generate_domain(include_dirs, "DRIVER", "CUresult")
