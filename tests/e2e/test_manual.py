"""The manual's links lead somewhere, and its commands run.

Each command runs as it is written, on stand-ins for the reader's files: a fixture for each trace,
and a program on the CUDA double for whatever follows `--`.
"""

import gzip
import json
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from harness import ROOT, TIMEOUT_S
from test_counter_names import Machine

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FIXTURES = ROOT / "tests" / "fixtures"
COMMANDS = "record env trace ctl top report view diff export import list doctor".split()
# Upper-case words and brackets stand for what the reader fills in.
SYNOPSIS = re.compile(r"\[|\w\|\w|(?<![\w-])(?:CMD|FILE|TRACE|BASE|VIEW|NAME|REGEX|LIB|F|N)\b")
PROFILE = {"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1,
                            "pid": 0, "tid": 7, "args": {"device": 0, "stream": 7}}]}  # fmt: skip


def code_of(page):
    """The lines of code blocks, and the code in the table that translates from other tools."""
    text = page.read_text()
    yield from re.findall(r"^ {4,}(\S.*)", text, re.M)
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S):
        yield from block.splitlines()
    if page.name == "other-tools.md":
        yield from re.findall(r"`(kernpath \w+ [^`]+)`", text)


def commands_of(page):
    pattern = rf"(?<![\w.-])kernpath ((?:{'|'.join(COMMANDS)})\b.*?)(?=$| [#&|>]|[;)])"
    for line in code_of(page):
        if not SYNOPSIS.search(line.split(" #")[0]):
            yield from (command.strip() for command in re.findall(pattern, line))


def manuals(*names):
    found = {command for page in PAGES for command in commands_of(page)}
    chosen = sorted(command for command in found if command.split()[0] in names)
    assert chosen
    return pytest.mark.parametrize("command", chosen)


def words_of(command):
    """A pattern stands for one file, and a folder elsewhere for this one."""
    return [re.sub(r"^/\w+/", "", word).replace("*", "1") for word in shlex.split(command)]


def provide_traces(kp, words, fixture):
    read = [w for before, w in zip(words, words[1:]) if w.endswith(".kpath") and before != "-o"]
    for name in read or ["newest.kpath"]:
        shutil.copytree(fixture, kp.folder / name)


def fixture_for(command):
    needs = {
        "timemory|stall|lines|instructions": "stalls",
        "roofline|counters": "mlp-roofline",
        "rank": "findings/straggler-slow",
    }
    name = next((name for key, name in needs.items() if re.search(key, command)), "gpt2-metrics")
    return FIXTURES / f"{name}.kpath"


@manuals("report", "diff", "export", "top")
def test_commands_that_read_a_trace(kp, command):
    words = words_of(command)
    provide_traces(kp, words, fixture_for(command))
    result = kp.run(*words)
    output = words[words.index("-o") + 1] if "-o" in words else "-"
    assert result.stdout if output == "-" else (kp.folder / output).exists()


@manuals("view")
def test_commands_that_serve_a_trace(kp, command):
    words = words_of(command)
    provide_traces(kp, words, fixture_for(command))
    options = dict(cwd=kp.folder, env=kp.env | {"BROWSER": "true"}, stdout=subprocess.PIPE)
    with subprocess.Popen([kp.executable, *words], **options) as server:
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
    if "--" not in words:
        assert kp.run(*words).stdout
        return
    result = kp.run(*words[: words.index("--") + 1], double.scenes, "counted", 4, status=None)
    if "is not supported on this GPU (DOUBLE)" in result.stderr:
        pytest.skip("the double has none of that preset's counters")
    assert result.returncode == 0 and result.stdout.endswith("done\n")
    assert words[0] == "trace" or list(kp.folder.glob("*.kpath"))


@manuals("ctl")
def test_commands_that_steer(double, command):
    words = words_of(command)
    double.kp.run("record", "-o", words[2], "--", double.scenes, "counted", 4)
    assert "kernpath: " in double.kp.run(*words).stderr


@manuals("env", "list", "doctor")
def test_commands_that_describe(double, command):
    if "--check" in command:
        pytest.skip("it needs an Intel GPU; test_level_zero_check.py runs it on the double")
    kp = Machine(double.kp).kp if "--chip" in command else double.kp
    assert kp.run(*words_of(command)).stdout


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", page.read_text()):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = [
        (path, anchor)
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links_of(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}
