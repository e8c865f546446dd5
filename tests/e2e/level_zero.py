"""Runs the Level Zero test programs on the driver double, under Debian's loader and a new one."""

from collections import Counter, namedtuple

import pytest

from dpcpp import toolchain
from events import events
from harness import ROOT, line_of

SOURCES = ROOT / "tests/programs/level_zero"
MISSING = "Level Zero's headers or loader are missing (libze-dev)"
NEW_LOADER = ["libze_loader.so.1", "libze_tracing_layer.so.1", "libze_validation_layer.so.1"]
ITS_RUNTIME = ["libstdc++.so.6", "libgcc_s.so.1"]
US = 1000
# The flags of a scene's event pool, and its kind of list.
HIDDEN, VISIBLE, TIMED = 0, 1, 5
IMMEDIATE, REGULAR = 0, 1
ANY_ORDER, IN_ORDER = 0, 1
# How far a start may lie from the truth. The agent reads both clocks, and may be preempted.
CLOCK_ERROR_NS = 200 * US

Work = namedtuple("Work", "name duration start device")


class LevelZero:
    def __init__(self, kp, is_new):
        self.kp = kp
        self.is_new = is_new
        self.scenes = kp.built("bin/ze_scenes", MISSING)
        self.log = kp.folder / "double.log"
        kp.env["ZE_ENABLE_ALT_DRIVERS"] = str(kp.built("lib/libze_double.so", MISSING))
        kp.env["ZE_DOUBLE_LOG"] = str(self.log)
        if is_new:
            folder = kp.folder / "loader"
            folder.mkdir()
            for name in NEW_LOADER + ITS_RUNTIME:
                (folder / name).symlink_to(toolchain(2024).root / "lib" / name)
            kp.env["LD_LIBRARY_PATH"] = str(folder)

    def set(self, **settings):
        """The double's variables, as its README lists them."""
        self.kp.env |= {f"ZE_DOUBLE_{k.upper()}": str(v) for k, v in settings.items()}

    def run(self, *command, **options):
        """Without kernpath."""
        self.log.unlink(missing_ok=True)
        return self.kp.execute(*command, **options)

    def record(self, *command, **options):
        self.log.unlink(missing_ok=True)
        trace = self.kp.record(*command, **options)
        assert "VIOLATION" not in trace.stderr, trace.stderr
        return trace

    def play(self, *scene, **options):
        trace = self.record(self.scenes, *scene, **options)
        assert trace.stdout.endswith("done\n")
        return trace

    def lines(self, kind):
        """The words of the double's log lines of one kind."""
        lines = (line.split(" ", 4) for line in self.log.read_text().splitlines())
        return [words[1:] for words in lines if words[0] == kind]

    def calls_by(self, caller):
        return Counter(name for who, name in self.lines("call") if who == caller)

    def truth(self):
        """The work that the double ran."""
        return [Work(name, int(ns), int(at), int(on)) for on, at, ns, name in self.lines("work")]

    def assert_true(self, trace, tick_ns=0):
        """The trace is whole, and has all that the double ran, on time. `tick_ns` is the slack."""
        trace.assert_complete()
        recorded, truth = (sorted(w, key=lambda w: w.start) for w in (timed(trace), self.truth()))
        assert len(recorded) == len(truth)
        for real in truth:
            same = (w for w in recorded if abs(w.duration - real.duration) <= tick_ns)
            twin = next((w for w in same if (w.name, w.device) == (real.name, real.device)), None)
            assert twin, (real, recorded[:8])
            assert abs(twin.start - real.start) <= CLOCK_ERROR_NS + tick_ns, (real, twin)
            recorded.remove(twin)


def timed(trace):
    """A trace's work that has times, in the double's terms."""

    def name(work):
        return work.name or ("(fill)" if work.direction == "set" else "(copy)")

    return [
        Work(name(w), w.end - w.start, w.start, int(w.device.name.split()[-1]))
        for w in events(trace, "work")
        if w.end is not None
    ]


def microseconds(works):
    """Sorted durations by name."""
    names = {work.name for work in works}
    return {n: sorted(w.duration / US for w in works if w.name == n) for n in names}


def places(row, source):
    """The lines of one test program's file on a row's path, outermost first."""
    return [f["line"] for f in row["stack"] if (f["file"] or "").endswith(f"/{source}")]


def marked(source, marker):
    return line_of(SOURCES / source, f"line: {marker}")


@pytest.fixture(params=["old loader", "new loader"])
def ze(request, kp):
    return LevelZero(kp, request.param == "new loader")


@pytest.fixture
def new_ze(kp):
    return LevelZero(kp, True)
