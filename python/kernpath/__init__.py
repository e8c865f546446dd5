"""Regions and windows for a program that kernpath records, and reports on what it recorded.

    with kernpath.region("step"):
        train_step()

    rows = kernpath.open("train-1.kpath").report("kernels", region="step")
    pandas.DataFrame(rows)
"""

from ._agent import sample, start, stop
from ._program import Error
from ._regions import region
from ._reports import IncompleteTraceWarning, Report, Trace, TraceWarning, open

__version__ = "0.1.0"

__all__ = [
    "Error",
    "IncompleteTraceWarning",
    "Report",
    "Trace",
    "TraceWarning",
    "open",
    "region",
    "sample",
    "start",
    "stop",
]
