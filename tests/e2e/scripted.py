"""Traces with exactly the events that a test wants, written by tests/programs/report.

Times count from BASE. Frames are dictionaries, and a path is a list of them, outermost first.
"""

import struct
from urllib.parse import quote

BASE = 1_798_000_000_123_456_789
US, MS, S = 10**3, 10**6, 10**9

KERNEL, COPY, FILL, WHOLE_GRAPH = range(4)
OTHER, LAUNCH, COPYING, ALLOCATE, FREE, COMPILE, WAIT, SIGNAL = range(8)
SIGNALS, QUEUE_WAITS, HOST_WAITS = range(3)
OK, FAILED, NOT_READY, CAPTURED = range(4)
H2D, D2H, D2D, SET = 1, 2, 3, 6
PAGEABLE, PINNED, DEVICE = 1, 2, 3
DONE, UNFINISHED, UNTIMED, OPEN, CARRIED = range(5)
RUNNING, ENDED, REPLACED, CUT = range(4)
INFERRED, PLACEHOLDER = 1, 4
STALL_PREFIX = "smsp__pcsamp_warps_issue_stalled_"


def native(function, file=None, line=None, module="/work/solver", **more):
    return dict(kind=0, function=function, file=file, line=line, module=module, **more)


def python(function, file, line):
    return dict(kind=1, function=function, file=file, line=line)


def operator(name):
    return dict(kind=2, function=name)


def graph_frame(number):
    return dict(kind=4, function=f"graph {number}")


def inferred(path):
    return [frame | {"flags": INFERRED} for frame in path]


def script_line(verb, **values):
    words = (
        f"{key}={value if isinstance(value, int) else quote(value, errors='surrogateescape')}"
        for key, value in values.items()
        if value is not None
    )
    return f"{verb} {' '.join(words)}\n"


class Process:
    def __init__(self, pid=100, rank=None, host="node", run="run", command="./solver", start=0):
        self.folder = f"{host}-{pid}"
        self.lines = []
        self.ids = {}
        self.calls = 0
        self.limits = dict(memory=80 << 30)
        self.say(
            "process", pid=pid, rank=rank, host=host, run=run, command=command, start=BASE + start
        )

    def say(self, verb, **values):
        self.lines.append(script_line(verb, **values))

    def define(self, verb, **values):
        """The writer counts each kind's distinct values from 1, and so does this."""
        known = self.ids.setdefault(verb, {})
        line = script_line(verb, **dict(sorted(values.items())))
        if line not in known:
            known[line] = len(known) + 1
            self.lines.append(line)
        return known[line]

    def path(self, frames):
        parent = 0
        for frame in frames:
            parent = self.define("path", parent=parent, **frame)
        return parent

    def regions(self, names):
        return self.path([dict(kind=3, function=name) for name in names])

    def device(self, ordinal=0, uuid=1, name="Scripted GPU"):
        return self.define("device", name=name, uuid=uuid, ordinal=ordinal, **self.limits)

    def thread(self, tid):
        return self.define("thread", tid=tid)

    def queue(self, stream=7, **device):
        return self.define("queue", device=self.device(**device), number=stream)

    def graph(self, number, path=()):
        return self.define("graph", number=number, path=self.path(path))

    def event(self, verb, start, duration, path=(), regions=(), **more):
        """A duration of None gives no end."""
        end = None if duration is None else BASE + start + duration
        where = dict(path=self.path(path), region=self.regions(regions))
        self.say(verb, start=BASE + start, end=end, **where, **more)

    def call(self, name, start, duration=100, kind=LAUNCH, source=0, **more):
        self.calls += 1
        function = self.define("function", name=name, kind=kind, source=source)
        self.event("call", start, duration, id=self.calls, function=function, **more)
        return self.calls

    def work(self, name, start, duration, **more):
        more.setdefault("state", UNTIMED if duration is None else DONE)
        if "queue" not in more:
            more["queue"] = self.queue()
        self.event("work", start, duration, name=name, **more)

    def kernel(self, name, start, duration, path=(), regions=(), **more):
        """With its call, which starts at the same time."""
        call = self.call("cuLaunchKernel", start, path=path, regions=regions)
        self.work(name, start, duration, path=path, regions=regions, call=call, **more)

    def measured(self, name, start, duration, values, path=(), regions=()):
        """A kernel under --counters, with a value for each metric."""
        self.kernel(name, start, duration, path, regions)
        launch = dict(name=name, call=self.calls, device=self.device(), queue=self.queue())
        units = {"gpu": "nanosecond", "dram": "byte", "lts": "percent"}
        for metric, value in ({"gpu__time_duration.sum": duration} | values).items():
            (bits,) = struct.unpack("Q", struct.pack("d", value))
            more = dict(metric=metric, unit=units.get(metric.split("__")[0]), bits=bits)
            self.event("counter", start, duration, path, regions, **launch, **more)

    def copy(self, direction, size, start, duration, path=(), regions=(), **more):
        where = dict(path=path, regions=regions)
        call = self.call("cuMemcpyAsync", start, kind=COPYING, **where)
        kind = FILL if direction == SET else COPY
        more |= dict(call=call, kind=kind, direction=direction, bytes=size)
        self.work(None, start, duration, **where, **more)

    def region(self, names, start, duration):
        state = UNFINISHED if duration is None else DONE
        self.event("region", start, duration, regions=names, state=state)

    def property(self, key, value):
        self.say("property", key=key, value=value)

    def samples(self, name, stall, count, path=(), regions=(), source=(), **more):
        """A stall of None stands for those that --stalls left out."""
        indexes = self.ids.setdefault("stall", {})
        more |= dict(stall=stall and STALL_PREFIX + stall, device=self.device())
        more |= dict(index=indexes.setdefault(stall, len(indexes)), source=self.path(source))
        where = dict(path=self.path(path), region=self.regions(regions))
        self.say("samples", name=name, count=count, **where, **more)

    def repeat(self, times, period):
        self.say("repeat", times=times, period=period, calls=self.calls)

    def end(self, time=S, state=ENDED):
        self.say("status", time=BASE + time, state=state)
        return self

    def script(self):
        if not self.lines[-1].startswith("status"):
            self.end()
        return "".join(self.lines)


def write(kp, *processes, name="scripted.kpath"):
    for process in processes:
        folder = kp.folder / name / process.folder
        folder.mkdir(parents=True)
        kp.execute(kp.built("bin/write_trace"), folder, input=process.script())
    return kp.open(kp.folder / name)
