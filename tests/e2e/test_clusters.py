"""Jobs of several ranks under real launchers, with kernpath inside or outside them."""

import os
import subprocess
import sys

import pytest

from behaviours import SCRIPTS, timed_kernels, unshare
from harness import line_of, require_programs
from test_life_cycle import collector_of

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_plm": "isolated",
}
RANK = "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}"
THREE_RANKS = {0: 1, 1: 2, 2: 3}


def rank_command(device, way="launch"):
    """Runs one kernel more than its rank."""
    return ["sh", "-c", f'exec "$@" $(({RANK} + 1))', "sh", *device.command(way)[:-1]]


def traces(kp):
    return sorted(path.name for path in kp.folder.glob("*.kpath"))


@pytest.fixture(params=["mpirun.openmpi", "mpiexec.hydra"])
def mpirun(request, kp):
    require_programs(request.param)
    kp.env |= {name: str(value) for name, value in OPEN_MPI.items()}
    return request.param


def test_inside_mpirun_each_launch_has_one_trace_and_one_summary(kp, pocl, mpirun):
    for _ in range(2):
        result = kp.execute(mpirun, "-n", 3, kp.executable, "record", *rank_command(pocl))
        assert result.stderr.count("kernpath: wrote") == 1 and "warning" not in result.stderr
    assert traces(kp) == ["sh-1.kpath", "sh-2.kpath"]
    for name in traces(kp):
        assert timed_kernels(kp.open(name), "rank") == THREE_RANKS


def test_outside_mpirun(kp, pocl, mpirun):
    assert timed_kernels(kp.record(mpirun, "-n", 3, *rank_command(pocl)), "rank") == THREE_RANKS


def test_a_rank_that_is_bound_to_a_core_leaves_its_collector_the_others(kp, pocl):
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("there is only one core")
    command = [kp.executable, "record", "-o", "t", "taskset", "-c", str(min(cores))]
    command += pocl.command("stay")
    with subprocess.Popen(command, cwd=kp.folder, env=kp.env, stdout=subprocess.PIPE) as wrapper:
        try:
            assert wrapper.stdout.readline() == b"ready\n"
            assert os.sched_getaffinity(collector_of(kp.folder / "t")) >= cores
        finally:
            wrapper.terminate()


def test_a_job_that_mpirun_aborts_keeps_every_ranks_launches(kp, pocl, mpirun):
    # The last rank fails once the others have run their kernels, and the launcher kills those.
    script = f"""
        [ {RANK} = 2 ] || exec "$@" >ready.{RANK}
        until [ -s ready.0 ] && [ -s ready.1 ]; do sleep 0.02; done
        kill -9 $$
    """
    job = [mpirun, "-n", 3, "sh", "-c", script, "sh", *pocl.command("stay")]
    trace = kp.record(*job, status=None)
    rows = trace.rows("summary")
    assert [(row["rank"], row["state"], row["kernels"]) for row in rows] == [
        (0, "cut", 10),
        (1, "cut", 10),
    ]
    assert "2 of the job's 3 ranks" in trace.warnings()["missing-ranks"]


def test_srun(kp, pocl):
    require_programs("srun", "slurmd", "slurmctld", "ip")
    if os.getuid():
        pytest.skip("Slurm's daemons need root")
    unshare("--net", "--uts", "--pid", "--mount-proc")
    script = """
        set -e
        srun -n 3 "$0" record "$@"
        srun -n 3 "$0" record "$@"
        "$0" record -o outside.kpath srun -n 3 "$@"
        eval "$("$0" env -o env.kpath)"
        srun -n 3 "$@"
    """
    job = ["sh", "-c", script, kp.executable, *rank_command(pocl)]
    kp.execute("sh", SCRIPTS / "with_slurm.sh", *job)
    assert traces(kp) == ["env.kpath", "outside.kpath", "sh-1.kpath", "sh-2.kpath"]
    for name in traces(kp):
        assert timed_kernels(kp.open(name), "rank") == THREE_RANKS
    assert kp.open("sh-2.kpath").rows("summary")[0]["run_id"] == "slurm-2.0"


@pytest.mark.gpu
@pytest.mark.parametrize("place", ["inside", "outside"])
def test_torchrun(kp, place):
    pytest.importorskip("torch")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    record, script = [kp.executable, "record"], SCRIPTS / "rank.py"
    if place == "inside":
        kp.execute(*torchrun, "--no-python", *record, sys.executable, script)
    else:
        kp.execute(*record, *torchrun, script)
    (trace,) = map(kp.open, traces(kp))
    ranks = {row["rank"]: row["kernels"] for row in trace.rows("summary") if row["kernels"]}
    trace.assert_complete()
    assert ranks == {0: 10, 1: 20}
    (row,) = trace.rows("tree", "--full")
    assert line_of(script, "line: launch") in [frame["line"] for frame in row["stack"]]


@pytest.mark.parametrize(
    "variables",
    [
        {"OMPI_COMM_WORLD_RANK": 5, "OMPI_COMM_WORLD_SIZE": 8},
        {"PMI_RANK": 5, "PMI_SIZE": 8},
        {"SLURM_PROCID": 5, "SLURM_STEP_NUM_TASKS": 8},
        {"RANK": 5, "WORLD_SIZE": 8, "SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2},
        {"RANK": "none", "OMPI_COMM_WORLD_RANK": 5, "OMPI_COMM_WORLD_SIZE": 8, "SLURM_PROCID": 1},
    ],
    ids=["open-mpi", "mpich", "slurm", "torchrun-in-slurm", "mpirun-in-slurm"],
)
def test_the_innermost_launcher_gives_the_rank(pocl, variables):
    trace = pocl.record("launch", env=variables)
    assert [row["rank"] for row in trace.rows("summary")] == [5]
    assert "1 of the job's 8 ranks" in trace.warnings()["missing-ranks"]
    trace.assert_complete()


def test_nodes_merge_by_copying_their_files_together(kp, pocl):
    for rank in range(3):
        env = {"RANK": rank, "WORLD_SIZE": 3, "TORCHELASTIC_RUN_ID": "job"}
        kp.run("record", "-o", f"node{rank}", *pocl.command("launch", rank + 1), env=env)
    (kp.folder / "all").mkdir()
    kp.execute("cp", "-r", "node0/.", "node2/.", "all")
    assert "the first that it lacks is 1" in kp.open("all").warnings()["missing-ranks"]
    assert not kp.open("all").report("summary", "--rank=2")["warnings"]
    assert not kp.open("all").report("summary", "node1")["warnings"]
    kp.execute("cp", "-r", "node1/.", "all")
    assert timed_kernels(kp.open("all"), "rank") == THREE_RANKS


@pytest.mark.parametrize("host", ["node$n", "same"])
def test_equal_pids_of_eight_containers_do_not_collide(kp, pocl, host):
    container = " ".join(unshare("--uts", "--pid", "--mount-proc"))
    script = f"""
        for n in 1 2 3 4 5 6 7 8; do
            n=$n {container} sh -c 'hostname {host}; exec "$@" $n' sh "$@" &
        done
        wait
    """
    trace = kp.record("sh", "-c", script, "sh", *pocl.command("launch")[:-1])
    assert timed_kernels(trace) == list(range(1, 9))
    assert {row["pid"] for row in trace.rows("summary")} == {1}
