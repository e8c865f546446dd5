"""NVTX's extended payloads, and the collectives that NCCL describes in them."""

import json
import sys

import pytest

from cuda_harness import double  # noqa: F401
from events import events
from harness import ROOT

NO_HEADERS = "NVTX's payload headers or the CUDA headers are missing"
COMMUNICATOR = 0xFEDCBA9876543210


@pytest.fixture
def play(double):  # noqa: F811
    program = double.kp.built("bin/nvtx_payloads", NO_HEADERS)
    return lambda *scene, **options: double.kp.record(program, *scene, **options)


def test_ranges_and_marks_with_payloads(play):
    trace = play("forms")
    assert trace.stdout.split() == ["0", "0"]
    found = [(event.kind, event.name, bool(event.end)) for event in events(trace, "region", "mark")]
    assert found == [("region", "pushed", True), ("mark", "mark", True), ("region", "steps", True)]


def test_a_message_has_the_length_that_its_schema_gives(play):
    names = [mark.name for mark in events(play("lengths"), "mark")]
    assert names == ["ref", "refined", "refine", "mesh"]


def test_collectives_alone_and_in_a_group(play):
    trace = play(1, 2)
    found = events(trace, "collective")
    assert [(c.operation, c.number, c.peer, c.place) for c in found] == [
        (operation, number, peer, place)
        for number in (1, 2)
        for operation, peer, place in [("all-reduce", None, 0), ("send", 0, 0), ("receive", 0, 1)]
    ]
    assert {(c.communicator, c.ranks, c.rank, c.bytes) for c in found} == {
        (COMMUNICATOR, 2, 1, 4096)
    }
    launches = [work.call.id for work in events(trace, "work")]
    tied = [sum(launch < c.first_call for launch in launches) for c in found]
    assert tied == [0, 1, 1, 2, 3, 3]
    assert all(len(row["path"]) == 1 for row in trace.rows("regions"))


def test_collectives_are_numbered_outside_windows_too(play):
    found = events(play(0, 3, flags=["--capture=api"]), "collective")
    assert [(c.number, c.ranks) for c in found if c.operation == "all-reduce"] == [(2, 2), (3, 2)]


def test_an_older_nccl_has_no_communicator(play):
    (c,) = events(play("old"), "collective")
    assert (c.operation, c.bytes, c.peer) == ("broadcast", 512, 1)
    assert (c.communicator, c.number, c.ranks) == (None, None, None)


def test_collectives_of_torch_profiler(kp):
    profile = []
    for n, (name, dtype) in enumerate([("allreduce", "Half"), ("_reduce_scatter_base", "Float")]):
        common = dict(ph="X", pid=1, tid=1, ts=10 * n + 1, dur=2)
        args = {"Collective name": name, "dtype": dtype, "In msg nelems": 64, "Group size": 4}
        args |= {"Process Group Name": "0", "correlation": n, "device": 0, "stream": 7}
        profile += [dict(common, cat="cuda_runtime", name="cudaLaunchKernel", args=args)]
        profile += [dict(common, cat="kernel", name="ncclDevKernel", args=args)]
    (kp.folder / "rank.json").write_text(json.dumps({"traceEvents": profile}))
    kp.run("import", "-o", "imported.kpath", "rank.json")
    found = events(kp.open(kp.folder / "imported.kpath"), "collective")
    assert [(c.operation, c.bytes, c.ranks, c.first_call) for c in found] == [
        ("all-reduce", 128, 4, 1),
        ("reduce-scatter", 64, 4, 2),
    ]
    assert found[0].communicator == found[1].communicator is not None


@pytest.mark.gpu
def test_real_nccl_with_one_rank(kp):
    pytest.importorskip("torch")
    script = ROOT / "tests" / "programs" / "frameworks" / "one_rank.py"
    trace = kp.record(sys.executable, script, "store", env={"NCCL_SOCKET_IFNAME": "lo"})
    found = events(trace, "collective")
    assert {"all-reduce", "all-gather", "broadcast", "send", "receive"} <= {
        c.operation for c in found
    }
    assert {(c.ranks, c.rank, c.bytes) for c in found} == {(1, 0, 4096)}
    assert len({c.communicator for c in found} - {None}) == 1
    assert all(region.end for region in events(trace, "region"))
