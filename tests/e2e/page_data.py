"""The page's resources, from an exported file and from `kernpath view`."""

import base64
import gzip
import http.client
import json
import re
import signal
import subprocess
from contextlib import contextmanager
from itertools import accumulate
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from harness import TIMEOUT_S

BLOCK = re.compile(r'<script type="application/gzip" id="data/([\w/-]+)">([\w+/=]*)</script>')


def need_page(result):
    if "built without the page" in result:
        pytest.skip("the page was not built: esbuild is missing")


class Resources:
    def __getitem__(self, name):
        packed = self.packed(name)
        return packed and json.loads(gzip.decompress(packed).decode("utf-8"))

    def leaves(self, layer, process=0, level=0, index=0):
        """The finest tiles that there are, in the order of time."""
        tile = self[f"{layer}/{process}/{level}/{index}"]
        if not tile or tile["exact"]:
            return [tile] if tile else []
        finer = (self.leaves(layer, process, level + 1, 4 * index + i) for i in range(4))
        return sum(finer, [])

    def spans(self, kind, process=0):
        """Each single span once, though one on a border is in two tiles."""
        tiles = self.leaves("derived" if kind in ("gaps", "steps") else "events", process)
        return [
            span
            for tile in tiles
            for span in spans_of(tile, kind)
            if span.start >= tile["from_ns"] or tile is tiles[0]
        ]

    def stack(self, path, process=0):
        paths, frames = self[f"paths/{process}"], []
        while path:
            frames.insert(0, paths["frames"][paths["frame"][path]])
            path = paths["parent"][path]
        return frames


def tracks_of(tile, kind):
    return [track for track in tile["tracks"] if track["kind"] == kind]


def spans_of(tile, kind):
    for track in tracks_of(tile, kind):
        columns = track["spans"]
        for i, offset in enumerate(accumulate(columns["step"])):
            span = {key: column[i] for key, column in columns.items()}
            span |= tile["sites"][span["site"]]
            span |= dict(name=tile["names"][span["name"]], start=tile["from_ns"] + offset)
            yield SimpleNamespace(**span, track=track, tile=tile)


def points_of(tile, track):
    points = track["points"]
    times = (tile["from_ns"] + offset for offset in accumulate(points["step"]))
    return list(zip(times, points["low"], points["high"]))


class File(Resources):
    def __init__(self, trace, *flags):
        self.path = trace.kp.folder / "page.html"
        command = ["export", "--format", "html", "-o", self.path, trace.path, *flags]
        result = trace.kp.run(*command, status=None)
        need_page(result.stderr)
        assert result.returncode == 0, result.stderr
        self.stderr = result.stderr
        self.text = self.path.read_text(encoding="utf-8")
        self.blocks = dict(BLOCK.findall(self.text))

    def packed(self, name):
        return self.blocks.get(name) and base64.b64decode(self.blocks[name], validate=True)


class Server(Resources):
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        if not self.address:
            need_page(message := process.stderr.read())
            pytest.fail(message)
        self.port, self.root = urlsplit(self.address).port, urlsplit(self.address).path

    def ask(self, path, host="127.0.0.1", method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        connection.putrequest(method, path, skip_host=True)
        if host is not None:
            connection.putheader("Host", host)
        connection.endheaders()
        response = connection.getresponse()
        return response.status, response.read()

    def packed(self, name):
        status, body = self.ask(f"{self.root}data/{name}")
        assert status in (200, 404), body
        return body if status == 200 else None


@contextmanager
def served(trace, *flags, env=None, browser=None):
    kp = trace.kp
    with subprocess.Popen(
        [kp.executable, "view", trace.path, *flags, *([] if browser else ["--no-browser"])],
        cwd=kp.folder,
        env=kp.env | {k: str(v) for k, v in dict(env or {}, BROWSER=browser or "").items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield (server := Server(process))
        finally:
            process.send_signal(signal.SIGINT)
        server.stderr = process.stderr.read()
        assert process.wait(TIMEOUT_S) == 0, server.stderr
