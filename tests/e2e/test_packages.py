"""The tarball, the .deb and the wheel of `make dist`, and pip on a git URL."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from behaviours import unshare
from environments import conda_forge, installed
from harness import ROOT, Kernpath, line_of, require_programs
from page_data import served
from test_capture import USES_ALL
from test_installed import assert_regions_of_uses_all, pkg_config

pytestmark = pytest.mark.packaging

BUILD_TIMEOUT_S = 1800
# Runs a command where the only libraries are those of the sysroot $0, and / is this folder.
IN_SYSROOT = """
    set -e
    mkdir -p lib64 proc dev tmp
    mount --bind "$0/lib64" lib64
    mount --rbind /proc proc
    mount --rbind /dev dev
    PATH=$PATH:/usr/sbin exec chroot . "$@"
"""
USES_THE_PACKAGE = """
import sys, kernpath
if sys.argv[1:]:
    print([row["path"] for row in kernpath.open(sys.argv[1]).report("regions")])
else:
    with kernpath.region("from Python"):
        pass
"""


def make_dist(build, output, *variables, env=None):
    """Returns what it printed."""
    require_programs("dpkg-deb")
    pytest.importorskip("hatchling")
    command = ["make", "-s", "dist", f"BUILD={build}", f"PYTHON={sys.executable}", *variables]
    command.append(f"DIST_FLAGS=--output={shlex.quote(str(output))}")
    with conda_forge.locked(build / "portable"):
        result = run_long(command, cwd=ROOT, env=os.environ | {"MAKEFLAGS": ""} | (env or {}))
    return result.stdout


def run_long(command, **options):
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=BUILD_TIMEOUT_S, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def dist(request, tmp_path_factory):
    """Against glibc 2.28 where that can be had, and then with the means to test it there."""
    folder, build = tmp_path_factory.mktemp("dist"), Path(request.config.getoption("build"))
    packager = {"DEBFULLNAME": "", "DEBEMAIL": ""}
    make_dist(build.resolve(), folder, "CMAKE_FLAGS=-DKERNPATH_TESTS=ON", env=packager)
    return folder


@pytest.fixture
def sysroot():
    (found,) = installed(conda_forge.GLIBC_2_28).glob("*/sysroot")
    return found


def only(folder, pattern):
    (found,) = folder.glob(pattern)
    return found


def unpack_tarball(kp, dist):
    kp.execute("tar", "xf", only(dist, "*.tar.gz"))
    return only(kp.folder, "kernpath-*-linux-*").rename(kp.folder / "new place")


def newest_glibc_symbol(kp, prefix):
    files = [*prefix.glob("bin/*"), *prefix.glob("lib/kernpath/*")]
    symbols = kp.execute("readelf", "--dyn-syms", "--wide", *files).stdout
    assert "GLIBC_PRIVATE" not in symbols
    return max(int(minor) for minor in re.findall(r"@GLIBC_2\.(\d+)", symbols))


def assert_records_and_reports(kp, prefix):
    packaged = Kernpath(prefix, kp.build, kp.folder)
    assert f"{prefix}/lib/kernpath/" in packaged.run("env").stdout
    trace = packaged.record(kp.built("bin/opencl_launch"), 5, 3, status=3)
    trace.assert_complete()
    (row,) = (row for row in trace.rows("tree") if row["name"] == "increment")
    line = line_of(ROOT / "tests/programs/opencl/launch.c", "the launch")
    assert row["count"] == 5 and line in [frame["line"] for frame in row["stack"]]
    with served(trace) as server:
        assert server["manifest"]["complete"]


def pip_install(kp, *arguments, env=None):
    """Returns a new environment, which sees the system's pip and build backend."""
    pytest.importorskip("pip")
    prefix = kp.folder / "new place"
    kp.execute(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", prefix)
    command = [prefix / "bin/python", "-m", "pip", "install", "--isolated", "--no-index"]
    run_long([*command, "--no-cache-dir", *arguments], env=kp.env | (env or {}))
    return prefix


def assert_python_works(kp, prefix, python, env=None):
    command = [python, "-c", USES_THE_PACKAGE]
    trace = Kernpath(prefix, kp.build, kp.folder).record(*command, env=env, flags=["--force"])
    assert kp.execute(*command, trace.path, env=env).stdout == "[['from Python']]\n"


def test_the_tarball_works_wherever_it_is(kp, dist):
    prefix = unpack_tarball(kp, dist)
    assert_records_and_reports(kp, prefix)
    for path in (path for path in prefix.rglob("*") if path.is_file()):
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path
        assert bytes(kp.build) not in path.read_bytes(), path


def test_the_packages_ask_for_glibc_2_28(kp, dist, sysroot):
    assert newest_glibc_symbol(kp, unpack_tarball(kp, dist)) <= 28
    assert only(dist, "*.whl").name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    depends = kp.execute("dpkg-deb", "--field", only(dist, "*.deb"), "Depends").stdout
    assert depends == "libc6 (>= 2.28)\n"


def in_sysroot(kp, sysroot, *command, **options):
    return kp.execute(*unshare("--mount"), "sh", "-c", IN_SYSROOT, sysroot, *command, **options)


def test_the_tarball_records_regions_on_glibc_2_28(kp, dist, sysroot):
    prefix = unpack_tarball(kp, dist)
    old = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", "-Wl,--as-needed"]
    kp.execute("cc", *old, "-xc", "-", "-o", "program", *pkg_config(kp, prefix), input=USES_ALL)
    assert "version 2.28" in in_sysroot(kp, sysroot, "/lib64/libc.so.6").stdout
    in_sysroot(kp, sysroot, "/new place/bin/kernpath", "record", "-o", "old.kpath", "/program")
    assert_regions_of_uses_all(kp.open(kp.folder / "old.kpath"))


def test_the_tarball_serves_the_page_on_glibc_2_28(kp, dist, sysroot):
    assert (unpack_tarball(kp, dist) / "share/doc/kernpath/licenses/civetweb.txt").exists()
    shutil.copytree(ROOT / "tests/fixtures/heat-cuda.kpath", kp.folder / "heat.kpath")
    # With no fork, so that the server gets the signal that ends it.
    namespace = [word for word in unshare("--mount") if word not in ("--fork", "--kill-child")]
    command = [*namespace, "sh", "-c", IN_SYSROOT, str(sysroot), "/new place/bin/kernpath"]
    kp.executable = kp.folder / "in-sysroot"
    kp.executable.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    kp.executable.chmod(0o755)
    with served(kp.open("heat.kpath"), env={"TMPDIR": "/tmp"}) as server:
        assert server["manifest"]["complete"]


def test_the_tarball_records_and_reports_kernels_on_glibc_2_28(kp, dist, sysroot):
    kp.built("bin/cuda_scenes", "the CUDA headers are missing")
    portable = kp.build / "portable"
    with conda_forge.locked(portable):
        run_long(["cmake", "--build", portable, "--target", "cuda_scenes"])
    shutil.copy(portable / "tests/bin/cuda_scenes", kp.folder)
    shutil.copytree(portable / "tests/cuda-double", kp.folder / "cuda")
    unpack_tarball(kp, dist)

    def run(*arguments):
        double = {"CUDA_HOME": "/cuda", "LD_LIBRARY_PATH": "/cuda/lib64", "TMPDIR": "/tmp"}
        return in_sysroot(kp, sysroot, "/new place/bin/kernpath", *arguments, env=double)

    run("record", "--strict", "/cuda_scenes", "paths")
    tree = run("report", "tree", "--full").stdout
    line = line_of(ROOT / "tests/programs/cuda/work.c", "line: forward")
    assert tree.startswith("complete: 9 launches, 9 kernels") and f"work.c:{line}" in tree
    assert run("trace", "/cuda_scenes", "paths").stderr.count("cuLaunchKernel(") == 9


def test_the_deb_installs_works_and_is_removed(kp, dist):
    root = kp.folder / "new root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", "--log=dpkg.log"]
    dpkg.append("--force-not-root,depends,script-chrootless,bad-path")
    kp.execute(*dpkg, "--install", only(dist, "*.deb"))
    assert kp.execute(*dpkg, "--verify", "kernpath").stdout == ""
    assert "\nMaintainer: The kernpath project\n" in kp.execute(*dpkg, "-s", "kernpath").stdout
    assert_records_and_reports(kp, root / "usr")
    env = {"PYTHONPATH": root / "usr/lib/python3/dist-packages", "PYTHONDONTWRITEBYTECODE": ""}
    assert_python_works(kp, root / "usr", sys.executable, env)
    for name in ("man/man1/kernpath.1.gz", "zsh/vendor-completions/_kernpath"):
        assert (root / "usr/share" / name).exists()
    kp.execute(*dpkg, "--remove", "kernpath")
    assert not (root / "usr").exists()


def test_the_wheel_gives_the_program_itself(kp, dist):
    prefix = pip_install(kp, only(dist, "*.whl"))
    program = prefix / "bin/kernpath"
    assert program.read_bytes().startswith(b"\x7fELF")
    assert_records_and_reports(kp, prefix)
    assert_python_works(kp, prefix, prefix / "bin/python")
    kp.execute(program, "record", "sh", "-c", "kill -PIPE $$", status=128 + signal.SIGPIPE)

    kp.execute(prefix / "bin/python", "-m", "pip", "uninstall", "--yes", "kernpath")
    assert [path for path in prefix.rglob("*kernpath*") if not path.is_dir()] == []


def test_the_wheel_has_types(kp, dist):
    pytest.importorskip("mypy")
    python = pip_install(kp, only(dist, "*.whl")) / "bin/python"
    code = "import kernpath\n@kernpath.region('a')\ndef f(x: int) -> int: return x\nf('')"
    errors = kp.execute(python, "-m", "mypy", "--strict", "-c", code, status=1).stdout
    assert 'Argument 1 to "f" has incompatible type' in errors and "Found 1 error" in errors


def test_pip_builds_the_program_from_a_git_url(kp):
    require_programs("git")
    pytest.importorskip("hatchling")
    # The sources as they are now, committed or not.
    source = kp.folder / "source"
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    git += [f"--git-dir={source}/.git", f"--work-tree={ROOT}"]
    kp.execute("git", "init", "--quiet", source)
    kp.execute(*git, "add", "--", ROOT, ":(top,exclude)tests/fixtures")
    kp.execute(*git, "commit", "--quiet", "--message=all")

    quick = "-DCMAKE_BUILD_TYPE=Unoptimized -DKERNPATH_WITH_CUDA=OFF -DKERNPATH_WITH_UR=OFF"
    url = f"git+file://{source}"
    prefix = pip_install(kp, "--no-build-isolation", url, env={"CMAKE_FLAGS": quick})
    assert_records_and_reports(kp, prefix)
    assert_python_works(kp, prefix, prefix / "bin/python")


def test_without_micromamba_dist_says_which_glibc_it_needs(kp):
    path = os.pathsep.join(f for f in os.get_exec_path() if not shutil.which("micromamba", path=f))
    if not shutil.which("cmake", path=path):
        pytest.skip("micromamba cannot be hidden, since it lies beside cmake")
    dist = kp.folder / "dist"
    said = make_dist(kp.build, dist, env={"PATH": path, "XDG_CACHE_HOME": str(kp.folder)})
    prefix = unpack_tarball(kp, dist)
    minor = newest_glibc_symbol(kp, prefix)
    assert "micromamba is missing" in said and said.endswith(f"need glibc 2.{minor} or later.\n")
    assert f"manylinux_2_{minor}_" in only(dist, "*.whl").name
    assert_records_and_reports(kp, prefix)
