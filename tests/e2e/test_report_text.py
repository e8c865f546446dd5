"""What people read."""

import os
import pty
import re
import subprocess
import termios
import unicodedata

import pytest

import scripted as s
from scripted import MS, US, Process, native, operator, python, write
from scripted_gpt2 import gpt2

VIEWS = "summary", "kernels", "api", "calls", "errors", "copies", "graphs", "tree", "regions"
VIEWS += ("layers",)
PACKAGES = "/venv/lib/python3.12/site-packages"
UTF8 = {"LC_ALL": "C.UTF-8", "COLUMNS": 100}


def text(trace, *arguments, **env):
    return trace.kp.run("report", *arguments, trace.path, env=UTF8 | env).stdout


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


def chain(kp, *path):
    """What the tree shows of one path."""
    p = Process()
    p.kernel("k", 0, 1000, path)
    return text(write(kp, p), "tree", COLUMNS=500).splitlines()[3].split("  1  ")[1].split(" › ")


@pytest.fixture
def training(kp):
    return write(kp, gpt2(2))


def test_a_tree_to_the_letter(kp):
    p = Process()
    step = python("step", "/work/train.py", 9)
    module = python("_call_impl", f"{PACKAGES}/torch/nn/modules/module.py", 1786)
    forward = [step, module, python("forward", "/work/model.py", 3), operator("aten::linear")]
    backward = s.inferred([step, python("learn", "/work/train.py", 5)]) + [operator("MmBackward0")]
    p.kernel("gemm", 0, 2 * MS, forward + [operator("aten::addmm")])
    p.kernel("_ZN2at6native4castIfEEvPT_", 2 * MS, 300, forward)
    p.kernel("gemm", 3 * MS, 5 * MS, backward)
    p.kernel("adam", 8 * MS, 1 * MS, [step, s.graph_frame(1), python("warm", "/work/train.py", 2)])
    trace = write(kp, p)

    assert text(trace, "tree").splitlines()[:9] == [
        "complete: 4 launches, 4 kernels, 0 dropped, 1 process",
        "",
        " share         GPU time  count  call path",
        "  100% ████████ 8.00 ms      4  train.py:9 step",
        " 62.5% █████    5.00 ms      1  ├ train.py:5 learn ~ › MmBackward0 › gemm",
        " 25.0% ██       2.00 ms      2  ├ model.py:3 forward › aten::linear",
        " 25.0% ██       2.00 ms      1  │ ├ gemm",
        " <0.1%           300 ns      1  │ └ cast<float>",
        " 12.5% █        1.00 ms      1  └ [graph 1] › train.py:2 warm › adam",
    ]
    assert text(trace, "tree", "--bottom-up").splitlines()[3:5] == [
        " 87.5% ███████  7.00 ms      2  gemm",
        " 62.5% █████    5.00 ms      1  ├ MmBackward0 ‹ train.py:5 learn ~ ‹ train.py:9 step",
    ]
    full = text(trace, "tree", "--full")
    for word in ("module.py:1786 _call_impl", "aten::addmm", "at::native::cast<float>(float*)"):
        assert word in full


def test_a_training_step_is_one_screen_of_the_users_lines(training):
    for flags in ((), ("--bottom-up",), ("--regions",)):
        tree = text(training, "tree", *flags)
        assert 35 < len(tree.splitlines()) < 50
        for word in ("train.py:42", "model.py:64", "aten::linear", "AddmmBackward0"):
            assert word in tree
        for word in ("module.py", "libtorch", "aten::_to_copy", "_start", "cudaLaunchKernel"):
            assert word not in tree
    assert "more" not in text(training, "tree", "--top", 0)


def test_the_branches_of_a_tree_add_up(training):
    lines = text(training, "tree", "--top", 12, "--sort", "count").splitlines()
    counts = [int(m[1].replace(",", "")) for x in lines if (m := re.search(r"([\d,]+)  [├└]", x))]
    assert sum(counts) == sum(row["count"] for row in training.rows("tree"))
    assert counts[:2] == sorted(counts, reverse=True)[:2]


@pytest.mark.parametrize("columns", [40, 61, 80, 100, 132])
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_every_line_fits(kp, columns, locale):
    wide = Process(pid=2, rank=1, host="node" * 9, command="计算" * 60)
    path = [native("函数" * 40, "/work/" + "文件" * 40, n) for n in range(30)]
    for depth in range(1, 30):
        graph = wide.graph(1, path)
        wide.kernel("核" * 70, depth * MS, 999 * US, path[:depth], ["区域" * 9] * depth, graph=graph)
    trace = write(kp, gpt2(1), wide)
    for arguments in [(view,) for view in VIEWS] + [("tree", "--bottom-up"), ("tree", "--top=0")]:
        report = text(trace, *arguments, COLUMNS=columns, LC_ALL=locale)
        assert max(map(width, report.splitlines())) <= columns, report
        assert locale != "C" or report.isascii()


@pytest.mark.parametrize("columns", [40, 80, 120])
def test_different_kernels_never_look_the_same(training, columns):
    lines = text(training, "kernels", "--top=0", COLUMNS=columns).splitlines()
    titles = next(n for n, line in enumerate(lines) if "share" in line)
    names = {line[lines[titles].index("kernel"):] for line in lines[titles + 1:]}
    assert len(names) == len(training.rows("kernels"))


def test_tables_keep_small_values_and_count_the_rest(kp):
    p = Process()
    for name, duration in (("long", 90 * s.S), ("short", 2345), ("tiny", 7), ("a", 2), ("b", 1)):
        p.kernel(name, 0, duration)
    assert text(write(kp, p), "kernels", "--top", 3).splitlines()[2:] == [
        " share             total  count   median      p99      max  kernel",
        " 99.9% ████████   90.0 s      1   90.0 s   90.0 s   90.0 s  long",
        " <0.1%           2.35 µs      1  2.35 µs  2.35 µs  2.35 µs  short",
        " <0.1%              7 ns      1     7 ns     7 ns     7 ns  tiny",
        "… 2 more kernels (--top 0 shows all)",
    ]


def test_regions_are_nested(kp):
    p = Process()
    for names, duration in ((["a", "x"], 4), (["b", "y"], 5), (["a", "z"], 2)):
        p.kernel("k", 0, duration, regions=names)
    lines = text(write(kp, p), "regions").splitlines()
    assert [x[lines[2].index("region"):] for x in lines[3:8]] == ["a", "  x", "  z", "b", "  y"]


def test_the_summary_is_bounded_and_names_the_top_line(kp):
    others = [Process(pid=n, start=1) for n in range(1, 12)]
    summary = text(write(kp, gpt2(1), *others))
    assert "… 4 more processes" in summary
    assert re.search(r"issued at\n.*train\.py:42 train_step\n", summary)


def test_cuda_launch_stubs_are_folded(kp):
    runtime = "/usr/local/cuda/bin/../targets/x86_64-linux/include/cuda_runtime.h"
    assert chain(
        kp,
        native("_start"),
        native("__libc_start_main", "../csu/libc-start.c", 360, "/usr/lib/libc.so.6"),
        native("main", "/work/cuda-app/include/main.cu", 30),
        native("std::invoke<F>", "/usr/include/c++/12/functional", 110),
        native("heat::diffuse<float>", "/work/main.cu", 5),
        native("heat::__wrapper__device_stub_diffuse<float>", "/tmp/t.cudafe1.stub.c", 14),
        native("cudaLaunchKernel<char>", runtime, 216),
        native("cudaLaunchKernel"),
    ) == ["main.cu:30 main", "k"]


@pytest.mark.parametrize("header", ["CL/opencl.hpp", "CL/cl2.hpp", "cl.hpp"])
def test_a_copy_of_opencls_bindings_is_folded(kp, header):
    binding = native("cl::CommandQueue::enqueueNDRangeKernel", f"/work/{header}", 8463)
    assert chain(kp, native("run", "/work/opencl.hpp", 7), binding) == ["opencl.hpp:7 run", "k"]


def test_opencls_bindings_are_folded_without_debug_information(kp):
    path = native("main"), native("cl::CommandQueue::enqueueNDRangeKernel")
    assert chain(kp, *path) == ["solver main", "k"]


def test_code_from_exec_is_folded(kp):
    path = python("step", "/work/train.py", 9), python("launcher", "<string>", 5)
    assert chain(kp, *path) == ["train.py:9 step", "k"]


def test_a_program_given_on_the_command_line_is_not_folded(kp):
    package = python("run", "/venv/lib/python3.12/site-packages/model/run.py", 3)
    path = python("<module>", "<string>", 1), package, python("forward", "<string>", 2)
    assert chain(kp, *path) == ["<string>:1 <module>", "<string>:2 forward", "k"]


def test_a_program_without_debug_information_shows_its_functions(kp):
    path = native("_start"), native("main"), native("solve"), native("cudaLaunchKernel")
    assert chain(kp, *path) == ["solver main", "solver solve", "k"]


def test_a_stripped_program_shows_its_offsets(kp):
    libc = native("__libc_start_main", module="/lib/x86_64-linux-gnu/libc.so.6")
    path = libc, native(None, offset=0x1234), native(None, module="/opt/libcublas.so", offset=1)
    assert chain(kp, *path) == ["solver+0x1234", "k"]


def test_an_installed_program_shows_its_package(kp):
    assert chain(
        kp,
        python("<module>", "/venv/bin/serve", 8),
        python("run", "/usr/lib/python3.12/asyncio/runners.py", 194),
        python("decode", f"{PACKAGES}/serve/engine.py", 40),
        python("call", "/tmp/torchinductor_me/ab/cab.py", 77),
        python("run", f"{PACKAGES}/triton/runtime/jit.py", 623),
    ) == ["serve:8 <module>", "serve/engine.py:40 decode", "k"]


def test_a_path_of_library_code_keeps_its_last_frame(kp):
    path = [native(name, module="/opt/libnccl.so.2") for name in ("proxy", "progress")]
    assert chain(kp, *path) == ["libnccl.so.2 progress", "k"]


def on_terminal(kp, **env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 70))
    env = {k: v for k, v in kp.env.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | env
    with subprocess.Popen([kp.executable, "report", "tree"], cwd=kp.folder, env=env, stdout=theirs):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # How a terminal says that its other side has closed.
            os.close(ours)
    return output.decode()


def test_a_terminal_gives_colour_and_its_width(kp, training):
    coloured, plain = on_terminal(kp, COLUMNS="200"), on_terminal(kp, NO_COLOR="1")
    assert "\033[" in coloured and "\033" not in plain + text(training, "tree")
    assert re.sub("\033\\[[0-9;]*m", "", coloured) == plain
    assert 60 < max(map(width, plain.splitlines())) <= 70
    assert "scripted.kpath" in plain
