"""kernpath's libxptifw.so and <kernpath/subscriber.h>, against oneAPI's own."""

import re
from collections import Counter

import pytest

from dpcpp import ON_CPU, PROGRAMS, toolchain
from subscribers import BEGIN, END, SOURCES, Subscriber, our_dispatcher
from test_layout import C_LIBRARY, SANITIZER


def exports(kp, library):
    return set(re.findall(r" T (\w+)", kp.execute("nm", "--dynamic", library).stdout))


def compile_with(kp, dpcpp, *words):
    kp.execute("g++", "-std=c++17", "-w", "-I", dpcpp.root / "include", *words)


def test_it_needs_only_the_c_library(kp):
    dynamic = kp.execute("readelf", "--dynamic", our_dispatcher(kp)).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert [n for n in needed if not C_LIBRARY.fullmatch(n) and not SANITIZER.fullmatch(n)] == []
    assert "soname: [libxptifw.so]" in dynamic
    assert {name[:4] for name in exports(kp, our_dispatcher(kp))} == {"xpti"}


def test_it_has_every_name_that_the_proxy_wants(kp, dpcpp):
    wanted = exports(kp, dpcpp.root / "lib/libxptifw.so") - {"xptiReset"}
    assert "xptiMakeEvent" in wanted
    assert {name for name in wanted if name.startswith("xpti")} <= exports(kp, our_dispatcher(kp))


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(kp, language, standard):
    header = kp.prefix / "include/kernpath/subscriber.h"
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    assert kp.execute("cc", "-x", language, f"-std={standard}", *strict, header).stderr == ""


def test_the_header_has_the_layout_of_oneapi(kp, dpcpp):
    header = (kp.prefix / "include/kernpath/subscriber.h").read_text()
    (kp.folder / "ours.h").write_text(re.sub(r"\bxpti(?=[A-Z])", "our", header))
    compile_with(kp, dpcpp, "-I.", "-fsyntax-only", SOURCES / "layout.cpp")


def test_cpp_objects_behave_as_in_oneapi(kp):
    dpcpp = toolchain(2025)
    proxy = ["-DXPTI_STATIC_LIBRARY", dpcpp.root / "lib/libxpti.a"]
    compile_with(kp, dpcpp, SOURCES / "tracepoints.cpp", *proxy, "-o", "tracepoints")
    env = {"XPTI_SUBSCRIBERS": Subscriber(kp).path}
    ours, theirs = (
        kp.execute("./tracepoints", env=env | {"XPTI_FRAMEWORK_DISPATCHER": path}).stdout
        for path in (our_dispatcher(kp), dpcpp.root / "lib/libxptifw.so")
    )
    assert "color:blue" in theirs
    assert ours == theirs


def heard_from_sycl(kp, dpcpp, name, dispatcher):
    subscriber = Subscriber(kp, name)
    env = ON_CPU | {"XPTI_SUBSCRIBERS": subscriber.path, "XPTI_FRAMEWORK_DISPATCHER": dispatcher}
    env["UR_ENABLE_LAYERS"] = "UR_LAYER_TRACING"
    output = kp.execute(dpcpp.compile(PROGRAMS / "work.cpp"), env=env).stdout
    assert subscriber.dispatcher() == str(dispatcher)
    return output, subscriber


def digest(subscriber, with_events):
    """All that was heard, less addresses and the polling of events, which differ between runs."""
    heard = Counter()
    for note in subscriber.notes():
        fields = [note.stream, note.type, note.name]
        if with_events:
            fields += [note.parent, note.event, note.metadata if note.stream == "sycl" else []]
        if "EventGetInfo" not in note.name:
            heard[re.sub(r"0x[0-9a-f]+", "", repr(fields))] += 1
    lives = [row for kind in ("init", "finish") for row in subscriber.lines(kind)]
    return heard, [row for row in lives if row[0] != "xpti.framework"]


def test_a_sycl_runtime_notifies_as_on_its_own_dispatcher(kp, dpcpp):
    our_output, ours = heard_from_sycl(kp, dpcpp, "ours.so", our_dispatcher(kp))
    their_output, theirs = heard_from_sycl(kp, dpcpp, "theirs.so", dpcpp.root / "lib/libxptifw.so")
    assert our_output == their_output
    assert any("kernel_name=typeinfo name for vadd" in note.metadata for note in ours.notes("sycl"))
    # The dispatcher of 2024 gives some places another place's event.
    with_events = dpcpp.year > 2024
    assert digest(ours, with_events) == digest(theirs, with_events)


@pytest.mark.parametrize("linked", ["dispatcher", "proxy"])
def test_a_oneapi_subscriber_runs_where_there_is_no_oneapi(kp, double, dpcpp, linked):
    libraries = {
        "dispatcher": ["-L", dpcpp.root / "lib", "-lxptifw"],
        "proxy": ["-DXPTI_STATIC_LIBRARY", dpcpp.root / "lib/libxpti.a"],
    }[linked]
    source = SOURCES / "oneapi_subscriber.cpp"
    compile_with(kp, dpcpp, "-shared", "-fPIC", source, *libraries, "-o", "theirs.so")
    trace = double.play_whole("launches", 3, flags=["--subscriber", "theirs.so"])
    assert trace.stderr.count("heard cuLaunchKernel under CUDA Plugin Layer\n") == 3


def test_a_sycl_program_keeps_its_own_dispatcher(kp, dpcpp):
    subscriber = Subscriber(kp)
    program = dpcpp.compile(PROGRAMS / "work.cpp")
    kp.record(program, "ticks", 3, flags=subscriber.flags, env=ON_CPU).assert_complete()
    assert subscriber.dispatcher().startswith(str(dpcpp.root))
    assert subscriber.calls("kernpath.opencl.call")["clEnqueueNDRangeKernel"] == 3
    subscriber.assert_lived("kernpath.opencl.call")
    assert subscriber.notes("sycl")


def test_a_stream_that_the_runtime_feeds_is_not_fed_twice(kp):
    subscriber = Subscriber(kp)
    program = toolchain(2024).compile(PROGRAMS / "work.cpp")
    kp.record(program, "ticks", 3, flags=[*subscriber.flags, "--sources=auto,sycl"], env=ON_CPU)
    assert [row[0] for row in subscriber.lines("init")].count("sycl.pi") == 1
    assert subscriber.lines("finish").count(["sycl.pi"]) == 1
    launches = (n for n in subscriber.notes("sycl.pi") if n.name == "piEnqueueKernelLaunch")
    assert [note.type for note in launches] == [BEGIN, END] * 3


def test_a_cuda_program_keeps_the_dispatcher_on_its_library_path(kp, double, dpcpp):
    subscriber = Subscriber(kp)
    path = f"{double.libraries}:{dpcpp.root}/lib"
    double.play_whole("launches", 3, flags=subscriber.flags, env={"LD_LIBRARY_PATH": path})
    assert subscriber.dispatcher().startswith(str(dpcpp.root))
    assert subscriber.calls("sycl.experimental.cuda.call")["cuLaunchKernel"] == 3
    subscriber.assert_lived("sycl.experimental.cuda.call")
