"""Kernels, copies and calls. Each case that takes `cuda` runs on the double and on a GPU."""

import pytest

from behaviours import unshare
from cuda_harness import MS, counts, events, row_at, summary
from harness import functions


def test_kernels_are_charged_to_the_lines_that_launched_them(cuda):
    trace = cuda.play_whole("paths")
    assert counts(trace) == {"spin": 4, "empty": 5}
    forward, backward = row_at(trace, "work.c", "forward"), row_at(trace, "work.c", "backward")
    assert (forward["name"], forward["count"], backward["count"]) == ("spin", 3, 1)
    cuda.assert_lasted(forward["total_ns"], 6 * MS)
    cuda.assert_lasted(backward["total_ns"], 10 * MS)
    assert functions(forward)[-4:] == ["main", "paths", "forward", "gpu_launch"]


def test_every_launch_function_is_seen_and_a_failed_launch_runs_nothing(cuda):
    trace = cuda.play_whole("every-launch-function")
    assert counts(trace) == {"empty": 4}
    launches = {r["name"]: (r["count"], r["errors"]) for r in trace.rows("api")}
    assert launches["cuLaunchKernel"] == (3, 1)
    assert launches["cuLaunchCooperativeKernel"] == launches["cuLaunchKernelEx"] == (1, 0)


def test_a_kernel_has_its_shape(cuda):
    (kernel,) = cuda.play_whole("shape").rows("kernels")
    assert (kernel["grid"], kernel["block"]) == ([2, 3, 4], [8, 4, 2])
    assert (kernel["static_shared_bytes"], kernel["dynamic_shared_bytes"]) == (0, 128)
    assert 0 < kernel["registers"] <= 32
    assert kernel["local_bytes"] is None


def test_copies_and_fills_have_bytes_direction_and_memory_kind(cuda):
    trace = cuda.play_whole("copies")
    copies = trace.by("direction", "copies")
    assert {direction: (r["count"], r["bytes"]) for direction, r in copies.items()} == {
        "h2d": (2, 4096 + 8192),
        "d2h": (1, 100),
        "d2d": (1, 2000),
        "set": (1, 500),
    }
    assert copies["h2d"]["pageable_bytes"] == 4096


def test_work_calls_are_kept_with_their_class_and_errors(cuda):
    calls = cuda.play_whole("copies").rows("api")
    assert {r["name"]: (r["class"], r["count"], r["errors"]) for r in calls} == {
        "cuModuleLoadData": ("compile", 1, 0),
        "cuMemAlloc": ("allocate", 3, 1),
        "cuMemAllocHost": ("allocate", 1, 0),
        "cuMemcpyHtoD": ("copy", 2, 0),
        "cuMemcpyHtoDAsync": ("copy", 1, 0),
        "cuMemcpyDtoDAsync": ("copy", 1, 0),
        "cuMemcpyDtoH": ("copy", 1, 0),
        "cuMemsetD8Async": ("copy", 1, 0),
        "cuStreamSynchronize": ("wait", 1, 0),
        "cuMemFree": ("free", 2, 0),
        "cuMemFreeHost": ("free", 1, 0),
    }


def test_allocations_and_frees_have_their_size_and_kind(cuda):
    # The last two say whether it has an address and a device.
    assert events(cuda.play_whole("copies"), "allocation", "free") == [
        ("allocation", "device", 1 << 20, True, True),
        ("allocation", "device", 1 << 16, True, True),
        ("allocation", "pinned", 8192, True, False),
        ("allocation", "device", 1 << 44, False, True),
        ("free", "pinned", 8192, True, False),
        ("free", "device", 1 << 16, True, True),
        ("free", "device", 1 << 20, True, True),
    ]


def test_a_pitched_allocation_includes_its_padding(double):
    assert events(double.play_whole("pitched", 30), "allocation", "free") == [
        (kind, "device", 30 * 512, True, True) for kind in ("allocation", "free")
    ]


def test_waits_name_the_event_and_the_streams_that_the_work_ran_on(cuda):
    trace = cuda.play_whole("streams")
    first, side, side_again = (stream for _, _, stream in sorted(events(trace, "work")))
    assert 0 != first != side == side_again
    assert events(trace, "signal", "queue waits", "host waits") == [
        ("signal", 1, first, False),
        ("queue waits", 1, side, False),
        ("host waits", 1, 0, False),
        ("host waits", 0, side, False),
    ]


def test_a_runtime_call_and_its_driver_call_count_once(cuda):
    program = cuda.kp.built(f"bin/cuda_runtime_calls_{'double' if cuda.is_double else 'gpu'}")
    trace = cuda.kp.record(program)
    trace.assert_complete()
    calls = {r["name"]: (r["count"], r["errors"]) for r in trace.rows("api")}
    assert calls == {
        "cuModuleLoadData": (1, 0),
        "cudaMalloc": (2, 1),
        "cudaMemcpy": (3, 0),
        "cudaDeviceSynchronize": (1, 0),
        "cudaFree": (1, 0),
    }
    assert {r["direction"]: r["bytes"] for r in trace.rows("copies")} == {"h2d": 1000, "d2h": 10}
    assert row_at(trace, "runtime_calls.c", "upload")["count"] == 1
    assert events(trace, "allocation", "free", "host waits") == [
        ("allocation", "device", 1000, True, True),
        ("allocation", "device", 1 << 44, False, True),
        ("host waits", 0, 0, True),
        ("free", "device", 1000, True, True),
    ]


def test_overlapping_streams_are_busy_for_less_than_their_sum(cuda):
    trace = cuda.play_whole("streams")
    cuda.assert_lasted(trace.by("name", "kernels")["spin"]["total_ns"], 430 * MS)
    assert 0.99 * 420 * MS <= summary(trace)["gpu_busy_ns"] < summary(trace)["gpu_total_ns"]
    calls = {row["name"]: row["class"] for row in trace.rows("api")}
    assert (calls["cuEventRecord"], calls["cuStreamWaitEvent"]) == ("signal", "wait")


def test_threads_and_streams_that_come_and_go_lose_nothing(cuda):
    (row,) = cuda.play_whole("threads", 3).rows("tree", "--full")
    assert row["count"] == 3 * 8 * 500
    assert "worker" in functions(row)


def test_work_survives_the_reset_of_its_context(cuda):
    (kernel,) = cuda.play_whole("reset").rows("kernels")
    assert kernel["count"] == 2
    cuda.assert_lasted(kernel["total_ns"], 40 * MS)


def test_a_kernel_of_a_reloaded_module_has_its_own_name(cuda):
    assert counts(cuda.play_whole("reload")) == {"empty": 1, "other": 2}


def test_the_device_is_described(cuda):
    (device,) = cuda.play_whole("launches", 1).report("summary")["devices"]
    assert device["name"].startswith("CUDA double" if cuda.is_double else "NVIDIA")
    assert device["memory_bytes"] >= 1 << 30 and device["units"] >= 4
    assert device["uuid"].strip("0-")


def test_the_exit_waits_for_a_running_kernel(cuda):
    kernels = cuda.play_whole("exit-while-running", 200).by("name", "kernels")
    cuda.assert_lasted(kernels["spin"]["total_ns"], 200 * MS)


def test_a_kernel_that_outlasts_the_exit_is_counted_without_a_time(cuda):
    trace = cuda.play("exit-while-running", 600_000 if cuda.is_double else 3_000)
    assert not trace.report("summary")["complete"]
    assert set(trace.warnings()) <= {"untimed-work", "unreadable-record", "launch-without-work"}
    kernels = trace.by("name", "kernels")
    assert kernels["empty"]["total_ns"] > 0
    assert not kernels.get("spin", {}).get("total_ns")


@pytest.mark.parametrize("signal, status", [(11, 139), (9, 137), (0, 7)])
def test_a_death_keeps_the_work_before_it(cuda, signal, status):
    trace = cuda.kp.record(cuda.scenes, "die", signal, status=status)
    assert counts(trace) == {"empty": 1000}
    assert not summary(trace)["complete"]


def test_forked_children_exit_and_repeat_nothing(cuda):
    trace = cuda.play_whole("forks", 30)
    assert counts(trace) == {"empty": 10, "other": 5000}
    assert summary(trace)["launches"] == 5010


def test_each_device_has_its_own_work(double):
    trace = double.play_whole("two-devices", env={"CUDA_DOUBLE_DEVICES": 3})
    devices = trace.report("summary")["devices"]
    assert len({device["uuid"] for device in devices}) == 2
    kernels = {
        device["name"]: trace.rows("kernels", "--device", device["device"])[0]["count"]
        for device in devices
    }
    assert kernels == {"CUDA double 0": 3, "CUDA double 1": 4}
    assert [(r["direction"], r["bytes"]) for r in trace.rows("copies")] == [("p2p", 256)]


@pytest.mark.parametrize(
    "scene, devices", [("two-devices", 2), ("other-pool", 2), ("imported-memory", 1)]
)
def test_peer_copies_are_recorded_where_the_machine_shows_one_gpu(double, scene, devices):
    gpus = "/proc/driver/nvidia/gpus"
    script = f'mount -t tmpfs none /proc/driver && mkdir -p {gpus}/0000:01:00.0 && exec "$@"'
    command = [*unshare("--mount"), "sh", "-c", script, "sh", double.scenes, scene]
    trace = double.kp.record(*command, env={"CUDA_DOUBLE_DEVICES": devices})
    assert [(r["direction"], r["bytes"]) for r in trace.rows("copies")] == [("p2p", 256)]


def test_short_kernels_keep_their_nanoseconds(double):
    (kernel,) = double.play_whole("launches", 5000).rows("kernels")
    assert (kernel["min_ns"], kernel["max_ns"], kernel["total_ns"]) == (300, 300, 5000 * 300)


def test_launch_ids_may_wrap(double):
    trace = double.play_whole("paths", env={"CUDA_DOUBLE_FIRST_ID": 2**32 - 4})
    assert row_at(trace, "work.c", "forward")["total_ns"] == 6 * MS
    assert row_at(trace, "work.c", "backward")["total_ns"] == 10 * MS


def test_eight_processes_share_one_output(double):
    script = 'for n in 1 2 3 4 5 6 7 8; do "$0" launches $n & done; wait'
    trace = double.kp.record("sh", "-c", script, double.scenes)
    trace.assert_complete()
    assert sorted(row["kernels"] for row in trace.rows("summary")) == list(range(1, 9))


def test_memory_stays_flat_over_a_million_launches(double):
    # ASan would hold on to what the double frees.
    env = {"ASAN_OPTIONS": double.kp.env["ASAN_OPTIONS"] + ":quarantine_size_mb=0"}
    trace = double.play("soak", 1_000_000, env=env)
    early_kb, late_kb = map(int, trace.stdout.split()[:2])
    # Keeping as little as 16 bytes a launch would be over this.
    assert late_kb - early_kb < 12_000
    # The double outruns any GPU, so on a loaded machine the rings may fill.
    assert summary(trace)["kernels"] + summary(trace)["dropped"] >= 1_000_000


@pytest.mark.gpu
def test_nothing_is_dropped_at_the_full_rate_of_a_gpu(kp):
    for scene, count in (("launches", 300_000), ("wide-graph", 10_000)):
        trace = kp.record(kp.built("bin/cuda_scenes"), scene, count)
        trace.assert_complete()
        assert counts(trace) == {"empty": 300_000 if scene == "launches" else 1_000_000}


@pytest.mark.gpu
def test_a_cuda_cpp_program(kp):
    trace = kp.record(kp.built("bin/cuda_chevrons", "nvcc is missing"))
    trace.assert_complete()
    assert trace.stdout == "result 48\n"
    kernels = {name.removeprefix("void ").split("(")[0]: n for name, n in counts(trace).items()}
    assert kernels == {"add<float>": 3, "add<int>": 1, "twice": 4}
    assert row_at(trace, "chevrons.cu", "eager")["count"] == 3
    assert row_at(trace, "chevrons.cu", "captured")["count"] == 4
    calls = counts(trace, "api")
    assert calls["cudaMalloc"] == calls["cudaMemcpyAsync"] == 1 and "cuMemAlloc" not in calls
