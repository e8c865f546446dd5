"""`kernpath view`: what it serves, and to whom. Each test asks only the server that it started."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import FIXTURES
from page_data import File, served


@pytest.fixture
def trace(kp):
    return kp.open(FIXTURES / "heat-cuda.kpath")


def test_it_serves_what_the_file_holds_also_to_many_at_once(kp, trace):
    eager = kp.open(FIXTURES / "gpt2-eager.kpath")
    file = File(eager, "--base", trace.path)
    names = list(file.blocks) * 2
    with served(eager, "--base", trace.path) as server, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(server.__getitem__, names)) == [file[name] for name in names]
        status, page = server.ask(server.root)
    assert status == 200 and b"connect-src 'self'" in page and b'id="data/' not in page


def test_it_listens_on_loopback_alone_and_prints_the_tunnel(trace):
    with served(trace) as server:
        tables = [path.read_text() for path in Path("/proc/net").glob("tcp*")]
        listeners = re.findall(rf"(\w+):{server.port:04X} \S+ 0A ", "".join(tables))
    assert listeners == ["0100007F"]
    assert f"ssh -N -L {server.port}:127.0.0.1:{server.port} " in server.stderr


def test_it_answers_nothing_without_its_own_token(trace):
    with served(trace) as server, served(trace) as other:
        token = server.root.strip("/")
        assert re.fullmatch("[0-9a-f]{32}", token) and other.root != server.root
        nearly = token[:-1] + ("1" if token[-1] == "0" else "0")
        wrong = (f"/{word}/" for word in (nearly, token[:-1], token + "0", "x/" + token))
        for root in ("/", other.root, *wrong):
            for path in (root, root + "data/manifest"):
                status, body = server.ask(path)
                assert status == 403 and token.encode() not in body and b"heat" not in body, path


def test_it_answers_only_to_the_names_of_loopback(trace):
    with served(trace) as server:
        path = server.root + "data/manifest"
        for host in (f"127.0.0.1:{server.port}", "localhost:8000", "LOCALHOST"):
            assert server.ask(path, host)[0] == 200, host
        for host in ("other.test", "localhost.test", "127.0.0.1.test", "localhost:1@a", "", None):
            assert server.ask(path, host)[0] == 403, host


def test_it_serves_nothing_but_the_trace(kp, trace):
    (kp.folder / "notes.txt").write_text("private")
    with served(trace) as server:
        levels = server["manifest"]["levels"]
        names = "notes.txt data/notes.txt data/../notes.txt data/%2e%2e/%2e%2e/notes.txt data/"
        for name in [*names.split(), f"data/{kp.folder}/notes.txt"]:
            status, body = server.ask(server.root + name)
            assert status in (403, 404) and b"private" not in body, name
        absent = "diff report/calls report/x paths/1 paths/-1 paths/0/ events/0/0/1 events/0/1/4"
        for name in [*absent.split(), f"events/0/{levels}/0", "events/0/1/" + "9" * 30]:
            assert server[name] is None, name
        assert server[f"derived/0/{levels - 1}/{4 ** (levels - 1) - 1}"]["exact"]
        for method in ("PUT", "POST", "DELETE", "OPTIONS"):
            assert server.ask(server.root + "data/manifest", method=method)[0] == 405


def test_the_browser_gets_a_private_file_and_not_the_token(kp, trace):
    browser, told = kp.folder / "browser", kp.folder / "told"
    browser.write_text(f'#!/bin/sh\necho "$@" > "{told}"\n')
    browser.chmod(0o700)
    kp.execute("mkfifo", told)
    with served(trace, browser=browser, env={"TMPDIR": kp.folder}) as server:
        file = Path(kp.execute("cat", told).stdout.strip())
        assert server.root.strip("/") not in str(file) and server.address in file.read_text()
        assert not (file.stat().st_mode | file.parent.stat().st_mode) & 0o077
    assert not file.parent.exists()


def test_a_missing_browser_leaves_the_server_running(trace):
    with served(trace, browser="/absent/browser") as server:
        assert server["manifest"]["complete"]
    assert "cannot start /absent/browser" in server.stderr


def test_a_trace_that_goes_away_is_an_error_and_not_the_end(kp, trace):
    copy = kp.open(shutil.copytree(trace.path, kp.folder / "copy.kpath"))
    with served(copy) as server:
        shutil.rmtree(copy.path)
        for name in ("events/0/0/0", "report/tree"):
            status, body = server.ask(f"{server.root}data/{name}")
            assert status == 500 and b"copy.kpath" in body
        assert server["manifest"]["complete"]


def test_bad_usage_is_refused_before_it_serves(kp, trace):
    with served(trace) as server:
        for words, cause in [
            ([trace.path, "--port", server.port], "choose another port"),
            ([trace.path, "--port", 70000], "--port"),
            ([trace.path, "--base", "absent.kpath"], "absent.kpath"),
            ([trace.path, "absent.kpath"], "absent.kpath"),
            ([FIXTURES / "stuck.kpath", "--strict"], "incomplete"),
        ]:
            result = kp.run("view", "--no-browser", *words, status=2)
            assert cause in result.stderr and not result.stdout
