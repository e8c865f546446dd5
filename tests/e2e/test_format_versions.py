"""Traces of format 1 stay readable for good, and those of a later format are refused clearly."""

import json
import shutil
from collections import Counter

import pytest

from harness import FIXTURES

# Segment headers with their checksums, by major and minor version.
HEADERS = {
    (1, 0): bytes.fromhex("894b504154480d0a01000000e9fbcd4b"),
    (1, 7): bytes.fromhex("894b504154480d0a01000700fcaeb37b"),
    (2, 0): bytes.fromhex("894b504154480d0a020000007744113b"),
}
EVENTS = {
    "heat-cuda": dict(call=497, work=2007, region=5, allocation=3, free=3, dependency=2),
    "roofline": dict(
        call=17, work=8, counter=224, allocation=2, free=2, dependency=2, host_sample=1
    ),
    "gpt2-metrics": dict(
        call=1955, work=1853, region=58, allocation=42, dependency=2, host_sample=169,
        gpu_metric=84732,
    ),
    "findings/straggler-slow": dict(
        call=488, work=94, region=32, allocation=36, free=34, dependency=206, host_sample=44,
        collective=26,
    ),
}


@pytest.mark.parametrize("name", EVENTS)
def test_every_event_of_a_format_1_trace_is_read(kp, name):
    trace = FIXTURES / f"{name}.kpath"
    assert {path.read_bytes()[:16] for path in trace.glob("*/*.segment")} == {HEADERS[1, 0]}
    lines = kp.execute(kp.built("bin/trace_events"), trace).stdout.splitlines()
    assert Counter(json.loads(line)["kind"].replace(" ", "_") for line in lines) == EVENTS[name]


def test_no_chunk_of_any_fixture_reads_as_damaged(kp):
    flaws = {}
    for trace in FIXTURES.rglob("*.kpath"):
        summary = kp.open(trace).report("summary")
        if not summary["complete"]:
            flaws[trace.stem] = [warning["id"] for warning in summary["warnings"]]
    assert flaws == {"stuck": ["cut", "launch-without-work"]}


def with_version(kp, version):
    trace = shutil.copytree(FIXTURES / "heat-cuda.kpath", kp.folder / "later.kpath")
    for segment in trace.glob("*/*.segment"):
        segment.write_bytes(HEADERS[version] + segment.read_bytes()[16:])
    return trace


def test_a_later_minor_version_reads_the_same(kp):
    later, now = kp.open(with_version(kp, (1, 7))), kp.open(FIXTURES / "heat-cuda.kpath")
    assert later.report("tree") == now.report("tree")


@pytest.mark.parametrize(
    "command",
    [
        ["report"],
        ["diff", FIXTURES / "heat-cuda.kpath"],
        ["export", "--format=sqlite", "-o", "out"],
        ["view", "--no-browser"],
        ["top", "--count=1"],
    ],
    ids=lambda command: command[0],
)
def test_a_later_major_version_is_refused(kp, command):
    result = kp.run(*command, with_version(kp, (2, 0)), status=2)
    assert "has trace format 2, and this kernpath reads format 1: install a newer" in result.stderr
    assert result.stdout == ""
