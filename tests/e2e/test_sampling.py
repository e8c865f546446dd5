"""Recording PC samples, on the double and on a GPU."""

import json
import random
from collections import Counter

import pytest

from cuda_harness import MS, SOURCES, counts, summary
from harness import TIMEOUT_S, line_of

PERIOD = 16
SAMPLING = f"--pc-sampling={PERIOD}"
MODES = ["continuous", "region", "serial"]
FUNCTIONS = "Enable GetNumStallReasons GetStallReasons SetConfigurationAttribute Start Stop GetData"
TIMEMORY = "TIMEMORY_CUPTI_PCSAMPLING_"
PREFIX = "smsp__pcsamp_warps_issue_stalled_"


@pytest.fixture
def cuda(alone):
    return alone


def dump(trace):
    (folder,) = (path for path in trace.path.iterdir() if path.is_dir())
    return trace.kp.execute(trace.kp.built("bin/cuda_print_samples"), folder)


def samples(trace):
    return [json.loads(line) for line in dump(trace).stdout.splitlines()]


def properties(trace):
    return dict(line.split("=", 1) for line in dump(trace).stderr.splitlines())


def sums(trace, key):
    totals = Counter()
    for row in samples(trace):
        totals[key(row)] += row["count"]
    return totals


def total(trace):
    return sum(row["count"] for row in samples(trace))


def region_of(row):
    return row["of"], "/".join(name for name, _ in reversed(row["region"]))


def stall_of(row):
    return row["stall"].removeprefix(PREFIX)


def double_samples(*milliseconds):
    return sum((ms * MS >> PERIOD) // 4 * 4 for ms in milliseconds)


def assert_spun(cuda, count, *milliseconds):
    """A spinning warp is sampled once a period. A GPU's clock can be below its peak."""
    if cuda.is_double:
        assert count == double_samples(*milliseconds)
    else:
        cycles = count << PERIOD
        assert 1.3 <= cycles / (sum(milliseconds) * MS) <= 2.1, count


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("light", [[], ["--light"]])
def test_every_sample_arrives(cuda, mode, light):
    trace = cuda.play_whole("sampled", 8, flags=[SAMPLING, f"--pc-mode={mode}", *light])
    assert_spun(cuda, total(trace), *[50] * 8)
    assert counts(trace) == {"spin": 8}
    rows = samples(trace)
    assert {row["function"] for row in rows} == {"spin"}
    assert all(row["not_issued"] <= row["count"] for row in rows)
    assert "selected" in map(stall_of, rows)
    assert properties(trace).items() >= {"pc_period": str(PERIOD), "pc_mode": mode}.items()
    assert ("stalls-shifted" in trace.warnings()) == (not light)
    assert "next: kernpath report lines " in trace.stderr


def test_not_issued_samples_are_a_subset_and_kept_apart(double):
    trace = double.play_whole("sampled", 1, flags=[SAMPLING])
    quarter = double_samples(50) // 4
    assert {(r["offset"], stall_of(r), r["count"], r["not_issued"]) for r in samples(trace)} == {
        (16, "long_scoreboard", 2 * quarter, quarter),
        (16, "wait", quarter, 0),
        (32, "selected", quarter, 0),
    }


def test_continuous_samples_claim_no_place(cuda):
    trace = cuda.play_whole("sampled-regions", flags=[SAMPLING])
    assert set(sums(trace, region_of)) == {("process", "")}


def test_region_mode_measures_each_region(cuda):
    trace = cuda.play_whole("sampled-regions", flags=[SAMPLING, "--pc-mode=region"])
    found = sums(trace, region_of)
    expected = {"outer": (60, 20), "outer/inner": (40,), "": (20,)}
    assert set(found) == {("region", name) for name in expected}
    for name, milliseconds in expected.items():
        assert_spun(cuda, found["region", name], *milliseconds)


def test_region_mode_claims_no_region_that_launches_disagree_on(cuda):
    trace = cuda.play_whole("sampled-shared-region", flags=[SAMPLING, "--pc-mode=region"])
    assert set(sums(trace, region_of)) == {("process", "")}
    assert_spun(cuda, total(trace), 40, 20)


def test_serial_mode_measures_each_launch(cuda):
    trace = cuda.play_whole("sampled-regions", flags=[SAMPLING, "--pc-mode=serial"])
    found = sums(trace, lambda row: (row["of"], dict(row["path"])["regions"]))
    expected = {"first of outer": 60, "second of outer": 20, "inner": 40, "outside": 20}
    assert len(found) == len(expected)
    for marker, ms in expected.items():
        line = line_of(SOURCES / "sampled.c", f"line: {marker}")
        assert_spun(cuda, found["launch", line], ms)


def test_serial_mode_skips_and_counts_collectives(cuda):
    trace = cuda.play_whole("sampled-collective", flags=[SAMPLING, "--pc-mode=serial"])
    assert "graph replays (0) and collectives (3)" in trace.warnings()["serial-skipped"]
    assert_spun(cuda, total(trace), 20)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("capture, warm_up", [("all", 0), ("api", 1)])
def test_graph_capture_works_in_every_mode(cuda, mode, capture, warm_up):
    flags = [SAMPLING, f"--pc-mode={mode}", f"--capture={capture}"]
    trace = cuda.play_whole("sampled-capture", warm_up, flags=flags)
    assert counts(trace) == {"spin": 2 + warm_up}
    if mode == "serial":
        assert "graph replays (2)" in trace.warnings()["serial-skipped"]
        assert bool(total(trace)) == bool(warm_up)
    else:
        assert_spun(cuda, total(trace), *[20] * warm_up, 40, 40)


@pytest.mark.parametrize("mode", MODES)
def test_capture_beside_another_thread_works(cuda, mode):
    cuda.play_whole("capture-beside-thread", flags=[SAMPLING, f"--pc-mode={mode}"])


@pytest.mark.parametrize("mode", MODES)
def test_threads_launch_at_once(double, mode):
    usual = counts(double.play_whole("threads", 50))
    assert counts(double.play_whole("threads", 50, flags=[f"--pc-mode={mode}"])) == usual


def test_only_windows_are_sampled(cuda):
    trace = cuda.play_whole("sampled-window", flags=[SAMPLING, "--capture=api"])
    assert_spun(cuda, total(trace), 20, 20)


@pytest.mark.parametrize("scene", ["sampled-unload", "sampled-reset"])
def test_samples_outlive_their_module_and_context(cuda, scene):
    trace = cuda.play_whole(scene, flags=[SAMPLING])
    assert_spun(cuda, total(trace), 20, 20)


def test_every_context_is_sampled(double):
    env = {"CUDA_DOUBLE_DEVICES": 2}
    trace = double.play_whole("sampled-two-devices", flags=[SAMPLING], env=env)
    assert sums(trace, lambda row: row["device"]) == {0: double_samples(20), 1: double_samples(40)}


@pytest.mark.parametrize("mode", ["region", "serial"])
def test_a_wait_for_one_device_does_not_hold_up_another(double, mode):
    flags = [SAMPLING, "--light", f"--pc-mode={mode}"]
    trace = double.play("sampled-late-peer", flags=flags, env={"CUDA_DOUBLE_DEVICES": 2})
    assert sums(trace, lambda row: region_of(row)[1]) == {"late": double_samples(20, 40)}


def test_exit_during_a_kernel_keeps_the_samples_so_far(cuda):
    trace = cuda.play("sampled-unfinished", 500, flags=[SAMPLING, "--light"])
    assert total(trace) >= double_samples(50)


def test_exit_does_not_wait_for_a_kernel_to_end(double):
    """The kernel outlasts the harness's patience."""
    trace = double.play("sampled-unfinished", 10_000 * TIMEOUT_S, flags=[SAMPLING, "--light"])
    assert total(trace) >= double_samples(50)


@pytest.mark.parametrize("scene", ["sampled-killed", "sampled-killed-after-sample"])
def test_killed_program_keeps_its_samples(cuda, scene):
    trace = cuda.kp.record(cuda.scenes, scene, 2, flags=[SAMPLING], status=128 + 9)
    assert_spun(cuda, total(trace), 50, 50)


def test_light_counts_launches_and_times_nothing(cuda):
    trace = cuda.play_whole("paths", flags=["--light"])
    usual = cuda.play_whole("paths")
    assert counts(trace) == counts(usual)

    def places(recorded):
        rows = recorded.rows("tree", "--full")
        return sorted((r["name"], r["count"], [f["line"] or 0 for f in r["stack"]]) for r in rows)

    assert places(trace) == places(usual)
    assert properties(trace)["light"] == "1"


def test_light_asks_for_no_records(double):
    env = {"CUDA_DOUBLE_FAIL": "cuptiActivityEnable=999"}
    assert counts(double.play_whole("sampled", 2, flags=["--light"], env=env)) == {"spin": 2}


def test_light_counts_replays_and_no_captured_launch(cuda):
    trace = cuda.play_whole("sampled-capture", 0, flags=[SAMPLING, "--light"])
    assert [row["count"] for row in trace.rows("graphs")] == [2]
    assert summary(trace)["launches"] == 2
    assert_spun(cuda, total(trace), 40, 40)


@pytest.mark.parametrize("flag", [SAMPLING, "--light"])
def test_restricted_counters_are_explained_and_the_rest_is_kept(double, flag):
    env = {"CUDA_DOUBLE_FAIL": "cuptiPCSamplingEnable=35"}
    trace = double.play("sampled", 2, flags=[flag], env=env)
    assert "NVreg_RestrictProfilingToAdminUsers=0" in trace.warnings()["sampling-denied"]
    assert "sampling-denied" in trace.stderr
    assert samples(trace) == [] and "pc_period" not in properties(trace)
    (row,) = trace.rows("kernels")
    assert (row["count"], row["total_ns"]) == (2, None if flag == "--light" else 100 * MS)


@pytest.mark.parametrize("function", FUNCTIONS.split())
def test_failing_call_costs_only_samples(double, function):
    env = {"CUDA_DOUBLE_FAIL": f"cuptiPCSampling{function}=999"}
    trace = double.play("sampled-regions", flags=["--pc-mode=region"], env=env)
    assert "CUPTI_ERROR_UNKNOWN" in trace.warnings()["sampling-failed"]
    assert counts(trace) == {"spin": 4}


def test_dropped_samples_are_counted(double):
    trace = double.play("sampled", 3, flags=[SAMPLING], env={"CUDA_DOUBLE_DROPPED_SAMPLES": 7})
    assert ": 21." in trace.warnings()["samples-dropped"]
    assert not trace.report("summary")["complete"]


def test_full_buffer_is_counted_and_sampling_goes_on(double):
    flags = [SAMPLING, "--pc-mode=serial"]
    trace = double.play("sampled", 4, flags=flags, env={"CUDA_DOUBLE_OVERFLOW_AT": 2})
    assert ": 1." in trace.warnings()["sample-buffer-full"]
    assert total(trace) == double_samples(50, 50, 50)


@pytest.mark.parametrize("env", [{"CUDA_DOUBLE_CUPTI": 21}, {f"{TIMEMORY}NUM_COLLECT": 3}])
def test_old_layout_and_small_batches_lose_nothing(double, env):
    trace = double.play_whole("sampled-regions", flags=[SAMPLING], env=env)
    whole = double_samples(60, 20, 40, 20)
    assert sums(trace, lambda row: row["offset"]) == {16: whole * 3 // 4, 32: whole // 4}


def test_stalls_that_are_left_out_still_count(double):
    trace = double.play_whole("sampled", 1, flags=[SAMPLING, "--stalls", "^long_"])
    half = double_samples(50) // 2
    assert sums(trace, stall_of) == {"long_scoreboard": half, "": half}


def test_stalls_that_this_device_lacks_are_refused_by_the_agent(double):
    trace = double.play_whole("sampled", 1, flags=["--stalls", "tex_throttle"])
    assert "long_scoreboard, selected, wait" in trace.warnings()["no-such-stall"]
    assert set(sums(trace, stall_of)) == {"long_scoreboard", "selected", "wait"}


def test_only_the_sampled_cubin_is_stored_whole_and_once(double):
    cubin = double.kp.folder / "noise.cubin"
    cubin.write_bytes(random.Random(1).randbytes(300_000))
    env = {"CUDA_DOUBLE_CUBIN": cubin, "CUDA_DOUBLE_UNUSED_MODULES": 40}
    trace = double.play_whole("sampled-unload", flags=[SAMPLING], env=env)
    assert 300_000 < sum(path.stat().st_size for path in trace.path.rglob("*.*")) < 330_000


def test_cubin_that_cannot_be_kept_is_reported(double):
    trace = double.play("sampled", 1, flags=[SAMPLING], env={"TMPDIR": double.kp.folder / "gone"})
    assert "TMPDIR" in trace.warnings()["cubin-missing"]
    assert total(trace) == double_samples(50)


@pytest.mark.parametrize(
    "flags, env, words",
    [
        (["--pc-sampling=4"], {}, "from 5 to 31"),
        (["--pc-sampling=32"], {}, "from 5 to 31"),
        (["--pc-sampling=fast"], {}, "from 5 to 31"),
        (["--light"], {f"{TIMEMORY}PERIOD": 40}, f"{TIMEMORY}PERIOD takes a period from 5 to 31"),
        (["--light"], {f"{TIMEMORY}SERIALIZED": "maybe"}, "takes 1 or 0"),
        (["--light"], {f"{TIMEMORY}NUM_COLLECT": 0}, "from 1 to"),
        (["--pc-mode=fast"], {}, "continuous|region|serial"),
        (["--stalls", "("], {}, "regular expression"),
        (["--stalls", "coffee"], {}, "long_scoreboard, "),
    ],
)
def test_bad_value_is_refused_before_the_start(kp, flags, env, words):
    result = kp.run("record", *flags, "--", "touch", "started", env=env, status=125)
    assert words in result.stderr
    assert not (kp.folder / "started").exists()


def test_bare_flag_takes_no_word_for_its_period(double):
    double.kp.run("record", "-o", "bare.kpath", "--pc-sampling", double.scenes, "sampled", 1)
    assert properties(double.kp.open(double.kp.folder / "bare.kpath"))["pc_period"] == "18"


def test_timemory_settings_are_defaults(double):
    settings = {"PERIOD": 12, "SERIALIZED": "ON", "STALL_REASONS": "wait, selected"}
    settings |= {"PER_LINE": "true", "REGION_TOTALS": "OFF"}
    env = {TIMEMORY + name: value for name, value in settings.items()}
    assert samples(double.play_whole("sampled", 1, env=env)) == []

    trace = double.play_whole("sampled", 1, flags=["--pc-sampling"], env=env)
    kept = {"timemory_per_line": "1", "timemory_region_totals": "0"}
    assert properties(trace).items() >= {"pc_period": "12", "pc_mode": "serial", **kept}.items()
    assert set(sums(trace, stall_of)) == {"wait", "selected", ""}

    ours = {"KERNPATH_PC_SAMPLING": 15, "KERNPATH_PC_MODE": "continuous", "KERNPATH_STALLS": "wait"}
    found = properties(double.play_whole("sampled", 1, env=env | ours))
    assert found.items() >= {"pc_period": "15", "pc_mode": "continuous", "stalls": "wait"}.items()


def test_serial_mode_samples_only_the_chosen_launches(cuda):
    flags = [SAMPLING, "--pc-mode=serial"]
    choice = {"KERNPATH_KERNEL": "^sp", "KERNPATH_LAUNCH_SKIP": 1, "KERNPATH_LAUNCH_COUNT": 2}
    trace = cuda.play_whole("sampled-regions", flags=flags, env=choice)
    assert_spun(cuda, total(trace), 20, 40)
    assert counts(trace) == {"spin": 4}
    assert trace.warnings()["launches-chosen"].startswith("2 of 4 launches")
