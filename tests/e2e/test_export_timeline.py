"""`export --format perfetto` and `chrome`, read back directly and by Perfetto's importer."""

import random
import struct
from collections import Counter, defaultdict

import pytest

import scripted
from events import events
from export_readers import FIXTURES, ODD_NAMES, READERS, export, import_into_perfetto
from scripted import MS, US, Process, python

WORK = ("kernel", "copy", "fill", "graph")
TRAINING = [python("main", "/work/train.py", 30), python("step", "/work/train.py", 12)]
LIBRARY = [python("linear", "/venv/lib/python3.12/site-packages/torch/nn/functional.py", 5)]


@pytest.fixture(params=READERS)
def draw(request):
    """Exports a trace, and reads it back."""

    def draw(trace, *flags):
        timeline = READERS[request.param](export(trace, request.param, *flags))
        assert_nested(timeline)
        return timeline

    return draw


def assert_nested(timeline):
    stacks = defaultdict(list)
    for piece in timeline.slices:
        ends = stacks[piece.lane]
        while ends and ends[-1] <= piece.start:
            ends.pop()
        end = float("inf") if piece.duration is None else piece.start + piece.duration
        assert not ends or (end <= ends[-1] and piece.category not in WORK), piece
        ends.append(end)


def times(slices):
    return sorted((piece.name, piece.start, piece.duration) for piece in slices)


def busy():
    """Slices that overlap at random, to the nanosecond, and regions too deep for one track."""
    process, generator = Process(), random.Random(1)
    for number in range(400):
        start, duration = generator.randrange(20 * US), generator.choice([0, 1, 300, 2000])
        process.kernel(f"k{number}", start, duration)
        process.region([f"r{number}"], start, generator.randrange(3000))
    for depth in range(300):
        process.region([f"deep{depth}"], MS + depth, 1000 - 2 * depth)
    return process


def hung(state):
    process = Process()
    process.kernel("finished", 100, 50)
    is_cut = state == scripted.CUT
    unended = [scripted.OPEN] + [scripted.UNFINISHED] * is_cut
    process.event("region", 50, None, regions=["done"], state=scripted.OPEN)
    process.region(["done"], 50, 200)
    for row in unended:
        process.event("region", 900, None, regions=["epoch"], state=row)
    for start, name in enumerate(["spin", "queued", "queued"], 1):
        call = process.call("cuLaunchKernel", start * US)
        for row in unended:
            process.work(name, start * US, None, call=call, state=row)
    function = process.define("function", name="cuCtxSynchronize", kind=scripted.WAIT, source=0)
    for row in unended:
        process.event("call", 9 * US, None, id=9, function=function, state=row)
    return process.end(state=state)


def oddly_named():
    process = Process(command="./a \x1b[31m\udcff", host='"host"')
    for number, name in enumerate(ODD_NAMES):
        process.kernel(name, number * US, 10, [python(name, name, 1)], [name])
        process.region([name], number * US, 20)
    return process


def nonsense():
    """Ids that name nothing or repeat, kinds from a later version, and times far away."""
    process, generator = Process(pid=0), random.Random(2)
    verbs = ["call", "work", "region", "mark", "window", "host_sample", "collective", "counter"]
    numbers = ["id", "call", "kind", "direction", "operation", "outcome", "address", "bytes"]
    for verb in (verbs + ["allocation", "free", "gpu_metric"]) * 40:
        values = {key: generator.choice([0, 1, 2, 99, 2**32 - 1, 2**64 - 2]) for key in numbers}
        values["function"] = generator.choice([0, process.define("function", kind=1, source=0)])
        start = generator.choice([-scripted.S, 0, 5, 7, 2**61])
        duration = generator.choice([None, 0, 3, 2**60])
        process.event(verb, start, duration, state=generator.randrange(5), **values)
    return process.end(state=scripted.RUNNING)


def ranks():
    """On different hosts, with the same pids, tids and call ids."""
    for rank in range(3):
        process = Process(rank=rank, host=f"node{rank}")
        for tid in (100, 101):
            call = process.call("cuLaunchKernel", tid, 1, thread=process.thread(tid))
            process.work(f"of rank {rank}", 10 * tid, 5, call=call)
        yield process


def assert_agrees_with_report(trace, timeline, *flags):
    found = defaultdict(lambda: [0, 0])
    for piece in timeline.of(*WORK, "untimed"):
        found[piece.name][0] += 1
        found[piece.name][1] += piece.duration
    expected = defaultdict(lambda: [0, 0])
    for row in trace.rows("tree", *flags):
        if row["count"]:
            expected[row["name"]][0] += row["count"]
            expected[row["name"]][1] += row["total_ns"] if row["untimed"] < row["count"] else 0
    assert found == expected
    calls = Counter()
    for row in trace.rows("api", *flags):
        calls[row["name"]] += row["count"]
    assert Counter(piece.name for piece in timeline.of("call")) == calls


def test_every_fixture_agrees_with_report_in_both_formats(kp):
    for trace in map(kp.open, FIXTURES):
        timeline, other = (read(export(trace, name)) for name, read in READERS.items())
        assert timeline.keys() == other.keys(), trace.path
        assert_nested(timeline)
        assert_agrees_with_report(trace, timeline)
        assert all(piece.origin for piece in timeline.of(*WORK)), trace.path
        kinds = ("region", "mark", "collective")
        assert len(timeline.of(*kinds)) == len(events(trace, *kinds)), trace.path


@pytest.mark.parametrize("name", READERS)
def test_perfettos_importer_counts_no_error_and_loses_nothing(kp, name):
    made = {"busy": [busy()], "odd": [oddly_named()], "ranks": ranks(), "empty": [Process()]}
    made |= {"cut": [hung(scripted.CUT)], "abandoned": [hung(scripted.RUNNING)]}
    traces = [scripted.write(kp, *made[key], name=f"{key}.kpath") for key in made]
    paths = [export(trace, name) for trace in traces + [kp.open(path) for path in FIXTURES]]
    for path, (errors, imported) in zip(paths, import_into_perfetto(*paths), strict=True):
        written = READERS[name](path)
        assert errors == {}, path
        assert imported.keys() == written.keys(), path
        points = [sorted(map(len, each.counters.values())) for each in (imported, written)]
        assert points[0] == points[1], path


def test_perfettos_importer_notices_an_arrow_from_nowhere(kp):
    path = export(scripted.write(kp, *ranks()), "chrome")
    path.write_text(path.read_text().replace('"bind_id":1', '"bind_id":99', 1))
    ((errors, _),) = import_into_perfetto(path)
    assert errors == {"flow_end_without_start": 1}


def test_a_kernel_has_its_launch_line_stack_and_shape(kp, draw):
    process = Process(rank=2)
    where = dict(path=TRAINING + LIBRARY, regions=["epoch", "step"])
    call = process.call("cuLaunchKernel", 1001, 300, thread=process.thread(7), **where)
    shape = dict(grid=64, block=128, registers=40, static_shared=256, dynamic_shared=1024)
    process.work("_Z4gemmPf", 2003, 300, call=call, **shape, **where)
    trace = scripted.write(kp, process)
    (kernel,) = draw(trace).of("kernel")
    assert (kernel.process, kernel.track) == ("rank 2: ./solver (node, pid 100)", "GPU 0 stream 7")
    assert (kernel.name, kernel.start, kernel.duration) == ("gemm(float*)", 2003, 300)
    assert (kernel.origin.track, kernel.origin.start) == ("Thread 7", 1001)
    assert kernel.fields == {
        "line": "/work/train.py:12",
        "stack": "step (train.py:12)\nmain (train.py:30)",
        "regions": "epoch > step",
        "grid": "64,1,1",
        "block": "128,1,1",
        "registers": 40,
        "shared_bytes": 256 + 1024,
    }
    (kernel,) = draw(trace, "--full").of("kernel")
    assert kernel.fields["stack"].startswith(f"linear ({LIBRARY[0]['file']}:5)\nstep (/work/")


def test_overlapping_work_and_regions_are_all_drawn(kp, draw):
    timeline = draw(scripted.write(kp, busy()))
    assert (len(timeline.of("kernel")), len(timeline.of("region"))) == (400, 700)
    assert {piece.track for piece in timeline.of("kernel")} == {"GPU 0 stream 7"}


def test_kernels_back_to_back_and_regions_that_start_together_need_one_lane(kp, draw):
    process = Process()
    for number in range(200):
        process.kernel("short", 1001 + 300 * number, 300)
    process.region(["outer", "inner"], 0, 10)
    process.region(["outer"], 0, 20)
    timeline = draw(scripted.write(kp, process))
    assert times(timeline.of("kernel")) == [("short", 1001 + 300 * n, 300) for n in range(200)]
    assert len({piece.lane for piece in timeline.of("kernel", "region")}) == 2


@pytest.mark.parametrize("state", [scripted.CUT, scripted.RUNNING])
def test_what_never_ended_is_drawn_once_and_the_file_says_why(kp, draw, state):
    trace = scripted.write(kp, hung(state))
    timeline = draw(trace)
    unfinished = [("queued", 2 * US, 0), ("queued", 3 * US, 0), ("spin", US, None)]
    assert times(timeline.of("unfinished")) == unfinished
    assert times(timeline.of("region")) == [("done", 50, 200), ("epoch", 900, None)]
    assert [p.name for p in timeline.of("call") if p.duration is None] == ["cuCtxSynchronize"]
    assert times(timeline.of("end")) == [("the trace stops here", scripted.S, 0)]
    assert {piece.track: piece.name for piece in timeline.of("warning")} == trace.warnings()
    assert timeline.of("warning")[0].process == "kernpath: the trace is incomplete"
    assert times(draw(trace, "--kernel", "spin").of("unfinished")) == unfinished[2:]


def test_windows_marks_and_host_samples(kp, draw):
    process = Process()
    process.event("window", 100, 900)
    process.event("mark", 150, 0, regions=["epoch", "checkpoint"])
    process.event("host_sample", 200, 500, TRAINING + LIBRARY, thread_state=2)
    timeline = draw(scripted.write(kp, process))
    expected = [("checkpoint", 150, 0), ("recorded", 100, 900), ("step (train.py:12)", 200, 500)]
    assert times(timeline.of("window", "mark", "sample", "end")) == expected
    assert timeline.of("sample")[0].fields["thread"] == "blocked"


def test_untimed_work_and_losses_are_shown(kp, draw):
    process = Process()
    process.kernel("lost time", 500, None)
    process.say("loss", count=1234, cause=0)
    timeline = draw(scripted.write(kp, process))
    assert not timeline.of(*WORK)
    (untimed,) = timeline.of("untimed")
    assert (untimed.track, untimed.start) == ("GPU 0 stream 7: issued, not timed", 500)
    assert any("1234" in piece.name.replace(",", "") for piece in timeline.of("warning"))


def test_work_stamped_before_its_call_is_drawn_without_an_arrow(kp, draw):
    process = Process()
    process.work("early", 900, 50, call=process.call("cuLaunchKernel", 1000))
    (kernel,) = draw(scripted.write(kp, process)).of("kernel")
    assert (kernel.start, kernel.origin) == (900, None)


def test_ranks_with_equal_numbers_stay_apart(kp, draw):
    trace = scripted.write(kp, *ranks())
    kernels = draw(trace).of("kernel")
    assert len({(kernel.lane, kernel.origin.lane) for kernel in kernels}) == 6
    assert all(kernel.origin.process == kernel.process for kernel in kernels)
    assert [kernel.name for kernel in draw(trace, "--rank", "1").of("kernel")] == ["of rank 1"] * 2


@pytest.mark.parametrize("flag", ["--from", "--to", "--kernel", "--region", "--device"])
def test_filters_keep_what_report_keeps(kp, draw, flag):
    process = Process()
    for number in range(12):
        regions = ["odd"] if number % 2 else []
        call = process.call("cuLaunchKernel", number * US, regions=regions)
        queue = process.queue(ordinal=number % 3, uuid=1 + number % 3)
        process.work(f"k{number}", (number + 2) * US, 500, regions=regions, call=call, queue=queue)
    trace = scripted.write(kp, process)
    flags = flag, {"--kernel": "k1", "--region": "odd", "--device": "2"}.get(flag, "6200ns")
    timeline = draw(trace, *flags)
    assert 0 < len(timeline.of("kernel")) < 12
    assert_agrees_with_report(trace, timeline, *flags)


def test_memory_counts_what_was_allocated_before_the_window(kp, draw):
    process = Process()
    on_device = dict(device=process.device(), kind=scripted.DEVICE)
    process.event("allocation", 100, 0, address=16, bytes=1000, **on_device)
    process.event("allocation", 100, 0, address=16, bytes=1000, state=scripted.CARRIED, **on_device)
    process.event("allocation", 200, 0, address=32, bytes=24, **on_device)
    process.event("allocation", 250, 0, address=0, bytes=1 << 50, **on_device)
    process.event("allocation", 300, 0, address=48, bytes=7, kind=scripted.PINNED)
    process.event("free", 400, 0, address=16, bytes=1000, **on_device)
    trace = scripted.write(kp, process)
    device = [(100, 1000), (200, 1024), (400, 24)]
    assert draw(trace).counters == {"GPU 0 memory": device, "Host memory": [(300, 7)]}
    late = draw(trace, "--from", "350ns", "--device", "0")
    assert late.counters == {"GPU 0 memory": [(350, 1024), (400, 24)]}


def test_counters_of_launches_are_tracks_and_fields(kp, draw):
    process = Process()
    process.property("counters", "dram__bytes_read.sum")
    for start, value in ((US, 4096), (2 * US, float("nan")), (3 * US, 512)):
        process.measured("copy", start, 100, {"dram__bytes_read.sum": value})
    timeline = draw(scripted.write(kp, process))
    assert timeline.counters["GPU 0 dram__bytes_read.sum"] == [(US, 4096), (3 * US, 512)]
    values = [kernel.fields.get("dram__bytes_read.sum") for kernel in timeline.of("kernel")]
    assert values == [4096, None, 512]


def test_gpu_metrics_that_count_become_rates(kp, draw):
    process = Process()
    for metric, value in (("dram__bytes_read.sum", 3000), ("sm__cycles_active.avg.pct", 62.5)):
        (bits,) = struct.unpack("Q", struct.pack("d", value))
        process.event("gpu_metric", MS, 500 * US, metric=metric, bits=bits, device=process.device())
    assert draw(scripted.write(kp, process)).counters == {
        "GPU 0 dram__bytes_read.sum": [(MS, 6e6)],
        "GPU 0 sm__cycles_active.avg.pct": [(MS, 62.5)],
    }


def test_odd_names_stay_text(kp, draw):
    timeline = draw(scripted.write(kp, oddly_named()))
    for category in ("kernel", "region"):
        assert [piece.name for piece in timeline.of(category)] == list(ODD_NAMES.values())
    assert timeline.slices[0].process == './a \\x1b[31m\\xff ("host", pid 100)'


def test_nonsense_still_makes_a_whole_file(kp):
    trace = scripted.write(kp, nonsense())
    timelines = [read(export(trace, name)) for name, read in READERS.items()]
    categories = [Counter(piece.category for piece in each.slices) for each in timelines]
    assert categories[0] == categories[1]
    assert {"call", "kernel", "untimed", "region", "warning"} < set(categories[0])
    for name in ("pprof", "folded"):
        export(trace, name)


def test_a_trace_of_many_batches_and_more_names_than_are_kept(kp, draw):
    process = Process()
    for number in range(600):
        process.kernel(f"{number}" + "x" * 30_000, number * US, 10, TRAINING)
    kernels = draw(scripted.write(kp, process)).of("kernel")
    assert [kernel.name for kernel in kernels] == [f"{n}" + "x" * 30_000 for n in range(600)]
    assert {kernel.origin.fields["line"] for kernel in kernels} == {"/work/train.py:12"}


def test_a_long_loop_that_another_thread_reads_ahead(kp):
    process = Process()
    for number in range(4):
        process.kernel("k", number * US, 100 + number, TRAINING, grid=1 + number, block=32)
    process.repeat(5000, 10 * US)
    kernels = READERS["chrome"](export(scripted.write(kp, process), "chrome")).of("kernel")
    found = Counter((k.duration, k.fields["grid"], k.start - k.origin.start) for k in kernels)
    assert found == {(100 + number, f"{1 + number},1,1", 0): 5001 for number in range(4)}


def test_arguments_and_failures_of_recorded_calls(kp, draw, double):
    trace = kp.record(kp.built("bin/cuda_arguments_double"), "double", flags=["--api=args"])
    drawn, recorded = draw(trace).of("call"), events(trace, "call")
    assert [piece.fields.get("arguments") for piece in drawn] == [call.text for call in recorded]
    assert "cudaErrorMemoryAllocation" in {piece.fields.get("result") for piece in drawn}
    assert len({piece.lane for piece in drawn}) == 1


@pytest.mark.parametrize("name", READERS)
def test_a_full_disk_is_an_error(kp, name):
    result = kp.run("export", "--format", name, "-o", "/dev/full", FIXTURES[-1], status=2)
    assert "cannot write /dev/full: No space left on device" in result.stderr
