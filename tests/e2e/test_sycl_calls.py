"""The calls of SYCL programs: traced, republished, and compared with the toolchains' sycl-trace."""

import json
import re

import pytest

from dpcpp import ON_CPU, line, toolchain, work


def trace_text(kp, *arguments):
    kp.run("trace", "-o", "calls.txt", *arguments, env=ON_CPU)
    return (kp.folder / "calls.txt").read_text()


def trace_calls(kp, *arguments):
    """One for each call: building a kernel can take so long that it also shows as running."""
    lines = trace_text(kp, "--format=json", *arguments).splitlines()
    return [call for call in map(json.loads, lines) if call["state"] != "running"]


def named(calls, name):
    return [call for call in calls if call["name"] == name]


def names_in_compact(text):
    return re.findall(r"^\[(?:UR|PI)\] (\w+)\(", text, re.MULTILINE)


def mode(dpcpp):
    return "--ur.call" if dpcpp.year >= 2025 else "--plugin"


def reference(kp, dpcpp):
    command = dpcpp.sycl_trace(mode(dpcpp), work(dpcpp), "kernels")
    names = names_in_compact(kp.execute(*command, env=ON_CPU).stdout)
    assert sum(name.endswith("EnqueueKernelLaunch") for name in names) == 10
    return names


def bracketed(names):
    return [(name, edge) for name in names for edge in ("BEGIN", "END")]


def has_ur_table(kp):
    return "built without ur_api.h" not in kp.run("doctor").stdout


def test_calls_are_those_of_sycl_trace(kp, dpcpp):
    expected, program = reference(kp, dpcpp), (work(dpcpp), "kernels")
    assert [call["name"] for call in trace_calls(kp, mode(dpcpp), *program)] == expected
    compact = trace_text(kp, mode(dpcpp), "--print-format=compact", *program)
    assert names_in_compact(compact) == expected
    assert trace_text(kp, "--format=pi", *program).splitlines() == [
        f"SYCL_PI: {name:<35} {edge}" for name, edge in bracketed(expected)
    ]


def test_pi_lines_of_threads_stay_whole(kp, dpcpp):
    lines = trace_text(kp, "--format=pi", work(dpcpp), "threads", 300).splitlines()
    assert all(re.fullmatch(r"SYCL_PI: (pi|ur)\w+ +(BEGIN|END)", text) for text in lines)
    edges = [text.split()[2] for text in lines if "EnqueueKernelLaunch" in text]
    assert (edges.count("BEGIN"), edges.count("END")) == (900, 900)


@pytest.mark.parametrize("sources", ["auto", "auto,sycl-adapter"])
def test_subscriber_of_sycl_pi_hears_each_call_once(kp, dpcpp, sources):
    expected = reference(kp, dpcpp)
    flags = ["--sources", sources, "--subscriber", kp.built("lib/libpi_subscriber.so")]
    trace = kp.record(work(dpcpp), "kernels", flags=flags, env=ON_CPU)
    first, *calls, last = (t.split()[1:] for t in trace.stdout.splitlines() if "heard" in t)
    assert (first, last) == (["init"], ["finish"])
    assert [(name, edge) for edge, name, _ in calls] == bracketed(expected)
    instances = [instance for _, _, instance in calls]
    assert instances[::2] == instances[1::2] and len(set(instances)) == len(expected)
    recorded = sum(row["count"] for row in trace.rows("api") if row["source"] == "sycl-adapter")
    assert recorded == (len(expected) if "sycl" in sources else 0)


def test_sycl_mode_shows_submissions_with_what_the_runtime_knows(kp, dpcpp):
    calls = trace_calls(kp, "--sycl", work(dpcpp, ["-O0"]), "ticks", 2)
    assert {call["source"] for call in calls} == {"sycl"}
    assert [call["name"] for call in calls][:3] == ["submit", "submit", "queue.wait"]
    assert calls[2]["args"] == {}
    arguments = calls[0]["args"]
    assert (arguments["file"].rpartition("/")[2], arguments["line"]) == ("work.cpp", line("tick"))

    calls = trace_calls(kp, "--sycl", work(dpcpp), "ticks")
    assert calls[0]["args"] == {"name": "tick"}


def test_errors_show_the_adapters_result_and_the_line(kp, dpcpp):
    text = trace_text(kp, "--errors", "--only=EnqueueKernelLaunch", work(dpcpp), "failure")
    assert text.count("EnqueueKernelLaunch(") == 1
    assert ("UR_RESULT_ERROR_INVALID_WORK" if dpcpp.year >= 2025 else "error -5") in text
    assert f"work.cpp:{line('refused')}" in text


@pytest.mark.parametrize(
    "name, value", [("XPTI_TRACE_ENABLE", "0"), ("XPTI_FRAMEWORK_DISPATCHER", "/missing/xpti.so")]
)
def test_a_variable_that_hides_the_calls_is_named(kp, name, value):
    assert f"{name}={value}" in kp.run("trace", "--ur.call", "true", env={name: value}).stderr
    assert name not in kp.run("trace", "--opencl", "true", env={name: value}).stderr


def test_ur_arguments_are_decoded(kp):
    program = work(toolchain(2025))
    if not has_ur_table(kp):
        pytest.skip("kernpath was configured before DPC++ 2025 was installed")
    calls = trace_calls(kp, "--ur.call", program, "kernels")
    assert [call["name"] for call in calls if "text" in call["args"]] == []
    (allocation,) = named(calls, "urUSMDeviceAlloc")
    assert (allocation["args"]["size"], allocation["result"]) == (4 * 10007, "UR_RESULT_SUCCESS")
    assert named(calls, "urUSMFree")[0]["args"]["pMem"] == allocation["args"]["ppMem"]
    launch = named(calls, "urEnqueueKernelLaunch")[0]["args"]
    assert (launch["workDim"], launch["pGlobalWorkSize"]) == (1, [256])
    assert named(calls, "urKernelCreate")[0]["args"]["pKernelName"] == "_ZTS4vadd"
    choice = named(calls, "urDeviceSelectBinary")[0]["args"]
    assert [binary["pDeviceTargetSpec"] for binary in choice["pBinaries"]] == ["spir64"]
    queries = (call["args"] for call in named(calls, "urDeviceGetInfo"))
    assert "UR_DEVICE_TYPE_CPU" in [
        query["pPropValue"] for query in queries if query["propName"] == "UR_DEVICE_INFO_TYPE"
    ]


@pytest.mark.parametrize(
    "minor, name",
    [(13, "urUSMFree"), (12, "urQueueFinish"), (12, "urKernelSetArgMemObj"), (12, "urBrandNew")],
    ids=["other version", "more parameters", "fewer parameters", "new function"],
)
def test_loader_prints_the_arguments_that_the_table_does_not_fit(kp, minor, name):
    loader = toolchain(2025).root / "lib/libur_loader.so.0"
    kp.env["ASAN_OPTIONS"] += ":alloc_dealloc_mismatch=0"
    (call,) = trace_calls(kp, kp.built("bin/sycl_runtime_double"), "ur", minor, name, loader)
    assert (call["name"], call["result"]) == (name, "UR_RESULT_ERROR_INVALID_VALUE")
    assert call["args"] == {"text": ".hContext = 0x1234, .pMem = 0x5678"}


def test_ur_arrays_end_where_the_call_stopped_writing(kp):
    loader = toolchain(2025).root / "lib/libur_loader.so.0"
    if not has_ur_table(kp):
        pytest.skip("kernpath was configured before DPC++ 2025 was installed")
    kp.env["ASAN_OPTIONS"] += ":alloc_dealloc_mismatch=0"
    calls = trace_calls(kp, kp.built("bin/sycl_runtime_double"), "devices", loader)
    queried, counted, uncounted = (call["args"] for call in calls)
    assert queried["pPropValue"] == counted["phDevices"] == ["0xa"]
    assert uncounted["phDevices"] == ["0xa", "0xb", "0xc"]


def test_ur_arguments_are_not_guessed_without_a_loader(kp):
    command = kp.built("bin/sycl_runtime_double"), "ur", 12, "urUSMFree"
    (call,) = trace_calls(kp, *command)
    assert (call["name"], call["result"]) == ("urUSMFree", "error 4")
    assert not call["args"]
    assert "ur-arguments" in kp.record(*command, flags=["--sources=sycl", "--api=args"]).warnings()


def test_program_under_address_sanitizer_is_not_aborted_by_the_loaders_printing(kp):
    loader = toolchain(2025).root / "lib/libur_loader.so.0"
    asan = kp.execute("cc", "-print-file-name=libasan.so").stdout.strip()
    double = "env", f"LD_PRELOAD={asan}", kp.built("bin/sycl_runtime_double")
    flags = ["--sources=sycl", "--api=args"]
    trace = kp.record(*double, "ur", 12, "urUSMFree", loader, flags=flags)
    assert "alloc_dealloc_mismatch=0" in trace.warnings()["ur-arguments"]
    assert trace.by("name", "api")["urUSMFree"]["errors"] == 1
