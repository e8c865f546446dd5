"""What a tree has beside its binaries: pages, completions, licences, pkg-config and CMake files."""

import os
import pty
import re
import shlex
import subprocess
import sys

import pytest

from harness import TIMEOUT_S, require_programs
from region_scripts import by_region
from test_capture import USES_ALL
from test_cli import commands

pytestmark = pytest.mark.packaging

# What is typed before Tab, and the arguments that the command then gets.
COMPLETIONS = {
    "rec": "record",
    "--ver": "--version",
    "help doc": "help doctor",
    "report roo": "report roofline",
    "report my": "report 'my run.kpath'",
    "report tree my": "report tree 'my run.kpath'",
    "report tree roo": "report tree roo",
    "report --top 5 --full roo": "report --top 5 --full roofline",
    "report --format j": "report --format json",
    "report --format=j": "report --format=json",
    "report --format=csv roo": "report --format=csv roofline",
    "report --region my": "report --region my",
    "report tree note": "report tree note",
    "export --format timem": "export --format timemory",
    "export -o note": "export -o notes.json",
    "import note": "import notes.json",
    "ctl sn": "ctl snapshot",
    "list dev": "list devices",
    "doctor --check l": "doctor --check level-zero",
    "record -o my": "record -o 'my run.kpath'",
    "record sha512s": "record sha512sum",
    "record --capture=region:a --tor": "record --capture=region:a --torch",
    "record --pc-sampling sha512s": "record --pc-sampling sha512sum",
    "record -q -o x -- sha512s": "record -q -o x -- sha512sum",
    "record -- cat note": "record -- cat notes.json",
    "record cat --tor": "record cat --tor",
}
# How each shell starts, and finds the completions under $PREFIX.
SHELLS = {
    "bash": ("bash --norc", 'source "$PREFIX/share/bash-completion/completions/kernpath"'),
    "bash-completion": ("bash --norc", "source /usr/share/bash-completion/bash_completion"),
    "zsh": ("zsh -f", 'fpath+="$PREFIX/share/zsh/site-functions"; autoload compinit; compinit -uD'),
    "fish": ("fish", "set -g fish_autosuggestion_enabled 0"),
}
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(kernpath 0.1 REQUIRED)
add_executable(program program.c)
target_link_libraries(program PRIVATE kernpath::kernpath)
enable_testing()
add_test(NAME profile
  COMMAND kernpath::program record -o ../made.kpath $<TARGET_FILE:program>)
"""


def assert_regions_of_uses_all(trace):
    trace.assert_complete()
    assert set(by_region(trace)) == {"outer", "outer/inner"}


def pkg_config(kp, prefix):
    require_programs("pkg-config")
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    return shlex.split(kp.execute("pkg-config", "--cflags", "--libs", "kernpath", env=env).stdout)


@pytest.fixture
def prefix(kp):
    """The tree, moved after it was installed."""
    kp.execute("cmake", "--install", kp.build, "--prefix", kp.folder / "first")
    return (kp.folder / "first").rename(kp.folder / "new place")


def flags_of(kp, command):
    return re.findall(r"^  (?:-\w,|   ) (--[\w.-]+)", kp.run("help", command).stdout, re.M)


def test_each_command_has_a_page_with_its_help(kp, prefix):
    require_programs("man")

    def page(name):
        env = {"PATH": f"{prefix}/bin:{os.defpath}", "MANPATH": "", "LC_ALL": "C.UTF-8"}
        env["MANWIDTH"] = 200
        result = kp.execute("man", "--warnings=w", name, env=env)
        assert result.stderr == ""
        return " ".join(result.stdout.split())

    overview = page("kernpath")
    assert "128 + N" in overview
    for command in commands(kp):
        assert f"kernpath-{command}(1)" in overview
        text, help_text = page(f"kernpath-{command}"), kp.run("help", command).stdout
        for line in help_text.replace("`", "").splitlines()[1:]:
            assert " ".join(line.split()).rstrip(":").lower() in text.lower()
    assert "KERNPATH_RUN_ID" in page("kernpath-record")


def type_into(kp, shell, keys, env):
    """Runs an interactive shell on a terminal, to its end."""
    terminal, device = pty.openpty()
    command = ["timeout", "--foreground", "-sKILL", str(TIMEOUT_S), *shell.split()]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    screen = b""
    with subprocess.Popen(["setsid", "-c", *command], cwd=kp.folder, env=kp.env | env, **streams):
        os.close(device)
        os.write(terminal, f"{keys}exit\n".encode())
        try:
            while output := os.read(terminal, 4096):
                screen += output
        except OSError:
            os.close(terminal)
    return screen.decode(errors="replace")


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(kp, prefix, name):
    shell, setup = SHELLS[name]
    require_programs(shell.split()[0])
    if name == "bash-completion" and not os.path.exists(setup.split()[1]):
        pytest.skip("no bash-completion")
    cases = COMPLETIONS | {f"{command} --hel": f"{command} --help" for command in commands(kp)}
    for folder in ("my run.kpath", ".bin", ".home/fish/generated_completions"):
        (kp.folder / folder).mkdir(parents=True)
    (kp.folder / "notes.json").touch()
    stand_in = kp.folder / ".bin/kernpath"
    stand_in.write_text("#!/bin/sh\n{ printf '%s|' \"$@\"; echo; } >>.arguments\n")
    stand_in.chmod(0o755)
    env = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(kp.folder / ".home"))
    env |= {"PREFIX": str(prefix), "XDG_DATA_DIRS": f"{prefix}/share", "TERM": "vt100"}
    env["PATH"] = f"{stand_in.parent}:/usr/bin:/bin"

    keys = "".join(f"kernpath {typed}\t\n" for typed in cases)
    screen = type_into(kp, shell, f"{setup}\n{keys}", env)
    lines = (kp.folder / ".arguments").read_text().splitlines()
    found = [shlex.join(word.rstrip("/") for word in line.split("|")[:-1]) for line in lines]
    assert dict(zip(cases, found)) == cases, screen[-2000:]


def test_fish_offers_every_option(kp, prefix):
    require_programs("fish")
    script = 'source $argv[1]; for command in $argv[2..]; complete -C "kernpath $command --"; end'
    completions = prefix / "share/fish/vendor_completions.d/kernpath.fish"
    offered = kp.execute("fish", "--no-config", "-c", script, completions, *commands(kp)).stdout
    expected = [flag for command in commands(kp) for flag in flags_of(kp, command)]
    assert sorted(line.split("\t")[0] for line in offered.splitlines()) == sorted(expected)


def test_pkg_config_compiles_a_program(kp, prefix):
    kp.execute("cc", "-xc", "-", "-o", "program", *pkg_config(kp, prefix), input=USES_ALL)
    assert_regions_of_uses_all(kp.record("./program"))


def test_cmake_compiles_and_records_a_program(kp, prefix):
    (kp.folder / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    (kp.folder / "program.c").write_text(USES_ALL)
    kp.execute("cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    kp.execute("cmake", "--build", "out")
    kp.execute("ctest", "--test-dir", "out")
    assert_regions_of_uses_all(kp.open(kp.folder / "made.kpath"))


def test_the_python_package_finds_the_program_of_its_tree(kp, prefix):
    trace = kp.record(kp.built("bin/opencl_launch"), 7)
    code = f"import kernpath; print(kernpath.open('{trace.path}').report()[0]['kernels'])"
    env = {"PYTHONPATH": prefix / "lib/python3/dist-packages", "PATH": ""}
    assert kp.execute(sys.executable, "-c", code, env=env).stdout == "7\n"


def test_each_linked_library_has_its_licence(kp, prefix):
    require_programs("dpkg-query")
    link = kp.execute("ninja", "-C", kp.build, "-t", "query", "bin/kernpath").stdout
    archives = set(re.findall(r"/usr/\S*/(lib\w+\.a)", link))
    folder = prefix / "share/doc/kernpath/licenses"
    listed = dict(re.findall(r"^(lib\w+\.a) .*, see (.*)", (folder / "README").read_text(), re.M))
    assert "libdw.a" in archives and archives <= set(listed)
    assert all((folder / name).stat().st_size > 100 for name in listed.values())
    assert "LESSER GENERAL PUBLIC LICENSE" in (folder / "LGPL-3").read_text()
