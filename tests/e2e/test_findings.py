"""`report findings` on scripted loops, whose fixed twins can be played too, to the nanosecond."""

import random

import pytest

import scripted as s
from loops import Program, at, line_of
from scripted import MS, US, native, write

STEPS = 30
RECORDING = 2200
UPLOAD = dict(to_memory=s.DEVICE, bytes=25_000_000)


def loop(step, steps=STEPS, **identity):
    program = Program(**identity)
    program.device = dict(uuid=1 + identity.get("rank", 0))
    for number in range(steps):
        step(program, number)
    return program


def findings(kp, *programs, flags=()):
    return write(kp, *(program.end() for program in programs)).rows("findings", *flags)


def places(rows):
    return [(row["id"], line_of(row["stack"])) for row in rows]


def training(load=0, work=5 * MS, waits=False, **identity):
    def step(program, _):
        program.sleep(load, sampled_at=at(10) + at(90, "read") if load else None)
        program.launch("k", 11, work)
        if waits:
            program.wait(12)

    return loop(step, **identity)


def step_ns(program):
    return program.finished() / STEPS


def test_a_host_that_keeps_ahead_has_no_finding(kp):
    trace = write(kp, training(load=4 * MS).end())
    assert trace.rows("findings") == []
    assert "no findings" in trace.text("findings")


def test_a_wait_that_costs_little_is_no_finding(kp):
    assert findings(kp, training(load=50 * US, waits=True)) == []


def test_a_slow_host_is_named_by_the_loops_own_line(kp):
    (row,) = findings(kp, training(load=8 * MS))
    assert places([row]) == [("host-bound", 10)]
    assert row["step_gain_ns"] == pytest.approx(3 * MS, rel=0.01)
    assert row["share"] == pytest.approx(3 / 8, rel=0.01)
    assert "train.py:90" in row["evidence"] and row["estimated"] and not row["upper_bound"]


@pytest.mark.parametrize("seed", range(6))
def test_a_wait_gains_what_its_removal_does_and_no_time_is_claimed_twice(kp, seed):
    choose = random.Random(seed)
    load, work = choose.randrange(2 * MS, 12 * MS), choose.randrange(2 * MS, 12 * MS)
    slow = training(load, work, waits=True)
    gains = {row["id"]: row["step_gain_ns"] for row in findings(kp, slow)}
    without_wait, without_both = training(load, work), training(0, work)
    assert gains["sync-in-loop"] == pytest.approx(step_ns(slow) - step_ns(without_wait), rel=0.05)
    assert sum(gains.values()) == pytest.approx(step_ns(slow) - step_ns(without_both), rel=0.05)
    assert gains.keys() <= {"sync-in-loop", "host-bound"}


@pytest.mark.parametrize(
    "kind, id", [(s.ALLOCATE, "alloc-in-loop"), (s.COMPILE, "compile-in-loop")]
)
@pytest.mark.parametrize("when, fires", [({0}, False), ({9}, False), ({9, 15, 21}, True)])
def test_a_blocking_call_is_a_finding_only_if_it_recurs(kp, kind, id, when, fires):
    def step(program, number):
        if number in when:
            program.now = max(program.now, program.finished()) + US
            program.call(kind, 5, 50 * MS)
        program.launch("k", 6, MS)

    assert places(findings(kp, loop(step))) == [(id, 5)] * fires


def test_one_long_pause_on_a_line_that_often_pauses_is_no_finding(kp):
    def step(program, number):
        program.sleep(900 * MS if number == 20 else 5200 * US, sampled_at=10)
        program.launch("k", 11, 5 * MS)

    assert findings(kp, loop(step)) == []


def test_nor_is_one_that_samples_spread_over_many_paths(kp):
    def step(program, number):
        for part in range(10 if number == 20 else 1):
            pause = 50 * MS if number == 20 else 1010 * US
            program.sleep(pause, sampled_at=at(10) + at(90 + part, "compile"))
        program.launch("k", 11, MS)

    assert findings(kp, loop(step)) == []


@pytest.mark.parametrize("one_offs", [{20: 900 * MS}, {9: 600 * MS, 20: s.S}, {9: 50 * MS}])
def test_a_one_off_neither_hides_nor_swells_what_its_line_loses_in_each_step(kp, one_offs):
    def step(program, number):
        program.sleep(one_offs.get(number, 4 * MS), sampled_at=10)
        program.launch("k", 11, MS)

    found = [row["step_gain_ns"] / MS for row in findings(kp, loop(step))]
    assert found == pytest.approx([3], rel=0.1)


def test_nor_does_one_step_with_many_long_pauses(kp):
    def step(program, number):
        program.sleep(4 * MS, sampled_at=10)
        program.launch("k", 11, MS)
        for _ in range(6 * (number == 20)):
            program.sleep(100 * MS, sampled_at=10)
            program.launch("tune", 12, MS)

    (row,) = findings(kp, loop(step))
    assert row["step_gain_ns"] == pytest.approx(3 * MS, rel=0.05)


@pytest.mark.parametrize("when", [{9}, {5, 10, 15, 20}], ids=["one", "some"])
def test_a_loss_in_a_few_long_steps_has_no_gain_for_each_step(kp, when):
    def step(program, number):
        program.launch("k", 11, MS)
        program.now = program.finished() - 10 * US
        for _ in range(40 // len(when) * (number in when)):
            program.sleep(5 * MS, sampled_at=20)
            program.launch("evaluate", 21, 100 * US)

    trace = write(kp, loop(step, steps=100).end())
    (row,) = trace.rows("findings")
    assert (row["gain_ns"], row["step_gain_ns"]) == (pytest.approx(196 * MS, rel=0.03), None)
    assert "a step" not in trace.text("findings")


def test_nor_has_one_after_the_loop(kp):
    program = training()
    program.now = program.finished()
    for _ in range(25):
        program.sleep(MS, sampled_at=20)
        program.launch("save", 21, 100 * US)
    (row,) = findings(kp, program)
    assert (places([row]), row["step_gain_ns"]) == ([("host-bound", 20)], None)


def test_a_pause_before_a_runtimes_own_thread_has_the_programs_line(kp):
    def step(program, _):
        program.launch("k", 11, MS)
        program.sleep(8 * MS)
        program.copy(s.D2H, [native("xla::Memcpy", module="/venv/site-packages/xla.so")], US)

    assert places(findings(kp, loop(step))) == [("host-bound", 11)]


@pytest.mark.parametrize("has_python", [True, False])
def test_a_thread_with_no_python_is_explained_in_a_python_program(kp, has_python):
    copier = [native("xla::Memcpy", module="/venv/site-packages/xla.so")]

    def step(program, _):
        program.launch("k", 11 if has_python else [native("main", "a.c", 11)], MS)
        program.copy(s.H2D, copier, 4 * MS, from_memory=s.PINNED, **UPLOAD)

    trace = write(kp, loop(step).end())
    (row,) = trace.rows("findings")
    assert ("runs no Python" in row["evidence"]) == has_python
    assert ("runs no Python" in trace.report("summary").get("note", "")) == has_python


def slow_launches(in_call=4 * US, after=0, load=0):
    def step(program, _):
        program.sleep(load, sampled_at=10 if load else None)
        call = program.call(s.LAUNCH, 11, in_call)
        program.run(call, "k", 11, 100 * US, not_before=program.now + after)
        program.now = program.finished() + US

    return loop(step)


@pytest.mark.parametrize(
    "delay, advice", [("in_call", "The calls themselves"), ("after", "The work was issued")]
)
def test_launch_latency_has_a_bound_and_advice_for_where_it_lies(kp, delay, advice):
    trace = write(kp, slow_launches(**{delay: 400 * US}).end())
    (row,) = trace.rows("findings")
    assert places([row]) == [("launch-latency", 11)] and row["upper_bound"]
    assert row["advice"].startswith(advice)
    idle_ns = sum(r["total_ns"] for r in trace.rows("idle") if r["cause"] == "launch-latency")
    assert row["gain_ns"] == idle_ns - (STEPS - 1) * RECORDING


def test_the_latency_that_every_launch_has_is_no_finding(kp):
    assert places(findings(kp, slow_launches(after=150 * US, load=MS))) == [("host-bound", 10)]


def test_a_latency_that_leads_is_pointed_out_though_it_ranks_lower(kp):
    report = write(kp, slow_launches(after=800 * US, load=200 * US).end()).report("findings")
    assert [row["id"] for row in report["rows"]] == ["host-bound", "launch-latency"]
    assert "launch-latency may gain more" in report["note"]


@pytest.mark.parametrize("file, is_loader", [("data/dataloader.py", True), ("other.py", False)])
def test_a_slow_loader_has_its_own_advice(kp, file, is_loader):
    def step(program, _):
        inside = at(700, "__next__", f"/venv/site-packages/torch/utils/{file}")
        program.sleep(8 * MS, sampled_at=at(10) + inside)
        program.launch("k", 11, MS)

    (row,) = findings(kp, loop(step))
    assert row["advice"].startswith("The DataLoader is too slow") == is_loader


def test_tiny_kernels_on_many_lines_are_one_finding_at_their_caller(kp):
    def step(program, _):
        for line in range(100, 120):
            program.sleep(30 * US)
            program.launch("k", at(7) + at(line, "forward"), 5 * US)

    (row,) = findings(kp, loop(step))
    assert places([row]) == [("tiny-kernels", 7)]
    assert row["step_gain_ns"] == pytest.approx(20 * (29 * US - RECORDING), rel=0.01)
    assert "20 lines" in row["evidence"]


def test_the_paths_of_one_line_are_one_finding(kp):
    def step(program, number):
        program.sleep(2 * MS)
        program.launch("k", 11, 5 * MS)
        program.wait(at(12) + [native(f"item{number % 2}", module="/lib/libtorch_cuda.so")])

    (row,) = findings(kp, loop(step))
    assert row["step_gain_ns"] == pytest.approx(2 * MS, rel=0.02)


def uploads(memory, stream=7, copy=4 * MS, work=5 * MS):
    def step(program, _):
        program.launch("k", 4, work)
        start = program.busy_until[program.queue()] - work
        more = UPLOAD | dict(from_memory=memory, stream=stream, not_before=start)
        program.copy(s.H2D, 3, copy, **more)

    return loop(step)


@pytest.mark.parametrize(
    "program, id, gain",
    [
        (uploads(s.PAGEABLE), "pageable-copy", 3 * MS),
        (uploads(s.PINNED), "no-overlap", 4 * MS),
        (uploads(s.PINNED, work=MS), "no-overlap", MS),
    ],
    ids=["what pinning saves", "the copies' time", "no more than the kernels' time"],
)
def test_the_gain_of_large_copies(kp, program, id, gain):
    (row,) = findings(kp, program)
    assert (places([row]), row["step_gain_ns"]) == ([(id, 3)], pytest.approx(gain, rel=0.01))


@pytest.mark.parametrize("memory", [s.PAGEABLE, s.PINNED])
def test_a_copy_beside_a_kernel_costs_nothing(kp, memory):
    assert findings(kp, uploads(memory, stream=8)) == []


def test_ranks_lose_their_time_side_by_side(kp):
    ranks = [training(load=(7 + rank) * MS, host=f"node{rank}", rank=rank) for rank in range(3)]
    (row,) = findings(kp, *ranks)
    assert row["step_gain_ns"] == pytest.approx(4 * MS, rel=0.01)
    assert "3 processes" in row["evidence"]


@pytest.mark.parametrize("uses", [1, STEPS])
def test_a_second_device_does_not_dilute_the_gain(kp, uses):
    def step(program, number):
        program.sleep(10 * MS, sampled_at=10)
        program.launch("k", 11, MS)
        if number >= STEPS - uses:
            program.device = dict(ordinal=1, uuid=2)
            program.launch("other", 12, MS)
            program.device = dict(uuid=1)

    (row,) = findings(kp, loop(step))
    assert row["step_gain_ns"] == pytest.approx(9 * MS, rel=0.02)


@pytest.mark.parametrize("view", ["idle", "findings"])
@pytest.mark.parametrize("delay, is_noted", [(2 * MS, True), (200 * US, False)])
def test_a_device_that_is_slow_to_start_work_may_be_shared(kp, view, delay, is_noted):
    def step(program, _):
        program.launch("k", 11, MS, not_before=program.finished() + delay)

    text = " ".join(write(kp, loop(step).end()).text(view).split())
    assert ("another program shares the GPU" in text) == is_noted


@pytest.mark.parametrize(
    "name, fires",
    [
        ("_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE", False),
        ("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", False),
        ("pack_for_nccl_Kernel", True),
    ],
)
def test_only_nccls_own_kernels_may_leave_the_device_empty(kp, name, fires):
    program = Program()
    program.process.limits |= dict(units=132, warp=32)
    for _ in range(STEPS):
        program.launch(name, 11, MS, grid=2, block=512, registers=96)
    trace = write(kp, program.end())
    assert ("small-grid" in trace.by("id", "findings")) == fires
    assert (trace.rows("ranks") == []) == fires


def test_filters_narrow_the_gain(kp):
    trace = write(kp, training(load=8 * MS).end())
    (whole,) = trace.rows("findings")
    halves = [trace.rows("findings", flag, "120ms")[0]["gain_ns"] for flag in ("--from", "--to")]
    assert sum(halves) == whole["gain_ns"] and min(halves) > whole["gain_ns"] / 3
    assert trace.rows("findings", "--kernel", "other") == []


def test_text_from_the_program_stays_text(kp):
    def step(program, _):
        program.sleep(8 * MS, sampled_at=at(10, file="a\x1b[2J\n%s.py"))
        program.launch("k", 11, MS)

    text = write(kp, loop(step).end()).text("findings")
    assert "\x1b" not in text and text.count("%s.py:10") == 2


def test_a_trace_with_no_timeline_says_so(kp):
    process = training(load=8 * MS).process
    process.property("light", "1")
    report = write(kp, process).report("findings")
    assert report["rows"] == [] and "no-timeline" in {w["id"] for w in report["warnings"]}


def test_the_top_findings_close_the_summary_of_record(double):
    trace = double.kp.record(double.kp.built("bin/memory_scenes"), "leak")
    summary, _, last = trace.stderr.rstrip().rpartition("\n")
    assert "Memory grows from step to step [leak]" in summary
    assert "next: kernpath report findings" in last
    quiet = double.kp.record(double.kp.built("bin/memory_scenes"), "leak", flags=["-q"])
    assert quiet.stderr == ""


GLOBAL = "l1tex__t_{}_pipe_lsu_mem_global_op_ld.sum".format
LOCAL = "l1tex__t_sectors_pipe_lsu_mem_local_op_{}.sum".format
ATOMIC = "lts__d_atomic_input_cycles_active.{}.pct_of_peak_sustained_elapsed".format
USED = "smsp__sass_data_bytes_mem_global_op_ld.sum"
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"
PASSES = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
THREADS, INSTRUCTIONS = "smsp__thread_inst_executed.sum", "smsp__inst_executed.sum"


@pytest.mark.parametrize(
    "values, id",
    [
        ({GLOBAL("sectors"): 32e6, GLOBAL("requests"): 1e6, USED: 128e6}, "uncoalesced"),
        # Wide loads, a warp that reads one value, and scattered loads that are rare.
        ({GLOBAL("sectors"): 32e6, GLOBAL("requests"): 2e6, USED: 1024e6}, None),
        ({GLOBAL("sectors"): 32e6, GLOBAL("requests"): 32e6, USED: 128e6}, None),
        ({GLOBAL("sectors"): 32e3, GLOBAL("requests"): 1e3, USED: 128e3}, None),
        ({CONFLICTS: 190e6, PASSES: 200e6}, "bank-conflicts"),
        ({CONFLICTS: 30e6, PASSES: 200e6}, None),
        ({CONFLICTS: 0, PASSES: 0}, None),
        ({LOCAL("ld"): 100e6, LOCAL("st"): 100e6}, "local-spill"),
        ({LOCAL("ld"): 1e6, LOCAL("st"): 1e6}, None),
        ({THREADS: 2000e6, INSTRUCTIONS: 500e6}, "divergence"),
        ({THREADS: 15000e6, INSTRUCTIONS: 500e6}, None),
        ({ATOMIC("max"): 33, ATOMIC("avg"): 0.5}, "atomic-contention"),
        ({ATOMIC("max"): 33, ATOMIC("avg"): 30}, None),
    ],
)
def test_a_counted_fault_must_be_there_and_be_frequent(kp, values, id):
    process = s.Process()
    process.limits["units"] = 100
    process.property("counters", "scripted")
    process.measured("k", 0, MS, values, at(3))
    rows = write(kp, process).rows("findings")
    found = [(row["id"], row["gain_ns"], row["upper_bound"], row["confirm"]) for row in rows]
    assert found == ([(id, MS, True, None)] if id else [])
