"""Lints, builds and tests the project: what `make lint`, `make test` and `make fuzz` run.

A failure does not stop the stages that can still run, and the last line counts them all.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import conda_forge
import toolchains
import web_tools

ROOT = Path(__file__).resolve().parents[1]
SOURCE_FOLDERS = ("src", "include", "tests", "tools", "bench", "examples", "python")
JOBS = len(os.sched_getaffinity(0))
MOST_TEST_WORKERS = 8

Command = Sequence[str | Path]


@dataclass
class Tally:
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    skipped: int = 0

    def add(self, name: str, succeeded: bool) -> None:
        if succeeded:
            self.passed += 1
        else:
            self.failures.append(name)

    def add_suite(self, name: str, command: Command, results: Path) -> None:
        """Runs a test runner that writes JUnit XML to `results`."""
        results.unlink(missing_ok=True)
        succeeded = run(name, command)
        cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
        failures_before = len(self.failures)
        for case in cases:
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                self.failures.append(f"{name}: {case.get('name')}")
            elif "skipped" in outcomes:
                self.skipped += 1
            else:
                self.passed += 1
        if not (succeeded and cases) and len(self.failures) == failures_before:
            self.failures.append(name)


def announce(name: str) -> None:
    print(f"\n== {name}", flush=True)


def run(name: str, command: Command) -> bool:
    announce(name)
    return subprocess.run(command, cwd=ROOT).returncode == 0


def run_quietly(command: Command) -> bool:
    """Shows the output only of a command that fails."""
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode:
        print(result.stdout.decode(errors="replace"), flush=True)
    return result.returncode == 0


def sources(*suffixes: str) -> list[Path]:
    found = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path.relative_to(ROOT) for path in found if path.suffix in suffixes)


def install_environments(tally: Tally) -> None:
    """Before the build, which takes a header from them, and outside any test's time limit."""
    compilers = [toolchain.environment for toolchain in toolchains.TOOLCHAINS]
    for environment in [*compilers, *conda_forge.FOR_TESTS]:
        announce(environment.title)
        try:
            environment.install()
        except conda_forge.Unavailable as reason:
            print(f"{reason}, so its tests will be skipped", flush=True)
        except subprocess.CalledProcessError:
            tally.add(f"install {environment.title}", False)


def build(tree: Path, flags: list[str], target: str = "all") -> bool:
    announce(f"build {tree}")
    options = ["-DKERNPATH_TESTS=ON", "-DKERNPATH_WERROR=ON", *flags]
    configured = run_quietly(["cmake", "-S", ROOT, "-B", tree, "-G", "Ninja", *options])
    return configured and run_quietly(["cmake", "--build", tree, "--target", target])


def tidy(tree: Path) -> bool:
    """Files that this configuration does not compile have no flags to be read with."""
    compiled = {Path(e["file"]) for e in json.loads((tree / "compile_commands.json").read_text())}
    files = [path for path in sources(".c") if ROOT / path in compiled]
    announce(f"clang-tidy: {len(files)} of {len(sources('.c'))} files are in this configuration")
    commands: list[Command] = [["clang-tidy", "--quiet", "-p", tree, path] for path in files]
    with ThreadPoolExecutor(JOBS) as pool:
        return bool(files) and all(list(pool.map(run_quietly, commands)))


def lint(tree: Path, tally: Tally) -> None:
    typed = [path for path in sources(".py") if path.parts[0] != "tests"]
    checks: dict[str, Command] = {
        "clang-format": ["clang-format", "--dry-run", "-Werror"]
        + [str(path) for path in sources(".c", ".h", ".cpp", ".cu")],
        "flake8": [sys.executable, "-m", "flake8", *sources(".py")],
        "mypy": [sys.executable, "-m", "mypy", "--strict", *typed],
    }
    for name in ("prettier", "eslint", "tsc"):
        checks[name] = ["npm", "run", "--silent", "--prefix", web_tools.WEB, name]
    for name, command in checks.items():
        tally.add(name, run(name, command))
    tally.add("clang-tidy", tidy(tree))


def test(stage: str, tree: Path, tally: Tally) -> None:
    results = tree / "results.xml"
    ctest: Command = ["ctest", "--test-dir", tree, f"-j{JOBS}", "--timeout", "600"]
    tally.add_suite(
        f"unit tests, {stage}", [*ctest, "--output-on-failure", "--output-junit", results], results
    )

    prefix = tree / "installed"
    shutil.rmtree(prefix, ignore_errors=True)
    if not run_quietly(["cmake", "--install", tree, "--prefix", prefix]):
        tally.add(f"install, {stage}", False)
        return
    pytest = [sys.executable, "-m", "pytest", "-q", "-ra", "tests/e2e", f"--junitxml={results}"]
    pytest += [f"--prefix={prefix}", f"--build={tree}"]
    workers = f"-n{min(JOBS, MOST_TEST_WORKERS)}"
    chosen = "not gpu" if stage == "plain" else "not gpu and not packaging"
    tally.add_suite(f"end-to-end tests, {stage}", [*pytest, workers, "-m", chosen], results)
    # One at a time: kernels' durations and the GPU's counters do not survive company.
    tally.add_suite(f"GPU tests, {stage}", [*pytest, "-m", "gpu"], results)


def fuzz(tree: Path, flags: list[str], tally: Tally) -> None:
    """A short seeded run, unless FUZZ_SECONDS is set."""
    options = ["-DCMAKE_C_COMPILER=clang", "-DKERNPATH_TESTS=OFF", "-DKERNPATH_FUZZ=ON"]
    if not build(tree, [*flags, *options], "fuzzers"):
        tally.add(f"build {tree}", False)
        return
    results = tree / "results.xml"
    ctest: Command = ["ctest", "--test-dir", tree, f"-j{JOBS}", "--output-on-failure"]
    tally.add_suite("fuzzing", [*ctest, "--output-junit", results], results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="+", choices=("lint", "plain", "sanitized", "fuzz"))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--cmake-flags", type=shlex.split, default=[])
    arguments = parser.parse_args()

    tally = Tally()
    if set(arguments.stages) != {"fuzz"}:
        announce("npm packages")
        tally.add("install npm packages", web_tools.install())
    if {"plain", "sanitized"} & set(arguments.stages):
        install_environments(tally)
    for stage in arguments.stages:
        tree, flags = arguments.build.resolve(), arguments.cmake_flags
        if stage == "fuzz":
            fuzz(tree / "fuzzing", flags, tally)
            continue
        if stage == "sanitized":
            tree, flags = tree / "sanitized", [*flags, "-DKERNPATH_SANITIZE=ON"]
        if not build(tree, flags):
            tally.add(f"build {tree}", False)
            break
        if stage == "lint":
            lint(tree, tally)
        else:
            test(stage, tree, tally)

    announce("result")
    for failure in tally.failures:
        print(f"FAILED {failure}")
    print(f"{tally.passed} passed, {len(tally.failures)} failed, {tally.skipped} skipped")
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
