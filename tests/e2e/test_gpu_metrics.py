"""--gpu-metrics and its view, on the double and on a GPU."""

import pytest

from cuda_harness import MS, counts
from events import events

SAMPLED = ["--gpu-metrics"]
SM = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"
FUNCTIONS = (
    "GetCounterAvailability Enable SetConfig GetCounterDataSize CounterDataImageInitialize Start "
    "DecodeData GetCounterDataInfo CounterDataGetSampleInfo"
)


def samples(trace):
    return [event for event in events(trace, "gpu metric") if event.metric == SM]


def play(cuda, *scene, flags=SAMPLED, **options):
    """A loaded machine can keep the decoding thread waiting for too long."""
    trace = cuda.play(*scene, flags=flags, **options)
    assert trace.report("summary")["complete"] or "metric-buffer-full" in trace.warnings()
    return trace


def test_samples_follow_each_other_beside_the_timeline(alone):
    trace = play(alone, "sampled", 12, flags=["--gpu-metrics=1000"])
    alone.assert_lasted(trace.by("name", "kernels")["spin"]["total_ns"], 600 * MS)
    taken = samples(trace)
    assert all(sample.end - sample.start == pytest.approx(MS, rel=0.01) for sample in taken[:-1])
    gaps = sum(abs(b.start - a.end) > MS / 10 for a, b in zip(taken, taken[1:]))
    assert (gaps > 0) == ("metric-buffer-full" in trace.warnings())
    assert gaps or len(taken) >= 599


def test_a_kernel_gets_what_the_device_did_while_it_ran(alone):
    (row,) = play(alone, "sampled", 4).rows("gpu-metrics")
    assert (row["name"], row["count"], row["estimated"]) == ("spin", 4, False)
    assert row["tensor_active"] == 0
    if alone.is_double:
        assert row["sm_active"] == pytest.approx(row["own_share"], abs=0.005)
        assert row["read_bytes_per_second"] == pytest.approx(8e9, rel=0.02)
        assert row["write_bytes_per_second"] == pytest.approx(2e9, rel=0.02)
    else:
        # One multiprocessor of more than fifty.
        assert 0.003 < row["sm_active"] < 0.02


def test_a_kernel_is_sampled_while_its_launch_has_not_returned(double):
    trace = play(double, "sampled", 2, env={"CUDA_DOUBLE_LAUNCH_DELAY_MS": 45})
    (row,) = trace.rows("gpu-metrics")
    assert row["sm_active"] == pytest.approx(row["own_share"], abs=0.005)


def test_a_kernel_much_shorter_than_a_sample_is_an_estimate(double):
    report = play(double, "counted-pause", 1).report("gpu-metrics")
    (row,) = report["rows"]
    assert row["estimated"] and row["own_share"] < 0.01
    assert row["sm_active"] == pytest.approx(row["own_share"], rel=0.01)
    assert "inflates" in {w["id"]: w["message"] for w in report["warnings"]}["device-wide"]


def test_regions_include_the_work_of_those_inside_them(double):
    trace = play(double, "sampled-regions")
    regions = {"/".join(row["path"]): row for row in trace.report("gpu-metrics")["regions"]}
    assert {name: row["total_ns"] / MS for name, row in regions.items()} == {
        "outer": 120,
        "outer/inner": 40,
    }
    assert regions["outer/inner"]["sm_active"] == pytest.approx(1, abs=0.02)
    (row,) = trace.rows("gpu-metrics", "--region", "inner")
    assert row["total_ns"] == 40 * MS
    assert "inner" in trace.text("gpu-metrics")


def test_overlapping_kernels_share_their_samples(double):
    trace = play(double, "counted-overlap", 600)
    (row,) = trace.rows("gpu-metrics", "--region", "first")
    assert row["estimated"] and 0.49 < row["own_share"] < 0.9
    assert "where `own` is under 90%" in trace.text("gpu-metrics", "--region", "first")


def test_graphs_are_sampled_and_capture_works(alone):
    trace = play(alone, "sampled-capture", 0)
    (row,) = trace.rows("gpu-metrics")
    assert (row["name"], row["count"]) == ("spin", 2)
    assert row["sampled_ns"] >= 0.95 * row["total_ns"] or "metric-buffer-full" in trace.warnings()


def test_a_sampler_outlives_its_devices_reset(alone):
    (row,) = play(alone, "sampled-reset").rows("gpu-metrics")
    assert row["sampled_ns"] > 0.6 * row["total_ns"] and row["sm_active"] > 0.003


def test_each_device_has_its_own_samples(double):
    trace = play(double, "sampled-two-devices", env={"CUDA_DOUBLE_DEVICES": 2})
    assert [row["device"] for row in trace.report("gpu-metrics")["devices"]] == [0, 1]
    for device, ms in enumerate([20, 40]):
        (row,) = trace.rows("gpu-metrics", "--device", str(device))
        assert row["total_ns"] == ms * MS and row["sm_active"] > 0.9


def test_sampling_goes_on_after_an_overflow_and_says_so(double):
    trace = double.play("sampled", 20, flags=SAMPLED, env={"CUDA_DOUBLE_OVERFLOW_AT": 2})
    assert "--gpu-metrics=HZ" in trace.warnings()["metric-buffer-full"]
    (row,) = trace.rows("gpu-metrics")
    assert 0 < row["sampled_ns"] < row["total_ns"]


def test_a_trace_without_samples_says_how_to_get_them(double):
    report = double.play_whole("sampled", 1).report("gpu-metrics")
    assert report["rows"] == []
    assert [warning["id"] for warning in report["warnings"]] == ["no-gpu-metrics"]


@pytest.mark.parametrize("function", FUNCTIONS.split())
def test_any_call_may_fail_and_the_timeline_stays(double, function):
    failure = {"CUDA_DOUBLE_FAIL": f"cuptiPmSampling{function}=26"}
    trace = double.play("sampled", 1, flags=SAMPLED, env=failure)
    assert trace.warnings()["counters-busy"].startswith("GPU metrics are missing")
    assert (samples(trace), counts(trace)) == ([], {"spin": 1})
