"""Loads tests/programs/xpti/log.c as a subscriber, and reads what it heard."""

import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass

from harness import ROOT

SOURCES = ROOT / "tests/programs/xpti"
BEGIN, END, ARGS_BEGIN, ARGS_END = 24, 25, 28, 29


def our_dispatcher(kp):
    return kp.agent.with_name("libxptifw.so")


@dataclass
class Note:
    stream: str
    type: int
    thread: str
    instance: str
    parent: str
    event: str
    name: str
    id: str
    grid: str
    result: str
    user_data: str
    metadata: list


class Subscriber:
    """Each is a copy of the library, so that several can load at once."""

    def __init__(self, kp, name="log.so", built="lib/libxpti_log.so"):
        self.path = kp.folder / name
        self.log = kp.folder / f"{name}.log"
        self.flags = ["--subscriber", self.path]
        shutil.copy(kp.built(built), self.path)

    def lines(self, kind):
        rows = (line.split("\t") for line in self.log.read_text().splitlines())
        return [row[1:] for row in rows if row[0] == kind]

    def dispatcher(self):
        ((path,),) = self.lines("dispatcher")
        return path

    def notes(self, stream=None):
        notes = (Note(r[0], int(r[1]), *r[2:11], sorted(r[11:])) for r in self.lines("note"))
        return [note for note in notes if stream in (None, note.stream)]

    def calls(self, stream):
        """Counts a stream's calls by name. They must nest, and each must have its own instance."""
        stacks, instances, counts = defaultdict(list), set(), Counter()
        for note in self.notes(stream):
            if note.type in (BEGIN, ARGS_BEGIN):
                assert note.instance not in instances
                instances.add(note.instance)
                stacks[note.thread].append((note.instance, note.name))
            else:
                assert stacks[note.thread].pop() == (note.instance, note.name)
                counts[note.name] += 1
        assert not any(stacks.values())
        return counts

    def assert_lived(self, stream, announcements=1):
        """It was announced as version 0.1 before anything, and finalized once after everything."""
        rows = (line.split("\t") for line in self.log.read_text().splitlines())
        life = [row for row in rows if row[1] == stream]
        assert [row for row in life if row[0] == "init"] == [life[0]] * announcements
        assert life[0] == ["init", stream, "0", "1", "0.1"]
        assert [row for row in life if row[0] == "finish"] == [life[-1]]
