"""The rules that keep the parts apart: who includes whom, and what the agent shows and needs."""

import re

from harness import ROOT

# Besides itself and base.
MAY_INCLUDE = {
    "base": set(),
    "wire": set(),
    "agent": {"wire"},
    "xptifw": set(),
    "symbols": set(),
    "trace": set(),
    "collector": {"wire", "symbols", "trace"},
    "analysis": {"trace", "symbols"},
    "render": {"analysis", "trace"},
    "export": {"analysis", "render", "trace"},
    "import": {"trace"},
    "cli": {"wire", "symbols", "trace", "collector", "analysis", "render", "export", "import"},
}
C_LIBRARY = re.compile(r"lib(c|dl|pthread|rt)\.so\.\d|ld-linux.*")
SANITIZER = re.compile(r"lib(asan|ubsan)\.so\.\d+")
FORBIDDEN_IN_AGENT = {"exit", "abort", "__assert_fail", "stdout", "printf", "puts", "fork"}


def symbols(kp, which):
    lines = kp.execute("nm", "--dynamic", which, kp.agent).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


def test_includes_follow_the_layout():
    wrong = []
    for path in (ROOT / "src").rglob("*.[ch]"):
        part = path.relative_to(ROOT / "src").parts[0]
        for header in re.findall(r'^\s*#\s*include "(.*\.[ch])"', path.read_text(), re.MULTILINE):
            if header.split("/")[0] not in MAY_INCLUDE[part] | {part, "base"}:
                wrong.append(f"{path.relative_to(ROOT)} includes {header}")
    assert wrong == []


def test_no_analysis_depends_on_the_views():
    analysis = ROOT / "src/analysis"
    users = {path for path in analysis.rglob("*.[ch]") if '"analysis/view.h"' in path.read_text()}
    assert users == {analysis / "view.c", *analysis.glob("views/*.c")}


def test_agent_exports_only_what_is_listed(kp):
    agent = ROOT / "src/agent"
    text = "".join(f.read_text() for f in (agent / "CMakeLists.txt", *agent.glob("*/source.cmake")))
    listed = " ".join(re.findall(r"(?:EXPORTS|set\(exported) ([\w\s]+)", text)).split()
    exported = symbols(kp, "--defined-only")
    assert "InitializeInjectionNvtx2" in exported
    assert exported <= set(listed)


def test_agent_needs_only_the_c_library(kp):
    dynamic = kp.execute("readelf", "--dynamic", kp.agent).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert "libc.so.6" in needed
    assert [n for n in needed if not C_LIBRARY.fullmatch(n) and not SANITIZER.fullmatch(n)] == []
    assert "NODELETE" in dynamic


def test_agent_cannot_end_the_program_or_write_to_its_stdout(kp):
    imported = symbols(kp, "--undefined-only")
    assert "dlopen" in imported
    assert imported & FORBIDDEN_IN_AGENT == set()
