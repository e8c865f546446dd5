"""The page in Chromium. Each test writes what a file of web/tests/ needs, and has Node run it."""

import os
import subprocess
import sys

import pytest

import cubins
from harness import ROOT
from scripted import MS, Process, native, python, write

sys.path.append(str(ROOT / "tools"))
import web_tools  # noqa: E402

# For a whole file of tests.
TIMEOUT_S = 600
MARKUP = "</script><img src=x onerror=alert(1)>\"'&amp;\n\x1b[31m\u202e\udcff"


@pytest.fixture
def drive(kp):
    if reason := web_tools.why_no_browser():
        pytest.skip(reason)

    def run(name, trace=""):
        env = dict(KERNPATH=str(kp.executable), CHROMIUM=web_tools.chromium(), TRACE=str(trace))
        command = ["node", web_tools.WEB / "tests" / f"{name}.test.js"]
        subprocess.run(command, cwd=kp.folder, env=kp.env | env, timeout=TIMEOUT_S, check=True)

    return run


@pytest.mark.parametrize("name", ["overview", "flame", "reports"])
def test_tabs_show_what_the_reports_say_of_gpu_traces(drive, name):
    drive(name)


def test_source_and_sass(kp, drive):
    kp.env["PATH"] += os.pathsep + str(cubins.nvdisasm().parent)
    drive("source")


def test_timeline(kp, drive):
    p = Process()
    main = python("main", "/work/train.py", 7)
    p.region(["forward"], 9 * MS, 25 * MS)
    for name, line, called, start in [
        ("fill", 10, 1, 2),
        ("gemm", 20, 10, 12),
        ("softmax", 30, 30, 31),
        ("softmax", 30, 69, 70),
    ]:
        where = dict(path=[main, python("forward", "/work/model.py", line)], regions=["forward"])
        call = p.call("cuLaunchKernel", called * MS, MS // 2, **where)
        p.work(name, start * MS, 4 * MS, call=call, **where)
    drive("timeline", write(kp, p.end(100 * MS)).path)


def test_timeline_of_a_long_trace(kp, drive):
    (kp.folder / "long.kpath" / "node").mkdir(parents=True)
    kp.execute(kp.build / "bench" / "long-trace", "long.kpath/node", 50_000)
    drive("long", "long.kpath")


def test_names_stay_text(kp, drive):
    p = Process(rank=0, command=MARKUP, host=MARKUP)
    p.folder = "node"
    where = dict(path=[native(MARKUP, MARKUP, 1, MARKUP)], regions=[MARKUP])
    p.region([MARKUP], 5 * MS, 40 * MS)
    for name, start, duration in [(MARKUP, 10, 9), ("__proto__", 20, 5), ("constructor", 30, 5)]:
        call = p.call(MARKUP, start * MS, 4 * MS, **where)
        p.work(name, start * MS, duration * MS, call=call, **where)
    p.samples(MARKUP, "wait", 10, source=[native(MARKUP, MARKUP, 2)])
    drive("names", write(kp, p.end(50 * MS)).path)
