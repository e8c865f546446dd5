"""OpenCL programs with known answers, on the machine's first OpenCL device."""

import shutil

import pytest

from events import events
from harness import ROOT, functions, line_of

PROGRAMS = ROOT / "tests" / "programs" / "opencl"
SYSTEM_PYTHON = "/usr/bin/python3"


def record(kp, program, scenario, **options):
    return kp.record(kp.built(f"bin/opencl_{program}"), scenario, **options)


def counts(trace, view):
    return {row["name"]: row["count"] for row in trace.rows(view)}


def transfers(trace):
    return [(work.call.name, work.direction, work.bytes) for work in events(trace, "work")]


def lives(trace):
    """Allocations and frees, but for the session's own buffer."""
    return [(e.kind, e.bytes, e.memory) for e in events(trace, "allocation", "free")[1:]]


def test_calls_kernels_and_copies_are_counted(kp):
    trace = record(kp, "launch", 1500)
    assert trace.stdout == "1500\n"
    trace.assert_complete()
    assert counts(trace, "kernels") == {"increment": 1500}
    assert counts(trace, "api") == {
        "clBuildProgram": 1,
        "clCreateBuffer": 1,
        "clEnqueueNDRangeKernel": 1500,
        "clFinish": 1,
        "clEnqueueReadBuffer": 1,
        "clReleaseMemObject": 1,
    }
    assert [(r["direction"], r["count"], r["bytes"]) for r in trace.rows("copies")] == [
        ("d2h", 1, 4)
    ]


def test_each_launch_has_its_exact_lines_with_inlined_frames(kp):
    def frame(function, marker):
        return function, line_of(PROGRAMS / "kernels.c", marker)

    found = {}
    for row in record(kp, "kernels", "paths").rows("tree", "--kernel", "increment|twice"):
        stack = row["stack"][functions(row).index("paths"):]
        assert all(frame["file"].endswith("opencl/kernels.c") for frame in stack)
        found[(row["name"], *((f["function"], f["line"]) for f in stack))] = row["count"]
    first, last = frame("paths", "the first step"), frame("paths", "the last step")
    direct = frame("step", "in step")
    inlined = frame("step", "the inlined call"), frame("inlined_launch", "in the inlined function")
    assert found == {
        ("increment", first, direct): 3,
        ("increment", last, direct): 1,
        ("twice", first, *inlined): 3,
        ("twice", last, *inlined): 1,
    }


def test_threads_on_shared_and_own_queues(kp):
    trace = record(kp, "kernels", "threads")
    trace.assert_complete()
    assert {row["stack"][-1]["line"]: row["count"] for row in trace.rows("tree")} == {
        line_of(PROGRAMS / "kernels.c", "on its own queue"): 1000,
        line_of(PROGRAMS / "kernels.c", "on the shared queue"): 1000,
    }
    work = events(trace, "work")
    assert len({kernel.thread for kernel in work}) == 4
    assert len({kernel.queue for kernel in work}) == 5
    assert all(kernel.thread == kernel.call.thread for kernel in work)


def test_names_shapes_and_device(kp):
    trace = record(kp, "kernels", "shapes")
    work = events(trace, "work")
    assert [(k.name, getattr(k, "grid", None), getattr(k, "block", None)) for k in work] == [
        ("tile", [3, 2, 1], [4, 5, 1]),
        ("idle", [3, 2, 4], [4, 5, 2]),
        ("twice", None, None),
        ("increment", [1, 1, 1], [1, 1, 1]),
        ("(native kernel)", None, None),
    ]
    assert [kernel.static_shared_bytes for kernel in work] == [128, 0, 0, 0, None]
    device = work[0].device
    assert device.name and device.units >= 1 and device.threads_per_block >= 40
    assert counts(trace, "api").items() >= {"clCompileProgram": 1, "clLinkProgram": 1}.items()


def test_local_memory_is_known_in_a_context_of_two_devices(kp):
    trace = record(kp, "kernels", "two_devices", env={"POCL_DEVICES": "pthread pthread"})
    assert [kernel.static_shared_bytes for kernel in events(trace, "work")] == [128, 128]


def test_a_reused_handle_is_a_new_kernel_or_queue(kp):
    trace = record(kp, "kernels", "reused_handles")
    assert counts(trace, "kernels") == {"increment": 10, "twice": 20}
    assert len({kernel.queue for kernel in events(trace, "work")}) == 30


def assert_timed_like_the_program(trace):
    work = events(trace, "work")
    (finish,) = (call for call in events(trace, "call") if call.name == "clFinish")
    assert [kernel.end - kernel.start for kernel in work] == list(map(int, trace.stdout.split()))
    assert all(kernel.start >= kernel.call.start for kernel in work)
    assert all(one.end <= following.start for one, following in zip(work, work[1:]))
    # The device's clock may drift a little while the kernels wait for their turn.
    assert work[-1].end <= finish.end + (finish.end - work[0].call.start) // 1000


def test_durations_are_the_runtimes_and_lie_between_launch_and_wait(kp):
    assert_timed_like_the_program(record(kp, "kernels", "timed"))


def test_wait_lists_markers_and_waits_are_dependencies(kp):
    found = events(record(kp, "kernels", "dependencies"), "dependency")
    gate, launched, marked = 1, 2, 3
    first, other = found[0].queue, found[2].queue
    assert first != other
    assert [(d.call.name, d.dependency, d.event, d.queue) for d in found] == [
        ("clEnqueueNDRangeKernel", "queue waits", gate, first),
        ("clEnqueueNDRangeKernel", "signal", launched, first),
        ("clEnqueueBarrierWithWaitList", "queue waits", launched, other),
        ("clEnqueueMarkerWithWaitList", "signal", marked, other),
        ("clSetUserEventStatus", "signal", gate, 0),
        ("clWaitForEvents", "host waits", marked, 0),
        ("clFinish", "host waits", 0, other),
        ("clEnqueueReadBuffer", "host waits", 0, first),
    ]


TRANSFERS = {
    "buffers": [
        ("clEnqueueWriteBuffer", "h2d", 1000),
        ("clEnqueueCopyBuffer", "d2d", 300),
        ("clEnqueueFillBuffer", "set", 64),
        ("clEnqueueReadBuffer", "d2h", 20),
        ("clEnqueueWriteBufferRect", "h2d", 64),
        ("clEnqueueCopyBufferRect", "d2d", 24),
        ("clEnqueueReadBufferRect", "d2h", 10),
        ("clEnqueueMigrateMemObjects", "h2d", 6144),
        ("clEnqueueMigrateMemObjects", "d2h", 2048),
    ],
    "maps": [
        ("clEnqueueMapBuffer", "d2h", 100),
        ("clEnqueueUnmapMemObject", "h2d", 100),
        ("clEnqueueMapBuffer", "d2h", 200),
        ("clEnqueueUnmapMemObject", "h2d", 300),
    ],
    "images": [
        ("clEnqueueWriteImage", "h2d", 1024),
        ("clEnqueueCopyImage", "d2d", 256),
        ("clEnqueueCopyImageToBuffer", "d2d", 64),
        ("clEnqueueCopyBufferToImage", "d2d", 32),
        ("clEnqueueFillImage", "set", 36),
        ("clEnqueueReadImage", "d2h", 20),
        ("clEnqueueMapImage", "d2h", 128),
        ("clEnqueueUnmapMemObject", "h2d", 128),
    ],
    "svm": [
        ("clEnqueueSVMMemcpy", "h2d", 1000),
        ("clEnqueueSVMMemcpy", "d2d", 96),
        ("clEnqueueSVMMemcpy", "d2h", 1),
        ("clEnqueueSVMMemFill", "set", 40),
        ("clEnqueueSVMMap", "d2h", 70),
        ("clEnqueueSVMUnmap", "h2d", 70),
        ("clEnqueueSVMMigrateMem", "h2d", 512),
    ],
}


@pytest.mark.parametrize("scenario", TRANSFERS)
def test_directions_and_bytes(kp, scenario):
    trace = record(kp, "memory", scenario)
    trace.assert_complete()
    assert transfers(trace) == TRANSFERS[scenario]


def test_svm_allocations_and_frees(kp):
    assert lives(record(kp, "memory", "svm")) == [
        ("allocation", 4096, "managed"),
        ("allocation", 512, "managed"),
        ("free", 512, "managed"),
        ("free", 4096, "managed"),
    ]


def test_a_buffer_is_freed_with_its_last_reference(kp):
    trace = record(kp, "memory", "references")
    assert lives(trace) == [
        ("allocation", 4096, "device"),
        ("free", 4096, "device"),
        ("allocation", 1024, "array"),
        ("free", 1024, "array"),
        ("allocation", 500, "pinned"),
        ("allocation", 1 << 50, "device"),
    ]
    (finish,) = (call for call in events(trace, "call") if call.name == "clFinish")
    assert events(trace, "free")[0].start > finish.end
    refused = events(trace, "allocation")[-1]
    assert (refused.address, refused.call.result) == (0, "CL_INVALID_BUFFER_SIZE")


@pytest.mark.parametrize("scenario", ["polled", "abrupt"])
def test_finished_kernels_survive_the_end(kp, scenario):
    assert counts(record(kp, "endings", scenario), "kernels") == {"increment": 10}


def test_an_exit_while_the_runtime_still_compiles_the_kernel(kp):
    trace = record(kp, "endings", "hasty", env={"POCL_KERNEL_CACHE": 0})
    assert counts(trace, "kernels") == {"increment": 10}


def test_kernels_that_never_run_neither_hang_the_exit_nor_hide_others(kp):
    trace = record(kp, "endings", "stuck")
    assert counts(trace, "kernels") == {"idle": 10}
    assert [k.name for k in events(trace, "work") if k.end is None] == ["twice"] * 20
    assert not trace.report("summary")["complete"]


def test_the_runtime_is_asked_nothing_once_the_loader_has_ended_the_layer(kp):
    program = kp.built("bin/opencl_endings")
    trace = kp.record("env", "-u", "OCL_ICD_FILENAMES", program, "layer_ends")
    assert counts(trace, "kernels") == {"increment": 10}
    assert [k.name for k in events(trace, "work") if k.end is None] == ["twice"]


def test_forked_children_exit_and_add_nothing(kp):
    trace = record(kp, "endings", "forks")
    (process,) = trace.rows("summary")
    assert process["launches"] == process["kernels"] == int(trace.stdout)


def test_launches_from_the_runtimes_callbacks(kp):
    assert counts(record(kp, "endings", "callbacks"), "kernels") == {"idle": 100, "twice": 100}


def test_memory_stays_flat(kp):
    trace = record(kp, "endings", "long_run")
    assert counts(trace, "kernels") == {"idle": 21000}
    assert int(trace.stdout) < 50_000


def test_listing_devices_records_no_process(kp):
    trace = kp.record(kp.built("bin/opencl_list"))
    assert int(trace.stdout) >= 1
    assert not [entry for entry in trace.path.glob("*") if entry.is_dir()]


def test_clpeak(kp):
    if not shutil.which("clpeak"):
        pytest.skip("clpeak is not installed")
    trace = kp.record("clpeak", "--kernel-latency", "-p", "0", "-d", "0")
    assert "Kernel launch latency" in trace.stdout
    trace.assert_complete()
    assert counts(trace, "kernels") == {"global_bandwidth_v1_local_offset": 20002}


def test_pyopencl_launches_have_their_python_lines(kp):
    if kp.execute(SYSTEM_PYTHON, "-c", "import pyopencl", status=None).returncode:
        pytest.skip("python3-pyopencl is not installed")
    script = PROGRAMS / "add.py"
    trace = kp.record(SYSTEM_PYTHON, script)
    assert trace.stdout == "6000 0\n"
    trace.assert_complete()
    launches = trace.rows("tree", "--kernel", "^add$")
    assert sum(row["count"] for row in launches) == 5
    for row in launches:
        own = [(f["function"], f["line"]) for f in row["stack"] if f["file"] == str(script)]
        assert own[1:] == [
            ("main", line_of(script, "# the step")),
            ("step", line_of(script, "# the launch")),
        ]
    copies = {row["direction"]: row["bytes"] for row in trace.rows("copies")}
    assert copies == {"h2d": 8000, "d2h": 4000}
