"""`export --format parquet`: its folder, its shares, and what DuckDB and Spark read in it."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest

from environments import conda_forge, installed
from harness import FIXTURES, TIMEOUT_S
from running import eventually
from scripted import Process, write
from sql import Database, cluster, entries, examples, export
from test_clusters import mpirun  # noqa: F401 (a fixture)

OFFLINE = "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;\n"

SPARK_SCRIPT = """
import json, sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config(map={{
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false", "spark.local.dir": "spark",
}}).getOrCreate()
{views}
print(json.dumps([spark.sql(query).collect() for query in json.load(sys.stdin)]))
"""


def ask_duckdb(kp, queries):
    program = installed(conda_forge.DUCKDB) / "bin/duckdb"
    kp.execute("sh", "-c", *examples("Opening an export", "sh"))
    script = "".join(
        f"COPY ({query.rstrip().rstrip(';')}) TO 'answer-{n}.json';\n"
        for n, query in enumerate(queries)
    )
    views = (kp.folder / "tables.sql").read_text()
    kp.execute(program, "-bail", "-init", os.devnull, input=OFFLINE + views + script)
    answers = ((kp.folder / f"answer-{n}.json").read_bytes() for n in range(len(queries)))
    return [[list(json.loads(line).values()) for line in text.splitlines()] for text in answers]


def ask_spark(kp, queries):
    root = installed(conda_forge.SPARK)
    (views,) = examples("Opening an export", "python")
    env = {
        "JAVA_HOME": root / "lib/jvm",
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "PYTHONPATH": root,
        "SPARK_HOME": root / "pyspark",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    script = SPARK_SCRIPT.format(views=views)
    result = kp.execute(sys.executable, "-c", script, env=env, input=json.dumps(queries))
    return json.loads(result.stdout)


def assert_reads_as_sqlite(trace, ask, queries=(), tables=None):
    """The rows of every table, and the answers to `queries`."""
    sql = Database.of(trace)
    queries = [*(f"SELECT * FROM {table}" for table in tables or sql.tables()), *queries]
    for query, answer in zip(queries, ask(trace.kp, queries), strict=True):
        assert Counter(map(tuple, answer)) == Counter(sql(query)), query


def add_long_process(kp, trace):
    """Over one row group, with values of every width and nulls in runs of every length."""
    dice, p = random.Random(9), Process(pid=200, rank=3, host="node3")
    for n in range(1000):
        duration = dice.getrandbits(n % 40 + 1) if n % 97 < 80 or dice.random() < 0.5 else None
        shape = dict(grid=dice.getrandbits(n % 31), block=n // 9) if n % 23 > n // 50 else {}
        name = f"kernel {n % 300}" + "." * (n % 300)
        p.work(name, n * 100 + dice.randrange(99), duration, **shape)
    p.repeat(125, 100_000)
    folder = trace.path / p.folder
    folder.mkdir()
    kp.execute(kp.built("bin/write_trace"), folder, input=p.script())


# Of rows that are too many to fetch. Conditions let an engine skip groups by their statistics.
LONG_QUERIES = [
    "SELECT name, count(*), count(start_ns), sum(start_ns), sum(end_ns), max(duration_ns),"
    " sum(grid_x), count(block_x), sum(end_ns % 1000 * (grid_x % 1000)) FROM kernels GROUP BY name",
    "SELECT count(*) FROM kernels WHERE start_ns > 12400000",
    "SELECT count(*) FROM kernels WHERE name = 'gemm' OR name = 'kernel 1.'",
    "SELECT count(*) FROM kernels WHERE duration_ns IS NULL",
    "SELECT * FROM kernels WHERE rank < 3 OR start_ns > 12450000",
    "SELECT count(*) FROM counters WHERE value <= 0",
    "SELECT count(*) FROM collectives WHERE communicator < 0",
]


@pytest.mark.parametrize("ask", [ask_duckdb, ask_spark])
@pytest.mark.parametrize("mpirun", ["mpirun.openmpi"], indirect=True)
def test_an_engine_reads_what_open_mpis_tasks_wrote(kp, mpirun, ask):  # noqa: F811
    trace = cluster(kp)
    add_long_process(kp, trace)
    command = kp.executable, "export", "--format=parquet", "-o", "train.parquet", trace.path
    kp.execute(mpirun, "-n", 3, *command)
    tables = "api_calls", "collectives", "counters", "frames", "processes", "warnings", "windows"
    assert_reads_as_sqlite(trace, ask, examples("Queries") + LONG_QUERIES, tables)


@pytest.mark.parametrize("name", ["gpt2-eager", "stalls-serial", "stalls-light", "roofline"])
def test_duckdb_reads_a_real_trace(kp, name):
    trace = kp.open(FIXTURES / f"{name}.kpath")
    export(trace, "parquet")
    assert_reads_as_sqlite(trace, ask_duckdb)


def test_a_folder_for_each_table_and_a_file_for_each_process(kp):
    trace = cluster(kp)
    folder = export(trace, "parquet")
    assert {path.parent.name for path in folder.glob("*/*")} == set(Database.of(trace).tables())
    assert sorted(os.listdir(folder / "kernels")) == [f"process-0000{n}.parquet" for n in range(3)]
    for path in folder.glob("*/*"):
        data = path.read_bytes()
        assert data[:4] == data[-4:] == b"PAR1" and path.suffix == ".parquet"
    assert os.listdir(export(trace, "parquet", "--rank=1") / "kernels") == ["process-00001.parquet"]


def test_only_an_earlier_export_is_replaced(kp):
    trace = cluster(kp)
    (kp.folder / "empty").mkdir(0o750)
    assert export(trace, "parquet", output="empty").stat().st_mode & 0o777 == 0o750
    (export(trace, "parquet") / "kernels/mine.parquet").write_text("mine")
    (kp.folder / "file").write_text("mine")
    before = entries(kp.folder)
    causes = {
        "train.parquet": "holds 'kernels/mine.parquet'",
        "train.kpath": "which no export put there",
        "file": "Not a directory",
        ".": "working directory",
        "missing/out": "missing",
    }
    for output, cause in causes.items():
        assert cause in kp.run("export", "--format=parquet", "-o", output, status=2).stderr
    assert entries(kp.folder) == before


def of_processes(folder):
    return {name: data for name, data in entries(folder).items() if "/process-" in name}


@pytest.mark.parametrize("tasks", [2, 5])
def test_shares_make_up_the_whole(kp, mpirun, tasks):  # noqa: F811
    trace = cluster(kp)
    whole = export(trace, "parquet", output="whole")
    twice = 'for _ in 1 2; do "$@" || exit; test -d shared/kernels || exit; done'
    command = kp.executable, "export", "--format=parquet", "-o", "shared", trace.path
    result = kp.execute(mpirun, "-n", tasks, "sh", "-c", twice, "sh", *command)
    shared = kp.folder / "shared"
    assert of_processes(shared) == of_processes(whole)
    assert (len(os.listdir(shared / "about")), len(os.listdir(shared / "devices"))) == (tasks, 1)
    assert result.stderr.count("kernpath: warning") == result.stderr.count("[ring-full]") == 2
    assert sorted(os.listdir(kp.folder)) == ["shared", "train.kpath", "whole"]


def start_task(kp, task, *arguments, env=()):
    """As srun does, which lets a task go on when another has failed."""
    slurm = dict(SLURM_JOB_ID=7, SLURM_STEP_ID=0, SLURM_PROCID=task, SLURM_STEP_NUM_TASKS=2)
    return subprocess.Popen(
        [kp.executable, "export", "--format=parquet", "-o", "train.parquet", *arguments],
        cwd=kp.folder,
        env=kp.env | {name: str(value) for name, value in (slurm | dict(env)).items()},
        stderr=subprocess.PIPE,
        text=True,
    )


def outcome(task):
    error = task.communicate(timeout=TIMEOUT_S)[1]
    return task.returncode, error


@pytest.mark.parametrize("has_pmix", [False, True])
def test_sruns_tasks(kp, has_pmix):
    trace = cluster(kp)
    pmix = [dict(PMIX_NAMESPACE="slurm.pmix.7.0", PMIX_RANK=n) if has_pmix else {} for n in (0, 1)]
    tasks = [start_task(kp, n, trace.path, env=pmix[n]) for n in (1, 0)]
    assert [outcome(task)[0] for task in tasks] == [0, 0]
    assert len(os.listdir(kp.folder / "train.parquet/about")) == 2
    whole = export(trace, "parquet", output="whole")
    assert of_processes(kp.folder / "train.parquet") == of_processes(whole)


@pytest.mark.parametrize(
    "second, cause",
    [("train.kpath --kernel (", "task 1 failed"), ("part.kpath", "see different processes")],
)
def test_one_tasks_failure_leaves_what_was_there(kp, second, cause):
    trace = cluster(kp)
    shutil.copytree(trace.path, kp.folder / "part.kpath", ignore=lambda *_: ["node0-100"])
    export(trace, "parquet", "--rank=1")
    before = entries(kp.folder)
    tasks = start_task(kp, 0, trace.path), start_task(kp, 1, *second.split())
    (status, error), _ = map(outcome, tasks)
    assert status == 2 and cause in error
    assert entries(kp.folder) == before


def test_a_killed_leader_leaves_nothing(kp):
    trace = cluster(kp)
    leader = start_task(kp, 0, trace.path)
    eventually(lambda: list(kp.folder.glob(".kernpath-*/open-0")), bool)
    leader.kill()
    assert outcome(leader)[0] == -signal.SIGKILL
    eventually(lambda: os.listdir(kp.folder), ["train.kpath"].__eq__)


@pytest.mark.parametrize("task", [0, 1])
def test_a_task_by_itself_is_told_of_alone(kp, task):
    trace = cluster(kp)
    status, error = outcome(start_task(kp, task, trace.path, "--timeout=50ms"))
    assert status == 2 and f"task {1 - task} of 2 has not begun" in error and "--alone" in error
    assert os.listdir(kp.folder) == ["train.kpath"]
    assert outcome(start_task(kp, task, trace.path, "--alone"))[0] == 0
    assert len(os.listdir(kp.folder / "train.parquet/kernels")) == 3


def test_an_empty_trace_has_every_table(kp):
    trace = write(kp, Process())
    assert len(list(export(trace, "parquet").glob("*/*"))) == len(Database.of(trace).tables())


@pytest.mark.parametrize("names, groups", [(100, 1), (9000, 3)])
def test_names_that_do_not_repeat_end_a_row_group_early(kp, names, groups):
    process = Process()
    for step in range(9000):
        process.region([f"step {step % names}"], step, 1)
    folder = export(write(kp, process), "parquet")
    # The footer names a column in the schema, and again in each group.
    assert (folder / "regions/process-00000.parquet").read_bytes().count(b"domain") == 1 + groups
