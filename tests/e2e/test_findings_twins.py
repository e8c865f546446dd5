"""`report findings` on traces from a real GPU: the twins of examples/findings/, and others."""

import csv
import io

import pytest

from harness import FIXTURES, ROOT, line_of

EXAMPLES = ROOT / "examples"

TIMELINE = [
    "host-bound",
    "sync-in-loop",
    "tiny-kernels",
    "small-copies",
    "pageable-copy",
    "alloc-in-loop",
    "compile-in-loop",
    "no-overlap",
]
# The kernel twins share their traces. Each id has a pattern for the kernels of both its twins.
BY_SHAPE = {"small-grid": "take_roots", "low-occupancy": "reverse_tiles"}
BY_SAMPLES = {
    "uncoalesced": "halve_by",
    "bank-conflicts": "sum_columns",
    "atomic-contention": "sum_by",
}
BY_COUNTERS = BY_SAMPLES | {"local-spill": "smooth_window", "divergence": "refine_some"}


@pytest.fixture
def fixture(kp):
    return lambda name: kp.open(FIXTURES / "findings" / f"{name}.kpath")


def ids(rows):
    return [row["id"] for row in rows]


def lines_in(row, file):
    return [frame["line"] for frame in row["stack"] if (frame["file"] or "").endswith(f"/{file}")]


def fault_of(id):
    return line_of(EXAMPLES / "findings" / f"{id}.cuh", "// fault")


@pytest.mark.parametrize("id", [*TIMELINE, "leak"])
def test_it_fires_on_the_fault_and_is_silent_on_the_twin(fixture, id):
    rows = fixture(f"{id}-slow").rows("findings")
    assert rows[0]["id"] == id and not rows[0]["upper_bound"]
    assert sum(row["share"] or 0 for row in rows) < 1
    # A thread that runs native code is known only by the calls around it.
    marked = fault_of(id) + (id == "host-bound")
    assert any(marked in lines_in(row, f"{id}.cuh") for row in rows if row["id"] == id)
    # Pinned copies that nothing hides are the next thing to fix.
    allowed = ["no-overlap"] if id == "pageable-copy" else []
    assert ids(fixture(f"{id}-fixed").rows("findings")) == allowed


def test_pinning_on_hopper_gains_what_the_twin_does(fixture):
    slow, fixed = (fixture(f"pageable-copy-{twin}") for twin in ("slow", "fixed"))
    gained = slow.rows("steps")[0]["mean_ns"] - fixed.rows("steps")[0]["mean_ns"]
    assert slow.rows("findings")[0]["step_gain_ns"] == pytest.approx(gained, rel=0.03)


def test_a_straggler_is_named_and_its_twin_has_none(fixture):
    slow = fixture("straggler-slow")
    (row,) = slow.rows("findings")
    fault = line_of(EXAMPLES / "python" / "straggler.py", "# fault")
    assert (row["id"], lines_in(row, "straggler.py")[-1]) == ("straggler", fault)
    # One rank sleeps for 200 ms in each step.
    assert row["step_gain_ns"] == pytest.approx(200e6, rel=0.02)
    ranks = slow.by("rank", "ranks")
    assert ranks[0]["wait_ns"] == ranks[1]["late_ns"] and ranks[1]["straggler"] > 0.9
    assert "straggler" not in ids(fixture("straggler-fixed").rows("findings"))


def test_the_start_of_nccl_is_no_loop(fixture):
    trace = fixture("nccl-start-up")
    assert trace.rows("steps") == trace.rows("findings") == []


def of_kernels(trace, pattern):
    return [row for row in trace.rows("findings", "--kernel", pattern) if row["kernel"]]


@pytest.mark.parametrize("id", BY_SHAPE)
def test_a_launchs_shape_gives_a_bound(fixture, id):
    slow = fixture("samples-slow")
    (row,) = of_kernels(slow, BY_SHAPE[id])
    (kernel,) = slow.rows("kernels", "--kernel", BY_SHAPE[id])
    assert (row["id"], row["kernel"], row["upper_bound"]) == (id, kernel["name"], True)
    assert 0.9 * kernel["total_ns"] < row["gain_ns"] <= kernel["total_ns"]
    assert fault_of(id) in lines_in(row, f"{id}.cuh")
    assert of_kernels(fixture("samples-fixed"), BY_SHAPE[id]) == []


@pytest.mark.parametrize("id", BY_SAMPLES)
def test_samples_raise_a_suspicion_and_name_the_command(fixture, id):
    (row,) = of_kernels(fixture("samples-slow"), BY_SAMPLES[id])
    assert (row["id"], row["upper_bound"]) == (id, True)
    assert row["evidence"].startswith("Suspected") and f"{id}.cuh:" in row["evidence"]
    assert row["confirm"].startswith(f"kernpath record -e memory --kernel {BY_SAMPLES[id]}")
    assert of_kernels(fixture("samples-fixed"), BY_SAMPLES[id]) == []


@pytest.mark.parametrize("id", BY_COUNTERS)
def test_counters_decide(fixture, id):
    (row,) = of_kernels(fixture("counters-slow"), BY_COUNTERS[id])
    assert (row["id"], row["upper_bound"], row["confirm"]) == (id, True, None)
    assert of_kernels(fixture("counters-fixed"), BY_COUNTERS[id]) == []


def test_counters_of_another_run_join_the_timeline(fixture):
    rows = fixture("samples-slow").rows("findings", fixture("counters-slow").path)
    assert set(BY_COUNTERS) <= set(ids(rows))
    kernels = [row["kernel"] for row in rows if row["kernel"]]
    assert len(kernels) == len(set(kernels))
    rank = [(row["upper_bound"], -row["gain_ns"]) for row in rows]
    assert rank == sorted(rank)


def test_the_tutorials_three_lines_lead(fixture):
    source = EXAMPLES / "python" / "tutorial.py"
    rows = fixture("tutorial").rows("findings")
    assert {row["id"]: lines_in(row, "tutorial.py")[-1] for row in rows} == {
        "host-bound": line_of(source, "next(loader)"),
        "sync-in-loop": line_of(source, "loss.item()"),
        "pageable-copy": line_of(source, 'batch.to("cuda"'),
    }
    assert all("In PyTorch" in row["advice"] for row in rows)


@pytest.mark.parametrize("name", ["tutorial", "samples-slow"])
def test_it_reads_in_every_format(fixture, name):
    trace = fixture(name)
    lines = trace.text("findings").splitlines()
    assert max(len(line) for line in lines if "Confirm:" not in line) <= 100
    table = list(csv.DictReader(io.StringIO(trace.text("findings", "--format", "csv"))))
    assert ids(table) == ids(trace.rows("findings")) != []


def test_a_model_too_small_for_its_gpu_gains_no_more_than_its_idle_time(kp):
    trace = kp.open(FIXTURES / "gpt2-compiled.kpath")
    rows = trace.rows("findings")
    host_ns = sum(row["total_ns"] for row in trace.rows("idle") if row["cause"] == "host")
    assert set(ids(rows)) == {"host-bound"}
    assert host_ns / 2 < sum(row["gain_ns"] for row in rows) <= host_ns


@pytest.mark.parametrize(
    "name", ["heat-cuda", "heat-cuda-whole", "jax", "triton", "triton-sampled"]
)
def test_start_up_and_healthy_loops_have_no_finding(kp, name):
    assert kp.open(FIXTURES / f"{name}.kpath").rows("findings") == []


@pytest.mark.parametrize("name", ["stalls", "stalls-region", "stalls-serial"])
def test_of_four_stalled_kernels_only_the_conflicts_are_named(kp, name):
    (row,) = kp.open(FIXTURES / f"{name}.kpath").rows("findings")
    assert row["id"] == "bank-conflicts" and row["kernel"].startswith("conflict_in_banks")
