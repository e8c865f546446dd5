"""`kernpath report --format json` as Python objects."""

from __future__ import annotations

import errno
import json
import operator
import os
import warnings
from typing import Any, Literal, SupportsIndex, Union

from . import _program

Row = dict[str, Any]
# Nanoseconds as rows have them, or text with a unit, such as "1.5s".
Time = Union[SupportsIndex, str]


class TraceWarning(UserWarning):
    """What `kernpath report` says on stderr about a trace."""


class IncompleteTraceWarning(TraceWarning):
    """Data was lost or is still being written, so counts and sums may be too low."""


class Report(list[Row]):
    """The rows of a view. Each is a dict, with None for what was not measured."""

    def __init__(self, document: dict[str, Any]) -> None:
        super().__init__(document["rows"])
        self.view: str = document["view"]
        self.complete: bool = document["complete"]
        # Each has an "id" and a "message".
        self.warnings: list[dict[str, str]] = document["warnings"]
        # The instant from which the rows' instants count, in nanoseconds.
        self.base_time: int | None = document["base_time"] and int(document["base_time"])
        # The whole JSON object, with the further tables that some views have.
        self.json = document


class Trace:
    """One or more trace directories. Each report reads them anew, so they may be growing."""

    def __init__(self, *paths: str | os.PathLike[str]) -> None:
        if not paths:
            raise TypeError('name a trace, as in kernpath.open("train-1.kpath")')
        for path in paths:
            if not os.path.exists(path):
                raise FileNotFoundError(errno.ENOENT, "No such trace", os.fspath(path))
        self.paths = tuple(os.path.realpath(path) for path in paths)

    def __repr__(self) -> str:
        return f"kernpath.open({', '.join(map(repr, self.paths))})"

    def report(
        self,
        view: str = "summary",
        *,
        from_: Time | None = None,
        to: Time | None = None,
        region: str | None = None,
        kernel: str | None = None,
        rank: int | None = None,
        device: int | None = None,
        top: int | None = None,
        sort: str | None = None,
        step: str | None = None,
        at: Literal["end", "peak", "failure"] | None = None,
        regions: bool = False,
        strict: bool = False,
    ) -> Report:
        """The rows of `kernpath report VIEW`, whose options are the keywords.

        Issues a TraceWarning for each of the trace's warnings, or one IncompleteTraceWarning with
        them all. Raises Error for a bad request or trace, and with `strict` for an incomplete one.
        """
        options = {
            "format": "json",
            "from": format_time(from_),
            "to": format_time(to),
            "region": region,
            "kernel": kernel,
            "rank": rank,
            "device": device,
            "top": top,
            "sort": sort,
            "step": step,
            "at": at,
            "regions": int(regions),
            "strict": int(strict),
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        report = Report(json.loads(_program.run(["report", *flags, "--", view, *self.paths])))
        # The program takes a word that names a folder, and no view, for one more trace.
        if report.view != view:
            raise _program.Error(f"{view!r} is no view; see 'kernpath help report'")
        warn_of(report, ", ".join(self.paths))
        return report


def open(*paths: str | os.PathLike[str]) -> Trace:
    """A trace. Several are merged or joined, as `kernpath report` does."""
    return Trace(*paths)


def format_time(time: Time | None) -> str | None:
    if time is None or isinstance(time, str):
        return time
    if not isinstance(time, SupportsIndex):
        raise TypeError(f"a time is an int of nanoseconds or text such as '1.5s', not {time!r}")
    return f"{operator.index(time)}ns"


def warn_of(report: Report, source: str) -> None:
    """Python shows a text only once for each calling line, so each names its trace."""
    texts = [f"{warning['message']} ({warning['id']})" for warning in report.warnings]
    if report.complete:
        for text in texts:
            warnings.warn(f"{source}: {text}", TraceWarning, stacklevel=3)
    else:
        text = "\n  ".join([f"{source} is incomplete:", *texts])
        warnings.warn(text, IncompleteTraceWarning, stacklevel=3)
