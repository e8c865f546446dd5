"""`report steps` on loops whose steps are known."""

import random
import statistics

import pytest

import scripted
from harness import ROOT
from loops import Program, at, line_of
from scripted import ALLOCATE, COMPILE, H2D, LAUNCH, MS, US, native, write


def forward(program, layers=12, slow_layer=0):
    program.launch("embed", 10, 20 * US)
    for _ in range(layers):
        program.launch("gemm", 11, 100 * US + slow_layer)
        program.launch("norm", 12, 10 * US)
    program.launch("head", 13, 50 * US)


def train(steps, during=lambda program, step: None):
    program = Program()
    for _ in range(150):
        program.copy(H2D, 1, 5 * US)
    program.wait(2)
    for step in range(steps):
        program.sleep(2 * MS)
        forward(program)
        during(program, step)
        program.wait(20)
    program.launch("save", 30, 5 * MS)
    return program


def test_the_step_is_the_whole_body_and_not_a_layer(kp):
    report = write(kp, train(20).end()).report("steps")
    (row,) = report["rows"]
    assert (row["name"], line_of(row["stack"])) == ("embed", 10)
    assert (row["count"], row["warm_up"], row["work"]) == (19, 1, 26)
    assert (row["busy_ns"], row["idle_ns"]) == (1390 * US, (3 + 2000 + 6 + 25) * US)
    assert row["min_ns"] == row["median_ns"] == row["max_ns"] == row["busy_ns"] + row["idle_ns"]
    top = report["idle"][0]
    assert (top["cause"], line_of(top["stack"]), top["mean_ns"]) == ("host", 10, 2 * MS)
    assert report["slowest"] == []


@pytest.mark.parametrize("sampled_at", [None, 5])
def test_idle_time_that_samples_placed_is_an_estimate(kp, sampled_at):
    program = train(20, lambda program, _: program.sleep(9 * MS, sampled_at))
    top = write(kp, program.end()).report("steps")["idle"][0]
    assert (line_of(top["stack"]), top["estimated"]) == (sampled_at or 20, bool(sampled_at))


def test_slow_first_steps_are_warm_up(kp):
    def compile_early(program, step):
        program.call(COMPILE, 14, 50 * MS if step < 3 else 0)
        program.launch("loss", 15, US)

    (row,) = write(kp, train(20, compile_early).end()).rows("steps")
    assert (row["count"], row["warm_up"], row["first_step"]) == (17, 3, 3)
    assert row["max_ns"] < 4 * MS


def test_steps_of_another_shape_are_kept_apart(kp):
    def log(program, step):
        for line in (16, 17) if step % 5 == 2 else ():
            program.launch("metric", line, MS)

    rows = write(kp, train(30, log).end()).rows("steps")
    assert [(row["count"], row["work"], row["busy_ns"]) for row in rows] == [
        (23, 26, 1390 * US),
        (6, 28, 3390 * US),
    ]


def test_the_slowest_steps_say_what_differs(kp):
    program = Program()
    for step in range(30):
        program.sleep(9 * MS if step == 11 else 2 * MS, sampled_at=5)
        forward(program, slow_layer=300 * US if step == 17 else 0)
        program.wait(20)
    trace = write(kp, program.end())
    found = [
        (row["step"], row["cause"], row["name"], line_of(row["stack"]), row["extra_ns"])
        for row in trace.report("steps")["slowest"]
    ]
    assert found == [(11, "host", None, 5, 7 * MS), (17, None, "gemm", 11, 3600 * US)]
    assert "idle: host" in trace.text("steps")


def test_the_top_of_an_epoch_is_no_step(kp):
    program = Program()
    for _ in range(4):
        program.launch("shuffle", 3, 10 * US)
        for _ in range(10):
            forward(program)
    rows = write(kp, program.end()).rows("steps")
    assert [(row["name"], row["count"]) for row in rows] == [("embed", 36), ("embed", 3)]


def test_one_kernel_in_an_inner_loop_is_no_step(kp):
    program = Program()
    for _ in range(10):
        for _ in range(100):
            program.launch("tiny", 2, US)
        program.launch("large", 3, 100 * US)
    (row,) = write(kp, program.end()).rows("steps")
    assert row["work"] == 101


def test_a_line_can_repeat_though_no_name_does(kp):
    program = Program()
    for step in range(10):
        program.launch(f"generated_{step}", 2, 100 * US)
    assert [row["count"] for row in write(kp, program.end()).rows("steps")] == [9]


def test_a_side_stream_changes_neither_step_nor_shape(kp):
    chance, program = random.Random(1), Program()
    for _ in range(40):
        program.copy(H2D, 5, chance.randrange(1, 2000) * US, stream=8)
        forward(program)
    (row,) = write(kp, program.end()).rows("steps")
    assert (row["name"], row["count"] + row["warm_up"]) == ("embed", 40)
    assert row["busy_ns"] <= row["mean_ns"]


def test_a_long_wait_for_other_ranks_makes_no_stream_the_main_one(kp):
    program = Program()
    for _ in range(20):
        for _ in range(2):
            program.launch("ncclDevKernel_Broadcast", 9, 10 * US, stream=16)
        forward(program)
        for _ in range(3):
            program.launch("ncclDevKernel_AllReduce", 14, 5 * MS, stream=16)
        program.wait(20)
    (row,) = write(kp, program.end()).rows("steps")
    assert (row["name"], row["count"] + row["warm_up"]) == ("embed", 20)


def test_a_replay_is_a_step(kp):
    program = Program()
    for _ in range(10):
        call = program.call(LAUNCH, 2)
        for _ in range(5):
            program.run(call, "node", 7, 10 * US, graph=program.process.graph(1))
    (row,) = write(kp, program.end()).rows("steps")
    assert (row["count"], row["work"], row["median_ns"], row["busy_ns"]) == (9, 5, 55 * US, 50 * US)


@pytest.mark.parametrize("seed", range(4))
def test_the_spread_is_that_of_the_steps(kp, seed):
    chance, program, ends = random.Random(seed), Program(), []
    for _ in range(200):
        program.sleep(chance.randrange(3 * MS))
        for line in range(3):
            program.launch("k", line, chance.randrange(1, MS))
        ends.append(program.finished())
    (row,) = write(kp, program.end()).rows("steps")
    durations = [end - start for start, end in zip(ends, ends[1:])][row["warm_up"] - 1:]
    assert (row["count"], row["total_ns"]) == (len(durations), sum(durations))
    assert (row["min_ns"], row["max_ns"]) == (min(durations), max(durations))
    assert row["median_ns"] == pytest.approx(statistics.median_low(durations), rel=0.01)


def test_a_region_can_be_the_step(kp):
    program = Program()
    for step in range(6):
        program.sleep(50 * MS)
        program.regions = [f"request #{step}"]
        program.process.region(program.regions, program.now, 3 * MS)
        program.sleep(MS if step % 2 else 0)
        program.launch("a", 2, 100 * US)
        program.launch("b", 3, 200 * US)
        program.regions = []
        program.sleep(5 * MS)
        program.launch("outside", 4, MS)
    trace = write(kp, program.end())
    (row,) = trace.rows("steps", "--step", "request")
    assert (row["count"], row["work"], row["busy_ns"]) == (5, 2, 300 * US)
    assert row["min_ns"] == row["max_ns"] == 3 * MS
    (warning,) = trace.report("steps", "--step", "req")["warnings"]
    assert "region named 'req'" in warning["message"]
    assert "--step is for" in kp.run("report", "api", trace.path, "--step", "x", status=2).stderr


def test_a_step_that_spans_two_windows_is_left_out(kp):
    program = Program()
    program.process.property("capture", "api")
    for _ in range(2):
        start = program.now
        program.launch("head", 13, 50 * US)
        for _ in range(6):
            forward(program)
        program.wait(20)
        program.process.event("window", start, program.now - start)
        program.sleep(scripted.S)
    rows = write(kp, program.end()).rows("steps")
    assert sum(row["count"] for row in rows) >= 9
    assert max(row["max_ns"] for row in rows) < 2 * MS


@pytest.mark.parametrize("copies, work", [(True, 27), (False, 26)])
def test_an_excerpt_may_begin_among_the_layers(kp, copies, work):
    program = Program()
    program.process.property("capture", "all")
    program.launch("gemm", 11, 100 * US)
    for _ in range(20):
        forward(program)
        if copies:
            program.copy(scripted.D2H, 14, US)
    program.process.event("window", 0, program.finished())
    (row,) = write(kp, program.end()).rows("steps")
    assert row["work"] == work and row["count"] >= 17


@pytest.mark.parametrize(
    "capture, schedule, begins_anywhere",
    [
        ("api", None, False),
        ("api", "--delay=2s", True),
        ("api", "--paused --duration=1s", True),
        ("api", "--duration=1s", False),
        ("all", "--duration=1s", False),
        ("all", "--delay=2s --duration=1s", True),
    ],
)
def test_the_first_work_opens_the_step_unless_the_clock_chose_it(
    kp, capture, schedule, begins_anywhere
):
    program = Program()
    program.process.property("capture", capture)
    if schedule:
        program.process.property("schedule", schedule)
    for _ in range(6):
        for _ in range(10):
            program.launch("stencil", 8, 100 * US)
        program.copy(scripted.D2H, 9, 200 * US)
    program.process.event("window", 0, program.finished())
    row = write(kp, program.end()).rows("steps")[0]
    assert row["work"] == (11 if begins_anywhere else 1)


def test_the_step_of_a_servers_excerpt_is_a_token_and_not_a_request(kp):
    program = Program()
    program.process.property("capture", "all")
    program.launch("gemm", 11, 100 * US)
    for _ in range(6):
        for _ in range(20):
            forward(program)
            program.copy(scripted.D2H, 14, US)
        program.launch("reset", 15, US)
        program.copy(H2D, 16, US)
    program.process.event("window", 0, program.finished())
    assert write(kp, program.end()).rows("steps")[0]["work"] == 27


def test_what_runs_before_and_after_the_loop_does_not_span_it(kp):
    program = Program()
    program.copy(H2D, 1, US)
    for _ in range(30):
        forward(program)
    for _ in range(30):
        program.copy(H2D, 1, US)
    assert [row["name"] for row in write(kp, program.end()).rows("steps")] == ["embed"]


def test_work_that_does_not_repeat_has_no_steps(kp):
    program = Program()
    for line in range(20):
        program.launch("k", line, 10 * US)
    report = write(kp, program.end()).report("steps")
    assert (report["rows"], report["warnings"][0]["id"]) == ([], "no-steps")


def test_a_time_filter_keeps_the_steps_that_start_in_it(kp):
    trace = write(kp, train(20).end())
    halves = [trace.rows("steps", flag, "30ms")[0]["count"] for flag in ("--from", "--to")]
    assert sum(halves) == 19


@pytest.mark.parametrize(
    "name, steps", [("gpt2-eager", 4), ("gpt2-compiled", 5), ("heat-cuda", 40), ("jax", 25)]
)
def test_real_loops_are_found_and_not_their_compilers(kp, name, steps):
    """The compiled model replays its graphs once in its own warm-up too."""
    rows = kp.open(ROOT / "tests" / "fixtures" / f"{name}.kpath").rows("steps")
    assert sum(row["count"] for row in rows) + rows[0]["warm_up"] == steps


MODULE = "/venv/torch/nn/modules/module.py"
SET_UP = {
    "nccl": [native("pncclCommInitRankConfig", module="/venv/libnccl.so.2")],
    "to": at(930, "Module._apply", MODULE),
    "old python": at(930, "_apply", MODULE),
    "weights": at(80, "Linear.reset_parameters", "linear.py"),
    "tuning": at(9, "Autotuner._bench", "autotuner.py"),
}


def start_up(program, path, kernels=True):
    """Sixty rounds that each allocate, and keep what they have got."""
    for number in range(60):
        call = program.call(ALLOCATE, path, MS)
        block = dict(address=(number + 1) << 24, bytes=1 << 20, kind=scripted.DEVICE, call=call)
        program.process.event("allocation", program.now, 0, path, device=program.process.device(),
                              **block)  # fmt: skip
        program.copy(H2D, path, 50 * US)
        if kernels:
            program.launch("initialize", path, 50 * US)


@pytest.mark.parametrize("steps", [1, 5])
@pytest.mark.parametrize("kind", [*SET_UP, "uploads"])
def test_the_loops_of_start_up_are_no_steps(kp, kind, steps):
    program = Program()
    if kind != "uploads":
        program.launch("zeros", 1, US)
    start_up(program, at(2) + SET_UP.get(kind, []), kernels=kind != "uploads")
    for _ in range(steps):
        program.launch("solve", 3, 100 * US)
    trace = write(kp, program.end())
    found = [(row["name"], row["count"]) for row in trace.rows("steps")]
    assert found == ([("solve", 4)] if steps > 1 else [])
    assert trace.rows("findings") == []
    assert not any(row["leaks"] for row in trace.report("memory")["totals"])
    if kind != "uploads" or steps > 1:
        assert "allocation" not in trace.by("cause", "idle")


@pytest.mark.parametrize("path, kernels", [(at(2, "_apply"), True), (at(2), False)])
def test_such_a_loop_can_be_the_programs_own(kp, path, kernels):
    program = Program()
    start_up(program, path, kernels)
    trace = write(kp, program.end())
    assert [row["count"] for row in trace.rows("steps")] == [59]
    assert [row["id"] for row in trace.rows("findings")] == ["alloc-in-loop", "leak"]


def test_a_model_that_is_moved_in_every_step_is_no_start_up(kp):
    def offload(program, step):
        program.wait(14)
        program.call(ALLOCATE, at(15) + SET_UP["to"], MS)
        program.copy(H2D, at(15) + SET_UP["to"], 50 * US)

    assert "alloc-in-loop" in write(kp, train(20, offload).end()).by("id", "findings")


def step_line(trace, *flags):
    lines = trace.text("summary", *flags).replace("µ", "u").splitlines()
    return [line for line in lines if line.startswith("step ")]


def test_the_summary_has_the_median_step_whatever_a_long_one_does(kp):
    steady = write(kp, train(20).end(), name="steady.kpath")
    assert step_line(steady) == ["step 3.42 ms (median of 19): GPU busy 1.39 ms, idle 2.03 ms"]

    def pause(program, step):
        program.sleep(190 * MS * (step == 9))

    trace = write(kp, train(20, pause).end())
    assert step_line(trace) == [
        "step 3.42 ms (median of 19; mean 13.4 ms): GPU busy 1.39 ms, idle 2.03 ms"
    ]
    (row,) = trace.report("summary")["steps"]
    assert row["busy_ns"] + row["idle_ns"] == row["median_ns"]
    assert row["mean_ns"] == sum(shape["total_ns"] for shape in trace.rows("steps")) // 19
    assert "median of 5)" in step_line(trace, "--to", "21ms")[0]
    assert step_line(trace, "--kernel", "gemm") == []


def test_the_summarys_step_is_that_of_the_rank_with_the_most_work(kp):
    ranks = [Program(rank=rank, pid=100 + rank) for rank in range(3)]
    for program, steps in zip(ranks, (10, 12, 12)):
        for _ in range(steps):
            forward(program)
    trace = write(kp, *(program.end() for program in ranks))
    assert "(median of 11 in rank 1)" in step_line(trace)[0]
    assert "(median of 9)" in step_line(trace, "--rank", "0")[0]
    assert step_line(trace, "--step", "no such region") == []


def test_the_summary_does_not_look_for_the_step_of_a_long_run(kp):
    for kernels, has_step in (1000, True), (1_000_001, False):
        process = scripted.Process()
        process.kernel("k", 0, 500)
        process.repeat(kernels - 1, 1000)
        trace = write(kp, process.end(2 * scripted.S), name=f"{kernels}.kpath")
        assert bool(trace.report("summary")["steps"]) == has_step
