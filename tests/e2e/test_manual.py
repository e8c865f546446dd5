"""The manual's commands run, its samples are true, and what it names or links to exists.

Each command runs as it is written, on stand-ins for the reader's files: a fixture for each trace,
and a program on the CUDA double for whatever follows `--`. Other tests run what needs more than
that: launchers, packages, the queries on SQL exports, and the flame graph tools.
"""

import gzip
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from export_readers import ask_perfetto, export
from harness import FIXTURES, ROOT, TIMEOUT_S
from level_zero import LevelZero
from test_counter_names import Machine

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMANDS = "record env trace ctl top report view diff export import list doctor".split()
# Upper-case words and brackets stand for what the reader fills in.
SYNOPSIS = re.compile(r"\[|\w\|\w|(?<![\w-])(?:CMD|FILE|TRACE|BASE|VIEW|NAME|REGEX|LIB|F|N)\b")
PROFILE = {"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1,
                            "pid": 0, "tid": 7, "args": {"device": 0, "stream": 7}}]}  # fmt: skip
# The fixtures whose reports each page shows, after a `$`.
SHOWN = {
    "README.md": ["gpt2-eager"],
    "call-paths.md": ["heat-cuda"],
    "diff.md": ["findings/pageable-copy-fixed", "findings/pageable-copy-slow"],
    "gpu-metrics.md": ["gpt2-metrics"],
    "hangs.md": ["stuck"],
    "idle.md": ["findings/tutorial"],
    "memory.md": ["findings/leak-slow"],
    "ranks.md": ["findings/straggler-slow"],
    "regions.md": ["gpt2-eager"],
    "roofline.md": ["mlp-roofline"],
    "stalls.md": ["stalls"],
    "tutorial.md": ["findings/tutorial"],
}


def text_of(name):
    return (ROOT / "docs" / name).read_text()


def code_of(page):
    """The lines of code blocks, and the commands with an argument in sentences and tables."""
    text = page.read_text()
    yield from re.findall(r"^ {4,}(\S.*)", text, re.M)
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S):
        yield from block.splitlines()
    if page.name != "performance.md":
        yield from re.findall(r"`(kernpath \w+ [^`\n]+)`", text)


def commands_of(page):
    start = rf"(?<![\w.-])kernpath ((?:{'|'.join(COMMANDS)})\b.*?)"
    for line in code_of(page):
        if not SYNOPSIS.search(re.sub(r"'.*?'| #.*", "", line)):
            yield from (found.strip() for found in re.findall(start + r"(?=$| [#&|>]|[;)])", line))


def manuals(*names):
    found = {command for page in PAGES for command in commands_of(page)}
    chosen = sorted(command for command in found if command.split()[0] in names)
    assert chosen
    return pytest.mark.parametrize("command", chosen)


def words_of(command):
    """A pattern stands for one file, and a folder elsewhere for this one."""
    return [re.sub(r"^/\w+/", "", word).replace("*", "1") for word in shlex.split(command)]


def traces_in(words):
    read = [w for before, w in zip(words, words[1:]) if w.endswith(".kpath") and before != "-o"]
    return read or ["newest.kpath"]


def fixture_for(command):
    needs = {
        "timemory|stall|lines|instructions": "stalls",
        "roofline|counters": "mlp-roofline",
        "rank": "findings/straggler-slow",
        "inflight": "stuck",
        "graphs": "heat-cuda",
        "findings": "findings/tutorial",
    }
    name = next((name for key, name in needs.items() if re.search(key, command)), "gpt2-metrics")
    return FIXTURES / f"{name}.kpath"


def provide_traces(kp, command):
    for trace in traces_in(words_of(command)):
        shutil.copytree(fixture_for(command), kp.folder / trace)


@manuals("report", "diff", "export", "top")
def test_commands_that_read_a_trace(kp, command):
    words = words_of(command)
    provide_traces(kp, command)
    result = kp.run(*words)
    output = words[words.index("-o") + 1] if "-o" in words else "-"
    assert result.stdout if output == "-" else (kp.folder / output).exists()


@manuals("view")
def test_commands_that_serve_a_trace(kp, command):
    provide_traces(kp, command)
    options = dict(cwd=kp.folder, env=kp.env | {"BROWSER": "true"}, stdout=subprocess.PIPE)
    with subprocess.Popen([kp.executable, *words_of(command)], **options) as server:
        address = server.stdout.readline()
        server.send_signal(signal.SIGINT)
        server.wait(TIMEOUT_S)
    assert b"http://127.0.0.1:" in address


@manuals("import")
def test_commands_that_import(kp, command):
    words = words_of(command)
    if words[1].endswith(".gz"):
        (kp.folder / words[1]).write_bytes(gzip.compress(json.dumps(PROFILE).encode()))
    else:
        kp.run("export", "--format=timemory", "-o", words[1], FIXTURES / "stalls.kpath")
    kp.run(*words)
    assert kp.open(kp.folder / words[-1]).rows("kernels")


@manuals("record", "trace")
def test_commands_that_run_a_program(double, command):
    kp, words = double.kp, words_of(command)
    if "--subscriber" in words:
        words[words.index("--subscriber") + 1] = kp.build / "examples" / "libcount_calls.so"
    if "-L" in words:
        assert kp.run(*words).stdout
        return
    options = words[: words.index("--")] if "--" in words else words
    result = kp.run(*options, "--", double.scenes, "counted", 4, status=None)
    if "is not supported on this GPU (DOUBLE)" in result.stderr:
        # The double has few counters. The real CUPTI can check the others, but not measure them.
        assert "passes" in Machine(kp).kp.run(*options, "--", "true").stderr
        return
    assert result.returncode == 0 and result.stdout.endswith("done\n"), result.stderr
    assert words[0] == "trace" or list(kp.folder.glob("*.kpath"))


@manuals("ctl")
def test_commands_that_steer(double, command):
    words = words_of(command)
    double.kp.run("record", "-o", *traces_in(words), "--", double.scenes, "counted", 4)
    assert "kernpath: " in double.kp.run(*words).stderr


@manuals("env", "list", "doctor")
def test_commands_that_describe(double, command):
    kp = double.kp
    if "--chip" in command:
        kp = Machine(kp).kp
    if "level-zero" in command:
        kp = LevelZero(kp, is_new=False).kp
    assert kp.run(*words_of(command)).stdout


def samples():
    sample = re.compile(r"^    \$ kernpath (.*)\n((?:    .*\n|\n)*)", re.M)
    for page in PAGES:
        for command, output in sample.findall(page.read_text()):
            yield pytest.param(page.name, command, output, id=f"{page.name}: {command}")


@pytest.mark.parametrize("page, command, sample", list(samples()))
def test_a_sample_is_what_its_command_prints(kp, page, command, sample):
    """It may leave lines out, and wrap them elsewhere."""
    words = words_of(command)
    for trace, fixture in zip(traces_in(words), SHOWN[page], strict=True):
        shutil.copytree(FIXTURES / f"{fixture}.kpath", kp.folder / trace)
    result = kp.run(*words, env={"LC_ALL": "C.UTF-8", "COLUMNS": 100})
    if "[no-nvdisasm]" in result.stderr:
        sample = re.sub(r"(\.cu:\d+)  .*", r"\1", sample)
    rest = " ".join(result.stdout.split())
    for line in filter(None, (" ".join(line.split()) for line in sample.splitlines())):
        assert line in rest, f"{page} shows a line that is not in:\n{result.stdout}"
        rest = rest.partition(line)[2]


def test_the_python_example_prints_kernels(kp):
    pytest.importorskip("pandas")
    blocks = re.findall(r"```python\n(.*?)```", text_of("python.md"), re.S)
    (example,) = (block for block in blocks if "kernpath.open" in block)
    shutil.copytree(FIXTURES / "gpt2-eager.kpath", kp.folder / "train.kpath")
    path = f"{kp.executable.parent}{os.pathsep}{kp.env['PATH']}"
    env = {"PYTHONPATH": ROOT / "python", "PATH": path}
    assert "gemm" in kp.execute(sys.executable, "-B", "-c", example, env=env).stdout


def test_the_query_for_perfetto_sums_kernels_by_line(kp):
    (query,) = re.findall(r"```sql\n(.*?)```", text_of("export.md"), re.S)
    trace = kp.open(FIXTURES / "heat-cuda.kpath")
    (rows,) = ask_perfetto([export(trace, "perfetto")], [query])
    assert "heat.cu:109" in rows[0][0]
    assert sum(ns for _, ns in rows) == sum(row["total_ns"] for row in trace.rows("kernels"))


def test_the_subscriber_example_builds_as_shown(kp):
    (line,) = re.findall(r"^    (cc .*)", text_of("subscribers.md"), re.M)
    shutil.copy(ROOT / "examples" / "subscriber" / "count_calls.c", kp.folder / "my.c")
    line = line.replace("PREFIX/include", str(ROOT / "include")).replace("PREFIX", str(kp.prefix))
    kp.execute(*shlex.split(line))
    assert "my.so" in kp.run("env", "--subscriber", "my.so").stdout


def warning_ids():
    """Those in the first column of the tables."""
    cells = re.findall(r"^\| (\**`.*?) \|", text_of("warnings.md"), re.M)
    return set(re.findall(r"`([\w-]+)`", "".join(cells)))


def test_the_warnings_are_those_of_the_source():
    """Those of `diff` are on its own page."""
    files = [file for file in ROOT.glob("src/**/*.c") if "diff" not in file.parts[-2:]]
    source = "".join(file.read_text() for file in files)
    issued = re.findall(r'(?:SEVERITY_\w+|warnings_add\([^,;]+),\s+"([a-z-]+)",', source)
    assert len(issued) > 50 and set(issued) - warning_ids() == set()
    assert [id for id in warning_ids() if f'"{id}"' not in source] == []


def test_every_json_key_is_in_the_manual(kp):
    named = set(re.findall(r"`(\w+)`", "".join(page.read_text() for page in PAGES)))
    views = kp.run("help", "report").stdout.split("Views:\n")[1].split("\n\n")[0]
    missing = set()
    for view in re.findall(r"^  ([a-z-]+)  ", views, re.M):
        report = kp.open(fixture_for(view)).report(view, "--top=1")
        rows = [value[0] for value in report.values() if isinstance(value, list) and value]
        missing |= {(view, key) for keys in (report, *rows) for key in keys if key not in named}
    assert "summary" in views and missing == set()


def test_options_exist(kp):
    """Those that open a code span are kernpath's, but for a few of pip, torchrun and examples."""
    known = "".join(kp.run("help", *words).stdout for words in [[], *zip(COMMANDS)])
    foreign = "--user --prefix --target --no-build-isolation --rdzv-id --standalone".split()
    foreign += re.findall(r"--[\w-]+", (ROOT / "examples/python/tutorial.py").read_text())
    pages = [page for page in PAGES if page.name not in ("other-tools.md", "performance.md")]
    named = {flag for page in pages for flag in re.findall(r"`(--[\w.-]+)", page.read_text())}
    assert named - set(re.findall(r"--[\w.-]*\w", known)) - set(foreign) == set()


def test_files_and_make_targets_exist():
    text = "".join(page.read_text() for page in PAGES)
    folders = "bench|examples|include|src|tests|tools|web"
    paths = set(re.findall(rf"(?<=[` (])(?:{folders})/[a-z_0-9/.-]*[\w/](?![\w*])", text))
    missing = [p for p in paths if not (ROOT / p).exists() and not (ROOT / "web" / p).exists()]
    assert len(paths) > 30 and missing == []
    targets = set(re.findall(r"(?:`|^    )make ([a-z]+)\b", text, re.M))
    assert targets - set(re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)) == set()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", page.read_text()):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def test_links_lead_somewhere():
    broken = [
        (page.name, path.name, anchor)
        for page in PAGES
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links_of(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}
