"""Readers of exports: Debian's protobuf, Perfetto's own trace processor, and pprof."""

import functools
import gzip
import json
import shutil
import subprocess
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import pytest

from environments import conda_forge, installed
from harness import ROOT, TIMEOUT_S

PROGRAMS = ROOT / "tests/programs/export"
PROFILE_PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
FIXTURES = sorted((ROOT / "tests/fixtures").rglob("*.kpath"))
# As a program gives them, and as exports write them.
ODD_NAMES = {
    '<script>"a\\b"&</script>': '<script>"a\\b"&</script>',
    "=cmd(); 1": "=cmd(); 1",
    "line\nbreak\t\x1b[2J": "line\\nbreak\\t\\x1b[2J",
    "bad \udcff\udcc3 \u202e é": "bad \\xff\\xc3 \\u202e é",
}


def export(trace, name, *flags):
    output = trace.kp.folder / f"{trace.path.stem}.{name}"
    trace.kp.run("export", "--format", name, "-o", output, trace.path, *flags)
    return output


@functools.cache
def message_type(proto, name):
    pytest.importorskip("google.protobuf", reason="python3-protobuf is missing")
    from google.protobuf import descriptor_pb2, message_factory

    if not (shutil.which("protoc") and proto.exists()):
        pytest.skip(f"protoc or {proto.name} is missing")
    command = ["protoc", f"-I{proto.parent}", "-o/dev/stdout", proto.name]
    compiled = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    files = descriptor_pb2.FileDescriptorSet.FromString(compiled).file
    return message_factory.GetMessages(files)[name]


def perfetto_type(name):
    return message_type(PROGRAMS / "perfetto.proto", name)


@dataclass
class Slice:
    process: str
    track: str
    category: str
    name: str
    start: int
    # None if it never ended.
    duration: int | None
    fields: dict
    # The slice from which an arrow reaches it.
    origin: "Slice | None" = None
    lane: int = field(default=0, compare=False)

    @property
    def key(self):
        """All that every reader must agree on."""
        origin = self.origin and (self.origin.process, self.origin.name, self.origin.start)
        # Perfetto's importer keeps no dots in a key, and JSON has nine digits of a real.
        fields = {
            key.replace(".", "_"): value if isinstance(value, str) else float(f"{value:.9g}")
            for key, value in self.fields.items()
        }
        where = (self.process, self.track, self.category, self.name)
        return (*where, self.start, self.duration, origin, tuple(sorted(fields.items())))


@dataclass
class Timeline:
    slices: list = field(default_factory=list)
    # From a track's name to its times and values.
    counters: dict = field(default_factory=lambda: defaultdict(list))

    def of(self, *categories):
        return [piece for piece in self.slices if piece.category in categories]

    def keys(self):
        return Counter(piece.key for piece in self.slices)


def without_lane(name):
    return name.partition(" (lane ")[0]


def read_chrome(path):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    whole = json.loads(path.read_bytes(), parse_float=Decimal, parse_constant=refuse)
    timeline, names, origins = Timeline(), {}, {}
    for event in whole["traceEvents"]:
        fields = event.get("args", {}).items()
        fields = {k: float(v) if isinstance(v, Decimal) else v for k, v in fields}
        if event["ph"] == "M":
            assert (event["name"], event["tid"]) not in names
            names[event["name"], event["tid"]] = fields.get("name")
        elif event["ph"] == "C":
            timeline.counters[event["name"]].append((round(event["ts"] * 1000), *fields.values()))
        else:
            process, track = names["process_name", event["pid"]], names["thread_name", event["tid"]]
            duration = None if event["ph"] == "B" else round(event.get("dur", 0) * 1000)
            where = (process, without_lane(track), event["cat"], event["name"])
            piece = Slice(*where, round(event["ts"] * 1000), duration, fields, lane=event["tid"])
            if event.get("flow_out"):
                assert origins.setdefault(event["bind_id"], piece) is piece
            if event.get("flow_in"):
                piece.origin = origins[event["bind_id"]]
            timeline.slices.append(piece)
    return timeline


def packets(data):
    for packet in perfetto_type("Trace").FromString(data).packet:
        if packet.HasField("compressed_packets"):
            assert packet.ByteSize() < 512_000
            yield from packets(zlib.decompress(packet.compressed_packets))
        else:
            yield packet


def annotations(event, texts):
    for annotation in event.annotations:
        (_, key), (kind, value) = annotation.ListFields()
        yield texts["keys", key], texts["values", value] if kind.name == "interned" else value


def read_perfetto(path):
    timeline, origins, tracks, processes = Timeline(), {}, {}, {}
    clocks, interned, stacks = Counter(), defaultdict(dict), defaultdict(list)
    for packet in packets(path.read_bytes()):
        texts, event, track = interned[packet.sequence], packet.event, packet.track
        for table, entries in packet.interned.ListFields():
            texts.update({(table.name, entry.id): entry.text for entry in entries})
        if track.HasField("process"):
            processes[packet.sequence] = track.process.name
        elif packet.HasField("track"):
            tracks[track.uuid] = track.name or track.thread.name
        if not packet.HasField("event"):
            continue
        clocks[packet.sequence] += 0 if packet.clock else packet.timestamp
        time = packet.timestamp if packet.clock else clocks[packet.sequence]
        if event.type == event.COUNTER:
            timeline.counters[tracks[event.track]].append((time, event.value))
        elif event.type == event.END:
            piece = stacks[event.track].pop()
            piece.duration = time - piece.start
        else:
            names = (texts["categories", event.categories[0]], texts["names", event.name])
            where = (processes[packet.sequence], tracks[event.track], *names)
            piece = Slice(*where, time, 0, dict(annotations(event, texts)), lane=event.track)
            if event.type == event.BEGIN:
                piece.duration = None
                stacks[event.track].append(piece)
            if event.legacy.direction == event.legacy.OUT:
                assert origins.setdefault(event.legacy.bind_id, piece) is piece
            elif event.HasField("legacy"):
                piece.origin = origins[event.legacy.bind_id]
            timeline.slices.append(piece)
    return timeline


READERS = {"perfetto": read_perfetto, "chrome": read_chrome}

QUERIES = [
    "SELECT name, value FROM stats WHERE value AND (severity != 'info' OR name GLOB 'flow*')",
    """SELECT slice.id, process.name, coalesce(thread.name, track.name), category, slice.name, ts,
        dur, track_id FROM slice JOIN track ON track.id = track_id
        LEFT JOIN thread_track ON thread_track.id = track_id LEFT JOIN thread USING (utid)
        LEFT JOIN process_track ON process_track.id = track_id
        LEFT JOIN process ON process.upid = coalesce(thread.upid, process_track.upid)""",
    """SELECT slice.id, key, coalesce(int_value, real_value, string_value)
        FROM slice JOIN args USING (arg_set_id) WHERE key GLOB 'debug.*' OR key GLOB 'args.*'""",
    "SELECT slice_out, slice_in FROM flow",
    "SELECT name, ts, value FROM counter JOIN counter_track ON track_id = counter_track.id",
]


def rows_of(result):
    assert not result.error, result.error
    cells = []
    for batch in result.batches:
        kinds = {batch.INTEGER: batch.integers, batch.REAL: batch.reals}
        kinds |= {batch.TEXT: batch.texts.split("\0"), batch.NULL: [None] * len(batch.cells)}
        sources = {kind: iter(values) for kind, values in kinds.items()}
        cells += [next(sources[kind]) for kind in batch.cells]
    return cells


def ask_perfetto(paths, queries):
    """The rows that Perfetto's trace processor gives for each query on each file."""
    if not shutil.which("node"):
        pytest.skip("node is missing")
    (engine,) = installed(conda_forge.PERFETTO).rglob("engine_bundle.js")
    requests = perfetto_type("Rpcs")()
    for path in paths:
        requests.rpc.add(request="RESET")
        requests.rpc.add(request="APPEND", data=path.read_bytes())
        requests.rpc.add(request="FINALIZE")
        for sql in queries:
            requests.rpc.add(request="QUERY", query={"sql": sql})
    command = ["node", PROGRAMS / "trace_processor.js", engine.parent]
    options = dict(stdout=subprocess.PIPE, check=True, timeout=TIMEOUT_S)
    output = subprocess.run(command, input=requests.SerializeToString(), **options).stdout

    tables = []
    for reply in perfetto_type("Rpcs").FromString(output).rpc:
        assert not reply.fatal_error + reply.appended.error, reply
        if reply.result.columns:
            width = len(reply.result.columns)
            tables.append([])
        if reply.HasField("result"):
            tables[-1] += zip(*[iter(rows_of(reply.result))] * width)
    assert len(tables) == len(paths) * len(queries)
    return tables


def import_into_perfetto(*paths):
    """For each file, the errors that Perfetto's importer counts and the timeline that it makes."""
    tables = ask_perfetto(paths, QUERIES)
    return [imported(*five) for five in zip(*[iter(tables)] * len(QUERIES))]


def imported(errors, slices, fields, flows, counters):
    found, timeline = {}, Timeline()
    for number, process, track, category, name, start, duration, lane in slices:
        where = (process, without_lane(track), category, name)
        found[number] = Slice(*where, start, None if duration < 0 else duration, {}, lane=lane)
    for number, key, value in fields:
        found[number].fields[key.partition(".")[2]] = value
    for origin, number in flows:
        found[number].origin = found[origin]
    for name, time, value in counters:
        timeline.counters[name].append((time, value))
    timeline.slices = list(found.values())
    return dict(errors), timeline


@dataclass
class Profile:
    # From a type's name to its unit, and to its sums by stack. A frame is a name, file and line.
    units: dict
    sums: dict
    default: str
    comments: list

    def total(self, name):
        return sum(self.sums[name].values())


def read_pprof(path):
    profile_type = message_type(PROFILE_PROTO, "perftools.profiles.Profile")
    profile = profile_type.FromString(gzip.decompress(path.read_bytes()))
    texts = profile.string_table
    assert texts[0] == ""
    functions = {f.id: (texts[f.name], texts[f.filename]) for f in profile.function}
    frames = {p.id: (*functions[p.line[0].function_id], p.line[0].line) for p in profile.location}
    units = {texts[kind.type]: texts[kind.unit] for kind in profile.sample_type}
    sums = {name: Counter() for name in units}
    for sample in profile.sample:
        stack = tuple(frames[number] for number in reversed(sample.location_id))
        for name, value in zip(units, sample.value, strict=True):
            sums[name][stack] += value
    sums = {name: +by_stack for name, by_stack in sums.items()}
    comments = [texts[index] for index in profile.comment]
    return Profile(units, sums, texts[profile.default_sample_type], comments)


def read_folded(path):
    sums = Counter()
    for line in path.read_bytes().decode().splitlines():
        stack, _, value = line.rpartition(" ")
        sums[tuple(stack.split(";"))] += int(value)
    return sums


def pprof_program():
    (program,) = installed(conda_forge.PPROF).glob("go/pkg/tool/*/pprof")
    return program
