"""`doctor --check level-zero`, and the variables that bring the Level Zero source in."""

import pytest

from level_zero import MISSING

TLS = "glibc.rtld.optional_static_tls"


@pytest.fixture
def check(ze):
    program = ze.kp.agent.with_name("level-zero-check")
    if not program.exists():
        pytest.skip(MISSING)

    def run(status, **settings):
        ze.set(**settings)
        command = ("doctor", "--check", "level-zero")
        return ze.kp.run(*command, status=status, env={"TMPDIR": ze.kp.folder})

    return run


def test_the_check_passes_and_cleans_up(check, kp):
    result = check(0)
    assert result.stdout.count("54 of 54") == 3 and "18 of 18" in result.stdout
    assert result.stderr == "" and not list(kp.folder.glob("kernpath-check-*"))


def test_the_check_fails_when_times_are_missing(check, kp):
    result = check(1, fail="zeDeviceGetGlobalTimestamps")
    assert "0 of 54" in result.stdout and "0 of 18" in result.stdout
    (trace,) = kp.folder.glob("kernpath-check-*/check.kpath")
    assert str(trace) in result.stdout


def test_the_check_tells_a_missing_device_from_a_failure(check):
    assert "zeInit gave error" in check(2, devices=0).stderr


def variables(kp, *flags, **env):
    kp.built("lib/libze_double.so", MISSING)
    lines = kp.run("env", "--format=dotenv", *flags, env=env).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_the_auditor_is_set_only_where_it_is_of_use(kp):
    names = {"LD_AUDIT", "GLIBC_TUNABLES", "ZE_ENABLE_TRACING_LAYER"}
    (kp.folder / "libze_intel_gpu.so.1").touch()
    assert names <= variables(kp, LD_LIBRARY_PATH=kp.folder).keys()
    assert names <= variables(kp, "--sources=level-zero").keys()
    assert not names & variables(kp, "--sources=nvtx", LD_LIBRARY_PATH=kp.folder).keys()


@pytest.mark.parametrize(
    "given, wanted",
    [("glibc.malloc.check=0", f"glibc.malloc.check=0:{TLS}=8192"), (f"{TLS}=600", f"{TLS}=600")],
)
def test_the_users_auditors_and_tunables_stay(kp, given, wanted):
    theirs = kp.built("lib/libze_faulty_tracer.so", MISSING)
    found = variables(kp, "--sources=level-zero", LD_AUDIT=theirs, GLIBC_TUNABLES=given)
    assert found["LD_AUDIT"] == f"{theirs}:{kp.agent.with_name('libkernpath-auditor.so')}"
    assert found["GLIBC_TUNABLES"] == wanted
