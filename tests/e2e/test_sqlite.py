"""`export --format sqlite`, and with it the rows that Parquet has too."""

import gzip
import json
import re
import resource
import sqlite3
from collections import Counter

import pytest

from harness import FIXTURES
from scripted import BASE, FAILED, MS, UNFINISHED, Process, write
from sql import CLEANED, MANUAL, Database, cluster, entries, examples, export

WORK = """
    SELECT name, duration_ns, stack_id FROM kernels
    UNION ALL SELECT coalesce('copy ' || nullif(direction, 'set'), 'fill'), duration_ns, stack_id
        FROM copies
    UNION ALL SELECT 'graph ' || graph, duration_ns, stack_id FROM graph_replays"""


def fixture(kp, name):
    return kp.open(FIXTURES / f"{name}.kpath")


def assert_agrees_with_reports(trace, *flags):
    sql = Database.of(trace, *flags)

    def report(view, *keys):
        return sorted(tuple(row[key] for key in keys) for row in trace.rows(view, *flags))

    sums = "count(*), sum(duration_ns)"
    for view, table, key in [
        ("kernels", "kernels", "name"),
        ("copies", "copies", "direction"),
        ("api", "api_calls", "name"),
    ]:
        found = sql(f"SELECT {key}, {sums} FROM {table} GROUP BY 1 ORDER BY 1")
        assert found == report(view, key, "count", "total_ns")
    return sql


@pytest.mark.parametrize("name", ["heat-cuda", "heat-cuda-whole", "gpt2-eager", "jax"])
def test_sums_and_call_paths_are_the_reports(kp, name):
    trace = fixture(kp, name)
    sql = assert_agrees_with_reports(trace)
    stacks = {}
    keys = "function", "file", "line", "module", "kind", "inferred"
    for stack, *frame in sql(f"SELECT stack_id, {', '.join(keys)} FROM frames ORDER BY depth"):
        stacks.setdefault(stack, []).append(tuple(frame))
    found, expected = Counter(), Counter()
    for work, duration, stack in sql(WORK):
        found[work, tuple(stacks[stack])] += duration
    for row in trace.rows("tree"):
        stack = tuple(tuple(frame[key] for key in keys) for frame in row["stack"])
        expected[row["name"], stack] += row["total_ns"]
    assert found == expected != {}


@pytest.mark.parametrize(
    "flags, kernels",
    [
        ("--from 3ms --to 5ms", 18),
        ("--rank 1", 13),
        ("--device 2", 13),
        ("--kernel ^relu", 12),
        ("--region gemm", 9),
        ("--region nowhere", 0),
    ],
)
def test_filters_are_the_reports(kp, flags, kernels):
    sql = assert_agrees_with_reports(cluster(kp), *flags.split())
    assert sql.value("SELECT count(*) FROM kernels") == kernels
    filters = "only_from_ns, only_rank, only_device, only_kernel, only_region"
    (used,) = sql(f"SELECT {filters} FROM about")
    assert sum(value is not None for value in used) == 1


@pytest.mark.parametrize("flags", [(), ("--kernel", "c")])
@pytest.mark.parametrize("name", ["stalls", "stalls-serial"])
def test_pc_samples_are_the_reports(kp, name, flags):
    trace = fixture(kp, name)
    query = "SELECT kernel, file, line, stall, sum(samples) FROM pc_samples GROUP BY 1, 2, 3, 4"
    expected = {
        (row["kernel"], row["file"], row["line"], stall, count)
        for row in trace.rows("lines", *flags)
        for stall, count in row["stalls"].items()
    }
    assert set(Database.of(trace, *flags)(query)) == expected != set()


def test_a_share_of_samples_is_marked_as_an_estimate(kp):
    query = "SELECT samples, estimated FROM pc_samples WHERE rank = 0"
    trace = cluster(kp)
    assert Database.of(trace)(query) == [(40, 0)]
    assert Database.of(trace, "--from", "4ms")(query) == [(20, 1)]


def test_counters_join_their_launches_which_have_no_start(kp):
    trace = fixture(kp, "roofline")
    metric = "gpu__time_duration.sum"
    found = Database.of(trace)(
        "SELECT name, sum(value), sum(duration_ns), max(start_ns)"
        f" FROM counters JOIN kernels USING (call_id) WHERE metric = '{metric}' GROUP BY 1"
    )
    times = {row["name"]: row["counters"][metric] for row in trace.rows("counters")}
    assert sorted(found) == sorted((name, time, time, None) for name, time in times.items()) != []


def test_ids_join_within_a_process_though_pids_repeat(kp):
    sql = Database.of(cluster(kp))
    joined = sql(
        "SELECT k.rank, c.rank, s.rank, k.device, line, count(*) FROM kernels k"
        " JOIN api_calls c USING (call_id) JOIN stacks s ON s.stack_id = k.stack_id"
        " WHERE k.name = 'gemm' GROUP BY 1, 2, 3, 4, 5"
    )
    assert joined == [(rank, rank, rank, rank, 10, 4) for rank in range(3)]
    paths = sql("SELECT DISTINCT path FROM stacks WHERE line = 20")
    assert paths == [("main (train.py:5) > step (model.py:20) > aten::run",)]
    ids = "count(DISTINCT globalPid), max(globalPid / 0x1000000 % 0x1000000)"
    assert sql(f"SELECT {ids} FROM CUPTI_ACTIVITY_KIND_KERNEL") == [(3, 100)]


def test_what_was_not_measured_is_null(kp):
    p = Process()
    p.kernel("exact", 1000, 300)
    p.kernel("untimed", 2000, None)
    p.work("lost", 3000, None, state=UNFINISHED)
    p.call("cuMemAlloc", 4000, outcome=FAILED)
    p.call("cuCtxSynchronize", 5000, None, state=UNFINISHED)
    p.region(["open"], 6000, None)
    sql = Database.of(write(kp, p))
    assert sql("SELECT name, start_ns, end_ns, duration_ns, grid_x, stack_id FROM kernels") == [
        ("exact", 1000, 1300, 300, None, None),
        ("untimed", None, None, None, None, None),
    ]
    calls = sql("SELECT start_ns, end_ns, outcome FROM api_calls WHERE start_ns >= 4000")
    assert calls == [(4000, 4100, "failed"), (5000, None, None)]
    assert sql("SELECT name, start_ns, end_ns FROM regions") == [("open", 6000, None)]
    assert sql.value("SELECT base_time FROM about") == BASE
    assert sql("SELECT start FROM CUPTI_ACTIVITY_KIND_KERNEL") == [(1000,)]
    assert sql("SELECT returnValue FROM CUPTI_ACTIVITY_KIND_RUNTIME") == [(0,), (0,), (-1,)]


def test_the_other_events(kp):
    p = Process()
    p.property("capture", "api")
    p.event("window", 0, MS)
    where = dict(device=p.device(), kind=3)
    p.event("allocation", 10, 0, address=0x1000, bytes=64, **where)
    p.event("allocation", 20, 0, address=0, bytes=1 << 50, **where)
    p.event("free", 30, 0, address=0x1000, bytes=64, **where)
    p.event("dependency", 40, 0, kind=1, event=5, queue=p.queue(9))
    p.event("host_sample", 50, 25, thread=p.thread(77), thread_state=2)
    p.event("collective", 90, 0, operation=9, number=2, bytes=8, ranks=4, rank=1, peer=3)
    sql = Database.of(write(kp, p))
    assert sql("SELECT operation, bytes, address, device FROM memory_events") == [
        ("allocate", 64, 0x1000, 0),
        ("fail", 1 << 50, None, 0),
        ("free", 64, 0x1000, 0),
    ]
    assert sql("SELECT kind, event_number, stream FROM dependencies") == [("stream-waits", 5, 9)]
    assert sql("SELECT state, duration_ns, tid FROM host_samples") == [("blocked", 25, 77)]
    collectives = sql("SELECT operation, number, bytes, members, member, peer FROM collectives")
    assert collectives == [("send", 2, 8, 4, 1, 3)]
    assert sql("SELECT start_ns, end_ns FROM windows") == [(0, MS)]


def test_arguments_are_json(kp, pocl):
    trace = kp.record(kp.build / "examples/heat-opencl", flags=["--api=args"])
    query = "SELECT arguments FROM api_calls WHERE name = 'clCreateBuffer'"
    expected = [row["args"] for row in trace.rows("calls") if row["name"] == "clCreateBuffer"]
    assert [json.loads(text) for (text,) in Database.of(trace)(query)] == expected != []


def test_completeness_and_losses_are_carried(kp):
    trace = cluster(kp)
    sql = Database.of(trace)
    assert sql("SELECT complete, dropped FROM processes") == [(1, 0), (1, 0), (0, 17)]
    assert sql("SELECT rank, cause, count, dropped FROM losses") == [(2, "ring-full", 17, 1)]
    assert dict(sql("SELECT id, message FROM warnings")) == trace.warnings()
    assert sql.value("SELECT complete FROM about") == 0
    assert Database.of(trace, "--rank=0").value("SELECT complete FROM about") == 1


def test_hostile_names_stay_text(kp):
    sql = Database.of(cluster(kp))
    assert sql("SELECT DISTINCT name, short_name, symbol FROM kernels WHERE name LIKE '=%'") == [
        (CLEANED,) * 3
    ]
    marks = sql(
        "SELECT DISTINCT name, f.function, f.file, module, path"
        " FROM marks JOIN frames f USING (stack_id) JOIN stacks USING (stack_id)"
    )
    assert marks == [(*(CLEANED,) * 4, f"{CLEANED} ({CLEANED}:1)")]
    assert sql.value("PRAGMA integrity_check") == "ok"


def test_short_names(kp):
    p = Process()
    symbols = {
        "_ZN2at6native12_GLOBAL__N_14fillIN3c104HalfELi4EEEvPT_": "fill",
        "_Z4scanPf": "scan",
        "_ZTSZ4mainE3Add": "main::Add",
        "plain<not::mangled>": "plain<not::mangled>",
    }
    for start, symbol in enumerate(symbols):
        p.kernel(symbol, start, 1)
    assert dict(Database.of(write(kp, p))("SELECT symbol, short_name FROM kernels")) == symbols


def test_the_manual_has_every_column_in_order(kp):
    cells = dict(re.findall(r"^\| [*`](\w+)[*`] \| (.*?) \|", MANUAL, re.MULTILINE))

    def expand(name):
        words = re.findall(r"([*`])(\w+)", cells[name])
        return [c for mark, word in words for c in (expand(word) if mark == "*" else [word])]

    sql = Database.of(cluster(kp))
    assert len(sql.tables()) > 20
    assert {t: sql.columns(t) for t in sql.tables()} == {t: expand(t) for t in sql.tables()}


def test_the_manuals_queries(kp):
    sql = Database.of(cluster(kp))
    missing, top, lines, path, inside, waits, slow, copies, stalls, counters = map(
        sql, examples("Queries")
    )
    assert missing == [(2, "node2", "ended", "ring-full", 17)]
    assert top[:2] == [(CLEANED, 12, 360_018), ("relu", 12, 240_018)]
    assert lines[0] == ("/src/model.py", 30, 12, 360_018)
    assert [frame[1] for frame in path] == ["main", "step", "aten::run"]
    assert inside == [(27, 570_054)]
    assert waits[0] == (CLEANED, 108_900)
    assert slow == [("node2", "gemm", 2.0)]
    assert copies == [("h2d", "/src/model.py", 10, 3 * 4096, 15_000)]
    assert stalls == [("gemm", "gemm.cu", 7, "wait", 123)]
    assert [row[3] for row in counters] == [0, 1024.5, 2049]


@pytest.fixture
def nsys():
    """What nsys 2025.3 exported of the program that heat-cuda.kpath is a trace of."""
    connection = sqlite3.connect(":memory:")
    with gzip.open(FIXTURES / "heat-cuda.nsys.sql.gz", "rt") as script:
        connection.executescript(script.read())
    return Database(connection)


def test_the_views_have_nsyss_columns(kp, nsys):
    ours = Database.of(fixture(kp, "heat-cuda"))
    for (table,) in nsys("SELECT name FROM sqlite_master"):
        theirs = [column for column in nsys.columns(table) if column != "graphNodeId"]
        assert [c for c in ours.columns(table) if c not in ("rowid", "graphId")] == theirs
        if table.startswith("ENUM"):
            assert set(ours(f"SELECT * FROM {table}")) < set(nsys(f"SELECT * FROM {table}"))


def test_nsyss_queries_give_the_same_answers_but_for_times(kp, nsys):
    ours = Database.of(fixture(kp, "heat-cuda"))
    queries = [f"SELECT * FROM ({q.rstrip().rstrip(';')})" for q in examples("nsys's tables")]
    queries += [
        "SELECT DISTINCT value, deviceId, contextId, streamId, blockX, blockY, staticSharedMemory"
        " FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = mangledName",
        "SELECT bytes, memKind, streamId FROM CUPTI_ACTIVITY_KIND_MEMSET",
        "SELECT eventType, text, domainId, end > start FROM NVTX_EVENTS",
        "SELECT eventClass, returnValue, count(*) FROM CUPTI_ACTIVITY_KIND_RUNTIME"
        " JOIN StringIds ON id = nameId WHERE value LIKE 'cudaMalloc%' OR value LIKE 'cuLibraryLo%'"
        " GROUP BY 1, 2",
    ]
    for query in queries:
        names = [column[0] for column in nsys.connection.execute(query).description]

        def answer(sql):
            rows = (zip(names, row) for row in sql(query))
            return sorted([value for name, value in row if name != "total_ns"] for row in rows)

        assert answer(ours) == answer(nsys) != [], query


def test_nsyss_ranges_name_their_domain(kp):
    p = Process()
    frame = dict(kind=3, function="AllReduce", module="NCCL")
    for verb, start in ("region", 10), ("mark", 20):
        p.say(verb, start=BASE + start, end=BASE + 20, region=p.path([frame]), thread=p.thread(5))
    rows = Database.of(write(kp, p))(
        "SELECT e.eventType, e.text, d.text, e.globalTid / 0x1000000 % 0x1000000,"
        " e.globalTid % 0x1000000 FROM NVTX_EVENTS e JOIN NVTX_EVENTS d USING (domainId)"
        " WHERE d.eventType = 75 AND e.rowid != d.rowid ORDER BY e.start"
    )
    assert rows == [(59, "AllReduce", "NCCL", 100, 5), (34, "AllReduce", "NCCL", 100, 5)]


@pytest.mark.parametrize("format", ["sqlite", "parquet"])
def test_a_failure_leaves_what_was_there(kp, format):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    lossy, large = cluster(kp), fixture(kp, "heat-cuda")
    export(lossy, format, output="old")
    before = entries(kp.folder)
    for output in "old", "new":
        command = "export", "--format", format, "-o", output
        error = kp.run(*command, large.path, status=2, preexec_fn=limit_files).stderr
        assert f"cannot write {output}: " in error and "too large" in error
        assert "--strict" in kp.run(*command, lossy.path, "--strict", status=2).stderr
    assert "pipe" in kp.run("export", "--format", format, "-o", "-", large.path, status=2).stderr
    assert entries(kp.folder) == before


def test_a_database_with_a_log_is_not_replaced(kp):
    trace = cluster(kp)
    sql = Database.of(trace)
    sql("PRAGMA journal_mode = WAL")
    sql("CREATE TABLE mine (note)")
    error = kp.run("export", "--format=sqlite", "-o", "train.sqlite", trace.path, status=2).stderr
    assert "train.sqlite-wal" in error
    sql.connection.close()
    assert "mine" not in str(Database.of(trace)("SELECT name FROM sqlite_master"))


def test_a_path_is_no_uri(kp):
    (kp.folder / "file:x?mode=memory").mkdir()
    kp.run("export", "--format=sqlite", "-o", "file:x?mode=memory/db", cluster(kp).path)
    assert (kp.folder / "file:x?mode=memory/db").read_bytes().startswith(b"SQLite format 3")
