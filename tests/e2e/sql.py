"""What the tests of the SQLite and Parquet exports share."""

import re
import sqlite3

from harness import ROOT
from scripted import DEVICE, H2D, MS, PAGEABLE, US, Process, native, operator, python, write

MANUAL = (ROOT / "docs/sql.md").read_text()
HOSTILE = "=1+1');DROP TABLE strings;--<b>\"\\\n\x1b[31m\u202e\udcff界"
CLEANED = HOSTILE.replace("\udcff", "\ufffd")


def examples(heading, language="sql"):
    section = MANUAL.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def export(trace, format, *flags, output=None, **options):
    output = trace.kp.folder / (output or f"train.{format}")
    trace.kp.run("export", "--format", format, "-o", output, trace.path, *flags, **options)
    return output


class Database:
    def __init__(self, connection):
        self.connection = connection

    @classmethod
    def of(cls, trace, *flags):
        return cls(sqlite3.connect(export(trace, "sqlite", *flags)))

    def __call__(self, query):
        return self.connection.execute(query).fetchall()

    def value(self, query):
        ((value,),) = self(query)
        return value

    def columns(self, table):
        return [row[1] for row in self(f"PRAGMA table_info({table})")]

    def tables(self):
        stored = self("SELECT name FROM sqlite_master WHERE name LIKE 'stored_%'")
        return [name.removeprefix("stored_") for (name,) in stored]


def rank(number):
    """All have one pid, and define their paths in different orders. The last is slow and lossy."""
    p = Process(pid=100, rank=number, host=f"node{number}", start=number)
    p.property("ranks", "3")
    lines = {"gemm": 10, "relu": 20, HOSTILE: 30}
    paths = {
        name: [python("main", "/src/train.py", 5), python("step", "/src/model.py", line)]
        + [operator("aten::run")]
        for name, line in lines.items()
    }
    for name in sorted(lines, reverse=number % 2):
        p.path(paths[name])
    thread = p.thread(101)
    p.copy(H2D, 4096, MS, 5 * US, paths["gemm"], from_memory=PAGEABLE, to_memory=DEVICE)
    for step in range(4):
        start = (2 + step) * MS
        p.event("region", start, MS // 2, regions=["forward"], thread=thread)
        for place, name in enumerate(lines):
            where = dict(path=paths[name], regions=["forward", name] if step else [], thread=thread)
            call = p.call("cuLaunchKernel", start + place * 50 * US, **where)
            duration = lines[name] * US * (2 if number == 2 and name == "gemm" else 1) + step
            shape = dict(grid=step + 1, block=32, registers=16)
            p.work(name, start + (place * 100 + 9) * US, duration, call=call, **shape, **where)
    p.measured("scan", 7 * MS, 700, {"dram__bytes_read.sum": 1024.5 * number})
    p.samples("gemm", "wait", 40 + number, source=[native("gemm", "gemm.cu", 7) | {"kind": 5}])
    p.event("mark", 8 * MS, 0, [native(HOSTILE, HOSTILE, 1, HOSTILE)], [HOSTILE])
    for place, communicator in enumerate([1, 2**63 + 5, 2**62]):
        p.event("collective", 9 * MS + place, 0, communicator=communicator, operation=1)
    if number == 2:
        p.say("loss", cause=0, count=17)
    return p


def cluster(kp):
    return write(kp, *map(rank, range(3)), name="train.kpath")


def entries(folder):
    """All files under it with their bytes, and None for its folders."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }
