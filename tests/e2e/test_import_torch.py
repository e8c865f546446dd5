"""`kernpath import` on files in the layout that torch.profiler's Kineto writes."""

import gzip
import importlib.util
import json
import random
import re
import sys
from collections import Counter
from decimal import Decimal

import pytest

from harness import ROOT, functions
from sql import Database

PID, AUTOGRAD_TID = 40, 41
BASE_TIME = 1_711_964_646_000_000_000
NODE = "autograd::engine::evaluate_function: "


def span(category, name, start, length, tid=PID, pid=PID, **arguments):
    fields = {"pid": pid, "tid": tid, "ts": start, "dur": length, "args": arguments}
    return {"ph": "X", "cat": category, "name": name, **fields}


def call(name, start, correlation, length=2, **options):
    return span("cuda_runtime", name, start, length, correlation=correlation, **options)


def work(category, name, start, length, correlation, stream=7, **arguments):
    place = {"device": 0, "context": 1, "stream": stream, "correlation": correlation}
    return span(category, name, start, length, stream, 0, **place, **arguments)


def launch(name, start, correlation, length=5, **options):
    kernel = work("kernel", name, start + 4, length, correlation, grid=[8, 2, 1], block=[64, 1, 1])
    return [call("cudaLaunchKernel", start, correlation, **options), kernel]


def step(start, number, with_stack=True):
    backward = "<built-in method run_backward of torch._C._EngineBase object at 0x7f00>"
    python = [
        span("python_function", "train.py(3): step", start, 190),
        span("python_function", "nn.Module: Linear_0", start + 5, 40),
        span("python_function", "<built-in function linear>", start + 6, 30),
        span("python_function", backward, start + 100, 60),
    ]
    return [
        *(python if with_stack else []),
        span("user_annotation", f"ProfilerStep#{number}", start, 200),
        span("cpu_op", "aten::linear", start + 10, 20),
        span("cpu_op", "aten::addmm", start + 10, 15),
        *launch("gemm(float*)", start + 12, 10 * number),
        call("cudaMemcpyAsync", start + 50, 10 * number + 1),
        work(
            "gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", start + 53, 3, 10 * number + 1,
            bytes=4096,
        ),
        span("cpu_op", NODE + "AddmmBackward0", start + 110, 30, AUTOGRAD_TID),
        span("cpu_op", "AddmmBackward0", start + 111, 20, AUTOGRAD_TID),
        *launch("gemm_back", start + 115, 10 * number + 2, 30, tid=AUTOGRAD_TID),
        call("cudaStreamSynchronize", start + 170, 10 * number + 3),
        {"ph": "s", "id": 1, "cat": "ac2g", "name": "ac2g", "pid": PID, "tid": PID, "ts": start},
    ]  # fmt: skip


def steps(count=2, **options):
    return [event for n in range(count) for event in step(1000 + 200 * n, n + 1, **options)]


def document(events, rank=3):
    device = {"id": 0, "name": "Card", "totalGlobalMem": 1 << 30, "numSms": 108, "warpSize": 32}
    return {
        "deviceProperties": [device],
        "distributedInfo": {"pg_config": [{"rank": 99}], "rank": rank},
        "traceEvents": events,
        "baseTimeNanoseconds": BASE_TIME,
    }


def encode(content):
    return content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()


def imported(kp, *contents):
    names = [f"in-{number}.json" for number in range(len(contents))]
    for name, content in zip(names, contents):
        (kp.folder / name).write_bytes(encode(content))
    kp.recordings += 1
    trace = kp.open(kp.folder / f"import-{kp.recordings}.kpath")
    trace.stderr = kp.run("import", *names, "-o", trace.path).stderr
    return trace


def paths(trace, *flags):
    return {row["name"]: functions(row) for row in trace.rows("tree", "--full", *flags)}


def totals(trace):
    return {row["name"]: (row["count"], row["total_ns"]) for row in trace.rows("kernels")}


def test_a_profile_reads_like_a_recording(kp):
    trace = imported(kp, document(steps()))
    summary = trace.report("summary")
    assert summary["complete"] and summary["base_time"] == str(BASE_TIME + 1_000_000)
    (row,) = summary["rows"]
    assert (row["pid"], row["rank"], row["launches"], row["kernels"]) == (PID, 3, 4, 4)
    assert (row["wall_ns"], row["gpu_busy_ns"]) == (400_000, 76_000)
    assert summary["devices"][0]["name"] == "Card"
    assert totals(trace) == {"gemm(float*)": (2, 10_000), "gemm_back": (2, 60_000)}
    (copy,) = trace.rows("copies")
    assert (copy["direction"], copy["bytes"], copy["pageable_bytes"]) == ("h2d", 8192, 8192)
    (region,) = trace.rows("regions")
    assert (region["path"], region["count"], region["kernels"]) == (["ProfilerStep"], 2, 4)
    classes = {row["name"]: (row["class"], row["errors"]) for row in trace.rows("api")}
    assert classes == {
        "cudaLaunchKernel": ("launch", None),
        "cudaMemcpyAsync": ("copy", None),
        "cudaStreamSynchronize": ("wait", None),
    }
    assert list(trace.warnings()) == ["import-lines"]


def test_a_copy_has_the_two_memories_that_its_name_gives(kp):
    names = ["Memcpy HtoD (Pageable -> Device)", "Memcpy DtoH (Device -> Pinned)"]
    copies = [work("gpu_memcpy", name, 10 * n, 3, n, bytes=8) for n, name in enumerate(names, 1)]
    database = Database.of(imported(kp, document(copies)))
    assert database("SELECT direction, from_memory, to_memory FROM copies ORDER BY 1") == [
        ("d2h", "device", "pinned"),
        ("h2d", "pageable", "device"),
    ]


def test_every_view_takes_an_import(kp):
    trace = imported(kp, document(steps(12)))
    listed = kp.run("report", "--help").stdout.partition("Views:")[2].partition("\n\n")[0]
    views = re.findall(r"^  (\S+)", listed, re.M)
    assert {"kernels", "idle", "steps"} < set(views)
    for view in views:
        result = kp.run("report", view, trace.path, "--format=json", status=None)
        assert "rows" in json.loads(result.stdout) or "--" in result.stderr, view
    (row,) = trace.rows("summary")
    assert sum(r["total_ns"] for r in trace.rows("idle")) == row["wall_ns"] - row["gpu_busy_ns"]
    assert trace.rows("steps")[0]["median_ns"] == pytest.approx(200_000, rel=0.01)


def test_python_frames_and_operators_are_call_paths(kp):
    rows = imported(kp, document(steps())).by("name", "tree", "--full")
    forward, backward = rows["gemm(float*)"], rows["gemm_back"]
    assert functions(forward) == ["step", "nn.Module: Linear_0", "aten::linear", "aten::addmm"]
    first = forward["stack"][0]
    assert (first["kind"], first["file"], first["line"]) == ("python", "train.py", 3)
    assert [(frame["function"], frame["inferred"]) for frame in backward["stack"]] == [
        ("step", True),
        ("AddmmBackward0", False),
    ]


def test_backward_work_has_its_callers_regions_without_stacks(kp):
    trace = imported(kp, document(steps(with_stack=False)))
    assert paths(trace, "--region", "ProfilerStep")["gemm_back"][-1] == "AddmmBackward0"


@pytest.mark.parametrize("with_stack", [True, False])
def test_a_callback_after_the_last_node_is_part_of_backward(kp, with_stack):
    copy = span("cpu_op", "copy_bucket_to_grad", 1145, 10, AUTOGRAD_TID)
    events = [*steps(1, with_stack=with_stack), copy, *launch("unpack", 1146, 9, tid=AUTOGRAD_TID)]
    assert "unpack" in paths(imported(kp, document(events)), "--region", "ProfilerStep")


def test_the_profilers_steps_are_the_steps(kp):
    (row,) = imported(kp, document(steps(2))).rows("steps")
    assert (row["count"], row["warm_up"], row["work"], row["median_ns"]) == (1, 1, 3, 200_000)


def test_two_callers_of_backward_get_none_of_its_work(kp):
    other = span("python_function", "<built-in method run_backward of x>", 1090, 90, tid=50)
    assert paths(imported(kp, document([*steps(1), other])))["gemm_back"] == ["AddmmBackward0"]


def test_pytorchs_own_frames_are_folded_though_their_folders_are_left_out(kp):
    frames = ["train.py(3): step", "torch/_tensor.py(9): backward", "contextlib.py(7): inner"]
    events = [span("python_function", name, 10 + n, 50 - 2 * n) for n, name in enumerate(frames)]
    text = imported(kp, events + launch("k", 20, 1)).text("tree")
    assert "train.py:3" in text and "_tensor.py" not in text and "contextlib" not in text


def test_a_view_names_the_profilers_option_that_it_lacks(kp):
    on_cpu = imported(kp, [span("cpu_op", "aten::mm", 10, 20)])
    assert "ProfilerActivity.CUDA" in kp.run("report", "idle", on_cpu.path).stderr
    memory = kp.run("report", "memory", imported(kp, document(steps())).path)
    assert "profile_memory=True" in memory.stderr and "ProfilerActivity" not in memory.stderr


def test_ranges_need_not_nest(kp):
    events = [span("cpu_op", "a", 10, 20), span("cpu_op", "b", 20, 30)]
    events += launch("both", 25, 1) + launch("second", 30, 2) + launch("none", 50, 3)
    assert paths(imported(kp, events)) == {"both": ["a", "b"], "second": ["b"], "none": []}


def test_work_that_is_stamped_before_its_call_still_joins_it(kp):
    events = [span("cpu_op", "a", 900, 20), call("cudaLaunchKernel", 905, 1)]
    trace = imported(kp, [*events, work("kernel", "early", 100, 5, 1)])
    assert paths(trace) == {"early": ["a"]}


def test_what_is_missing_is_counted(kp):
    events = [call("cudaLaunchKernel", 10, 1), work("kernel", "orphan", 20, 5, 2)]
    events += [call("cudaLaunchKernel", 30, 3), work("kernel", "untimed", 0, 0, 3)]
    trace = imported(kp, [*events, work("kernel", "broken", None, 5, 4)])
    causes = {"launch-without-work", "work-without-call", "untimed-work", "unreadable-record"}
    assert set(trace.warnings()) == causes
    assert totals(trace) == {"orphan": (1, 5000), "untimed": (1, None)}
    assert trace.rows("summary")[0]["wall_ns"] == 22_000


def test_graphs_and_their_captures(kp):
    events = [call("cudaStreamBeginCapture", 1, 1), call("cudaLaunchKernel", 4, 2)]
    events += [call("cudaStreamEndCapture", 8, 3)]
    for n in (1, 2, 3):
        events += [call("cudaGraphLaunch", 100 * n, 10 + n)]
        events += [work("kernel", f"k{i}", 100 * n + 10 * i, 5, 10 + n) for i in (1, 2)]
    trace = imported(kp, events)
    trace.assert_complete()
    (graph,) = trace.rows("graphs")
    assert (graph["nodes"], graph["count"], graph["total_ns"]) == (2, 3, 45_000)


def test_a_drivers_half_of_a_launch_is_no_second_launch(kp):
    inner = span("cuda_driver", "cuLaunchKernel", 10.5, 1, correlation=1)
    assert imported(kp, [*launch("k", 10, 1), inner]).rows("summary")[0]["launches"] == 1


def test_the_layout_of_pytorch_1(kp):
    events = [span("Operator", "ProfilerStep#2", 5, 50, "40"), span("Operator", "mm", 8, 9, "40")]
    events += [span("Runtime", "cudaLaunchKernel", 10, 2, "40", correlation=1)]
    events += [span("Kernel", "k", 1682725898082228, 10.0, "stream 7", 0, correlation=1)]
    trace = imported(kp, events)
    assert paths(trace, "--region", "ProfilerStep")["k"][-1] == "mm"
    assert totals(trace) == {"k": (1, 10_000)}


def test_ranks_of_unknown_hosts_do_not_share_a_device(kp):
    summary = imported(kp, document(steps(), 1), document(steps(), 0)).report("summary")
    assert [row["rank"] for row in summary["rows"]] == [0, 1] and len(summary["devices"]) == 2


def test_nanoseconds_survive_shuffled_events_that_fill_several_runs(kp):
    generator, lines, expected = random.Random(1), [], Counter()
    for n in range(24_000):
        start, length = Decimal(1682725898082228_001 + 20_000 * n) / 1000, generator.randrange(9999)
        expected[f"op{n % 7}"] += length
        events = [span("cpu_op", f"op{n % 7}", "@", 3), call("cudaLaunchKernel", "@", n)]
        events += [work("kernel", "k", "@", length / 1000, n)]
        lines += [json.dumps(event).replace('"@"', str(start)) for event in events]
    generator.shuffle(lines)
    trace = imported(kp, f"[{','.join(lines)}]".encode())
    assert {functions(row)[0]: row["total_ns"] for row in trace.rows("tree")} == expected
    assert trace.report("summary")["base_time"] == "1682725898082228001"


CLEAN = encode(document(steps()))


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        gzip.compress(CLEAN),
        gzip.compress(CLEAN[:500]) + gzip.compress(CLEAN[500:]),
        encode(steps()),
        json.dumps(document(steps()), sort_keys=True).encode(),
        CLEAN.replace(b'"ac2g"', b'"\xff\xfe"'),
        CLEAN.replace(b'"bytes"', b'"Input Dims": [[1, {"name": 2}], null], "ts": 1, "bytes"'),
    ],
    ids="mark crlf gzip gzip-twice array sorted-keys not-utf8 nested-arguments".split(),
)
def test_files_as_people_have_them(kp, content):
    trace, clean = imported(kp, content), imported(kp, CLEAN)
    assert trace.stderr == "" and trace.rows("tree") == clean.rows("tree")


def as_kineto_prints(events, newline="\n"):
    """From its templates, which put names in as they are."""
    texts = []
    for event in events:
        if event["ph"] != "X":
            texts.append('"ph": "s", "id": 1, "pid": 40, "tid": 40, "ts": 1,\n    "cat": "ac2g"')
            continue
        head = '"ph": "X", "cat": "{cat}", "name": "{name}", "pid": {pid}, "tid": {tid},'
        arguments = json.dumps({"External id": 1} | event["args"])[1:-1]
        lines = [head.format(**event), '"ts": {ts}, "dur": {dur},'.format(**event), '"args": {']
        texts.append("\n    ".join([*lines, f"  {arguments}", "}"]))
    body = ",\n".join(f"  {{\n    {text}\n  }}" for text in texts)
    return f'{{\n  "traceEvents": [\n{body}\n  ]\n}}'.replace("\n", newline).encode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "name, mended",
    [
        ("plain", "plain"),
        ('{"device": "cpu", "dtype": 1}', "{'device': 'cpu', 'dtype': 1}"),
        ("torch\\cuda\\utils\\", "torch/cuda/utils/"),
        ("a\tb\x01", "a b "),
        ('escaped \\"well\\" \\u00e9', 'escaped "well" \u00e9'),
    ],
)
def test_names_that_kineto_did_not_escape_are_mended(kp, name, mended, newline):
    def named(text):
        """So many that the events lie across all the ends of the reader's chunks."""
        events = steps(300)
        return [e | {"name": text} if e["name"] == "nn.Module: Linear_0" else e for e in events]

    trace, clean = imported(kp, as_kineto_prints(named(name), newline)), imported(kp, named(mended))
    assert trace.stderr == "" and trace.rows("tree", "--full") == clean.rows("tree", "--full")
    assert mended in paths(trace)["gemm(float*)"]


def test_an_error_after_members_that_were_passed_over_has_its_offset(kp):
    content = as_kineto_prints(steps(300))
    place = content.rindex(b'"dur"')
    (kp.folder / "in.json").write_bytes(content[:place] + b"!" + content[place:])
    message = kp.run("import", "in.json", "-o", "out.kpath", status=2).stderr
    assert f"at byte {place + 1}: the file is damaged" in message


def test_a_name_that_is_not_utf8_stays_text(kp):
    trace = imported(kp, CLEAN.replace(b"gemm_back", b"bad\xff\\u001b[2J"))
    assert "bad\ufffd\x1b[2J" in totals(trace) and "\x1b" not in trace.text("kernels")


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data)[:-8]])
def test_a_cut_file_gives_its_whole_events(kp, pack):
    trace = imported(kp, pack(CLEAN[: CLEAN.rindex(b"gemm_back") + 60]))
    assert "in-0.json: the file was cut off" in trace.stderr
    assert totals(trace) == {"gemm(float*)": (2, 10_000), "gemm_back": (1, 30_000)}
    assert not trace.report("summary")["complete"] and "import-cut" in trace.warnings()


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"[1, 2, 3]", "at byte 9: the file ends with no operator, call or kernel"),
        ({"traceEvents": [span("v8", "parse", 1, 2)]}, "no operator, call or kernel"),
        ({"traceEvents": {"a": span("kernel", "k", 1, 2)}}, "no operator, call or kernel"),
        ({"events": []}, 'with the key "traceEvents" or'),
        (b"[" * 300, "at byte 257: values are nested more than 256 deep"),
        (gzip.compress(b'["' + b"x" * (20 << 20)), "longer than 8 MB"),
        (CLEAN.replace(b'"gemm_back"', b'"gemm"back"'), "the file is damaged"),
        (gzip.compress(CLEAN)[:-8] + bytes(8), "the gzip data is damaged"),
        (launch("a", 1, 1) + launch("b", 9, 1, pid=41), "several processes (40 and 41)"),
    ],
    ids=range(9),
)
def test_other_files_are_refused(kp, content, cause):
    (kp.folder / "in.json").write_bytes(encode(content))
    message = kp.run("import", "in.json", "-o", "out.kpath", status=2).stderr
    assert re.match(r"kernpath: in\.json: at byte \d+: ", message) and cause in message
    assert [path.name for path in kp.folder.iterdir()] == ["in.json"]


def test_tensors_are_allocations(kp):
    def instant(name, time, size, address=None, device_type=1):
        arguments = {"Bytes": size, "Addr": address, "Device Id": 0, "Device Type": device_type}
        return {"ph": "i", "name": name, "pid": PID, "tid": PID, "ts": time, "args": arguments}

    events = [span("cpu_op", "a", 10, 20), instant("[memory]", 11, 512, 0x7000)]
    events += [instant("[memory]", 12, 1024, 0x8000), instant("[memory]", 13, 64, 0x10, 0)]
    (row,) = imported(kp, [*events, instant("[memory]", 40, -512, 0x7000)]).rows("memory")
    assert (functions(row), row["count"], row["peak_bytes"], row["live_bytes"]) == (
        ["a"], 2, 1536, 1024
    )  # fmt: skip


@pytest.mark.gpu
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_a_real_profile(kp):
    kp.execute(sys.executable, ROOT / "tests/programs/frameworks/profiled.py", "real.json")
    content = (kp.folder / "real.json").read_bytes()
    events = json.loads(content, parse_float=Decimal)["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel"]
    trace = imported(kp, content)
    trace.assert_complete()
    assert sum(count for count, _ in totals(trace).values()) == len(kernels)
    assert sum(ns for _, ns in totals(trace).values()) == sum(k["dur"] * 1000 for k in kernels)
    assert all("train" in functions(row) for row in trace.rows("tree", "--full"))
    regions = {tuple(row["path"]): row["kernels"] for row in trace.rows("regions")}
    assert regions["ProfilerStep",] == len(kernels) and regions["ProfilerStep", "backward"] >= 16
    (graph,) = trace.rows("graphs")
    assert (graph["nodes"], graph["count"]) == (2, 8)
    # One line loses time by itself, and also holds many that lose a little.
    assert "processes have it" not in str(trace.rows("findings"))
