"""What `kernpath trace` prints, for programs with known calls."""

import os
import pty
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from cuda_harness import NO_CUDA, passes
from harness import TIMEOUT_S
from tracing import COUNTED, call_line, counted

LINE = re.compile(r" +\d+\.\d{6} +\d+/\d+ +(?:\d+\.\d{3}(?:us|ms|s)|-)  ( *\w+\(.*)")


def shown(text):
    """The calls' lines as they ended, from the indentation on and with no addresses."""
    lines = [LINE.fullmatch(line)[1] for line in text.splitlines()]
    lines = [line.removesuffix(" <resumed>") for line in lines if not line.endswith("<running>")]
    return [re.sub("0x[0-9a-f]+", "0x", line) for line in lines]


def runtime_calls(cuda):
    return cuda.kp.built(f"bin/cuda_runtime_calls_{'double' if cuda.is_double else 'gpu'}", NO_CUDA)


def test_a_line_has_the_arguments_and_the_result(tracing):
    result = tracing.play("failures", flags=["--only", "Buffer|MemObject"])
    assert result.stdout == "done\n"
    create = (
        "clCreateBuffer(context=0x, flags=CL_MEM_READ_ONLY, size={}, host_ptr=NULL, "
        "errcode_ret=NULL) = {}"
    )
    assert shown(result.stderr) == [
        create.format(4096, "0x (CL_SUCCESS)"),
        "clReleaseMemObject(memobj=0x) = CL_SUCCESS",
        *[create.format(0, "NULL (CL_INVALID_BUFFER_SIZE)")] * 4,
    ]


def test_json_has_the_promised_keys(tracing):
    (call,) = tracing.calls(tracing.program, "many", 1, flags=["--only", COUNTED])
    assert (call["source"], call["name"], call["result"]) == ("opencl", COUNTED, "CL_SUCCESS")
    assert call["pid"] == call["tid"] > 1
    assert 0 < call["start_ns"] <= call["end_ns"] < TIMEOUT_S * 10**9
    assert call["args"]["param_name"] == "CL_PLATFORM_NAME"


def test_each_call_of_several_threads_and_processes_comes_once_and_in_order(tracing):
    script = '"$0" threads 1500 & "$0" threads 1500 && wait'
    calls = tracing.calls("sh", "-c", script, tracing.program, flags=["--only", COUNTED])
    threads = defaultdict(list)
    for call in calls:
        threads[call["pid"], call["tid"]].append(call)
    assert len({pid for pid, _ in threads}) == 2
    assert len(threads) == 8
    for own in threads.values():
        assert counted(own) == list(range(1500))


def test_errors_come_with_their_call_paths(tracing):
    calls = tracing.calls(tracing.program, "failures", flags=["--errors"])
    assert [(call["name"], call["result"]) for call in calls] == [
        *[("clCreateBuffer", "CL_INVALID_BUFFER_SIZE")] * 4,
        (COUNTED, "CL_INVALID_VALUE"),
    ]
    lines = [[frame["line"] for frame in call["stack"]] for call in calls]
    assert lines[0][-2:] == [call_line("thrice"), call_line("create")]
    assert lines[3][-2:] == [call_line("once"), call_line("create")]
    assert lines[4][-1] == call_line("query")

    text = tracing.play("failures", flags=["--errors"]).stderr
    assert [line.strip() for line in text.splitlines()[1:3]] == [
        f"at calls.c:{call_line('create')} allocate",
        f"at calls.c:{call_line('thrice')} failures",
    ]


@pytest.mark.parametrize(
    "flags, expected",
    [([], "args none "), (["--errors"], "args  failures"), (["--print-format=verbose"], "args  ")],
)
def test_only_stacks_that_will_be_printed_are_captured(tracing, flags, expected):
    script = 'echo "$KERNPATH_API $KERNPATH_STACKS $KERNPATH_STACKS_OF"'
    assert tracing.run("sh", "-c", script, flags=flags).stdout == expected + "\n"


def test_sycl_trace_layouts(tracing):
    def first_block(layout):
        flags = ["--opencl", f"--print-format={layout}", "--only", "CreateBuffer"]
        return re.sub("0x[0-9a-f]+", "0x", tracing.play("failures", flags=flags).stderr)

    body = (
        "clCreateBuffer(\n   context: 0x\n   flags: CL_MEM_READ_ONLY\n   size: 4096\n"
        "   host_ptr: NULL\n   errcode_ret: NULL\n) ---> CL_SUCCESS\n\n"
    )
    assert first_block("compact").startswith("[CL] " + body)
    assert first_block("classic").startswith("---> " + body)
    header = rf"\[CL:TID \d+:.*/calls\.c:{call_line('create')}\]\n"
    assert re.match(header + re.escape(body), first_block("verbose"))


def test_hostile_text_stays_text(tracing):
    only = ["--only", "CreateKernel"]
    (call,) = tracing.calls(tracing.program, "hostile", flags=only)
    assert call["args"]["kernel_name"] == '"quote\\ \x1b[31m\nSYCL_PI: =a,b;\ufffd\u2028'
    for flags, lines in ([], 1), (["--print-format=compact"], 6):
        text = tracing.play("hostile", flags=only + flags).stderr
        assert text.count("\n") == lines
        assert text.isascii() and "\x1b" not in text


@pytest.mark.parametrize("no_color, has_color", [("", True), ("1", False)])
def test_a_terminal_gets_colour(tracing, no_color, has_color):
    ours, theirs = pty.openpty()
    command = [tracing.kp.executable, "trace", "--only", COUNTED, tracing.program, "many", "1"]
    env = tracing.kp.env | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=theirs, timeout=TIMEOUT_S)
    text = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert COUNTED in text
    assert (f"\x1b[1m{COUNTED}\x1b[0m" in text) == ("\x1b" in text) == has_color


def test_a_layer_that_was_not_asked_for_is_left_out(tracing, double):
    result = tracing.play("many", 1, flags=["--cuda"])
    assert result.stderr.startswith("kernpath: warning: no call of cuda was seen")
    assert result.stderr.count("\n") == 1


def test_the_driver_calls_of_the_cuda_runtime_are_nested(tracing, cuda):
    calls = tracing.calls(runtime_calls(cuda))
    allocations = [c for c in calls if c["name"] == "cudaMalloc"]
    assert [(c["args"]["size"], c["result"], c["depth"]) for c in allocations] == [
        (1000, "cudaSuccess", 0),
        (1 << 44, "cudaErrorMemoryAllocation", 0),
    ]
    upload = next(c for c in calls if c["name"] == "cudaMemcpy")
    assert upload["args"]["dst"] == allocations[0]["args"]["devPtr"]
    assert upload["args"]["kind"] == "cudaMemcpyHostToDevice"
    inner = next(c for c in calls if c["name"].startswith("cuMemcpyHtoD"))
    assert inner["depth"] == 1
    assert upload["start_ns"] < inner["start_ns"] <= inner["end_ns"] <= upload["end_ns"]


def test_nested_calls_are_indented_under_what_is_shown(tracing, double):
    def names(*flags):
        lines = shown(tracing.run(runtime_calls(double), flags=flags).stderr)
        return [re.match(" *[a-zA-Z]+", line)[0] for line in lines]

    assert names("--only", "cudaFree|cuMemFree") == ["cudaFree", "  cuMemFree"]
    assert names("--only", "cuMemFree") == ["cuMemFree"]
    flags = ["--cuda", "--print-format=compact", "--only", "cudaFree|cuMemFree"]
    assert re.fullmatch(
        r"\[CU\] cudaFree\(\n   devPtr: (0x\w+)\n\) ---> cudaSuccess\n\n"
        r"\*  \[CU\] cuMemFree\w*\(\n\*     dptr: \1\n\*  \) ---> CUDA_SUCCESS\n\*  \n",
        tracing.run(runtime_calls(double), flags=flags).stderr,
    )


def test_a_cuda_failure_has_its_call_path(tracing, cuda):
    flags = ["--errors", "--only", "^cuda"]
    (call,) = tracing.calls(runtime_calls(cuda), flags=flags)
    assert (call["name"], call["result"]) == ("cudaMalloc", "cudaErrorMemoryAllocation")
    assert passes(call["stack"], "runtime_calls.c", "too large")


@pytest.mark.gpu
def test_pytorch(tracing):
    if tracing.kp.execute(sys.executable, "-c", "import torch", status=None).returncode:
        pytest.skip("torch is not installed")
    script = tracing.kp.folder / "script.py"
    script.write_text(
        "import torch\n"
        "x = torch.ones(1000, device='cuda')\n"
        "for _ in range(7): x = torch.sin(x)\n"
        "try: torch.empty(1 << 42, dtype=torch.uint8, device='cuda')\n"
        "except torch.OutOfMemoryError: print(len(x.cpu()))\n"
    )
    calls = tracing.calls(sys.executable, script)
    launches = [c for c in calls if c["name"].startswith("cuLaunchKernel")]
    assert sum("sin_kernel" in str(c["args"]) for c in launches) == 7
    copies = [c["args"] for c in calls if c["name"] == "cudaMemcpyAsync"]
    assert (4000, "cudaMemcpyDeviceToHost") in [(args["count"], args["kind"]) for args in copies]

    failures = tracing.calls(sys.executable, script, flags=["--errors", "--only", "^cudaMalloc$"])
    assert {(c["args"]["size"], c["result"]) for c in failures} == {
        (1 << 42, "cudaErrorMemoryAllocation")
    }
    assert (str(script), 4) in [(frame["file"], frame["line"]) for frame in failures[0]["stack"]]


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--only", "a("], "--only takes a regular expression, and 'a(' is none"),
        (["--verify"], "does not have sycl-trace's --verify"),
        (["--format=json", "--print-format=compact"], "both choose the layout"),
        (["--print-format=wide"], "takes compact|verbose|classic"),
        (["--ring-size=0"], "a size above 0"),
        (["--paused", "--delay=1s"], "takes no --delay"),
        (["--duration=0"], "--duration takes a time above 0"),
        (["--pc-sampling"], "unknown option --pc-sampling"),
        (["-e", "roofline"], "unknown option -e"),
        (["--api=work"], "unknown option --api"),
        (["-o", "missing/calls"], "cannot write to missing/calls"),
        (["-o", "-"], "give /dev/stdout"),
        (["-o", "%q{NOT_SET}"], "NOT_SET, which is not set"),
        (["--subscriber", "./missing.so"], "missing.so"),
    ],
)
def test_bad_input_is_refused_before_the_start(tracing, flags, message):
    result = tracing.run("echo", "started", flags=flags, status=125)
    assert result.stdout == ""
    assert message in result.stderr


def test_it_ends_as_the_program_did(tracing):
    output = tracing.kp.folder / "earlier"
    output.write_text("kept")
    tracing.run("no-such-program", flags=["-o", output], status=127)
    assert output.read_text() == "kept"
    tracing.run("sh", "-c", "exit 7", status=7)
    assert "killed by SIGUSR1" in tracing.run("sh", "-c", "kill -USR1 $$", status=138).stderr
    assert "no call of" in tracing.run("true").stderr
    tracing.run("true", flags=["--strict"], status=125)
    assert "set TMPDIR" in tracing.run("true", env={"TMPDIR": "missing"}, status=125).stderr
