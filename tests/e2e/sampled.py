"""A scripted process with PC samples, whose every share is known."""

from scripted import MS, Process, native

CUBIN = 2**64 - 59
LEFT = [native("main", "solver.c", 10)]
RIGHT = [native("main", "solver.c", 20)]
OF_PROCESS, OF_REGION, OF_LAUNCH = range(3)


def timeline(**identity):
    """`gemm` spends a quarter of its time, in 3 launches, at LEFT; the rest, in 1, at RIGHT."""
    process = Process(**identity)
    for i in range(3):
        process.kernel("gemm", i * MS, MS, LEFT, ["step"])
    process.kernel("gemm", 10 * MS, 9 * MS, RIGHT, ["step", "update"])
    process.kernel("tiny", 20 * MS, 1000, LEFT)
    process.copy(1, 64, 21 * MS, 1000, LEFT)
    process.region(["step"], 0, 20 * MS)
    process.region(["step", "update"], 9 * MS, 10 * MS)
    return process


def add_continuous(process):
    process.property("pc_period", "16")
    source = [dict(kind=5, function="gemm", file="/src/gemm.cu", line=7)]
    process.samples("gemm", "long_scoreboard", 800, cubin=CUBIN, offset=16, source=source)
    process.samples("gemm", "barrier", 200, cubin=CUBIN, offset=32, not_issued=40)
    return process


def tree(trace, *flags):
    """The rows by name and the line of their innermost frame."""
    rows = trace.rows("tree", *flags)
    return {(row["name"], row["stack"][-1]["line"] if row["stack"] else None): row for row in rows}


def pick(row, *keys):
    return tuple(row[key] for key in keys)
