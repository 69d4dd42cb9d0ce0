"""Files from a debuginfod server that the test starts, and from servers that misbehave."""

import http.server
import os
import shutil
import socket
import subprocess
import threading
import urllib.request

import pytest
from support.binaries import UNKNOWN, build_id_of, names_in, record_at, sources_in
from support.tools import (
    PATIENCE,
    PROGRAMS,
    compile_program,
    need,
    perfsym,
    run,
    started,
    wait_until,
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_served(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(url, timeout=PATIENCE).close()
    except OSError:
        return False
    return True


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server's URL, and the one program that it has."""
    folder = tmp_path_factory.mktemp("served")
    source = shutil.copy(PROGRAMS / "names.c", folder)
    program = compile_program(folder / "demo", source, "-g", "-O1")
    port = free_port()
    command = [need("debuginfod"), "-F", "-d", ":memory:", "-c", "1", "-p", str(port), folder]
    shim = compile_program(folder / "shim.so", "loopback_only.c", "-shared", "-fPIC")
    environment = {**os.environ, "LD_PRELOAD": str(shim)}
    with started(*command, env=environment, stderr=subprocess.DEVNULL):
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: is_served(f"{url}/buildid/{build_id_of(program)}/executable"))
        yield url, program


@pytest.fixture(autouse=True)
def private_client(tmp_path, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "downloads"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def data(tmp_path, served):
    """A recording of a program that is not there."""
    return record_at(tmp_path / "perf.data", served[1], ["local_worker"], path=tmp_path / "demo")


def test_nothing_is_fetched_unless_asked(tmp_path, served, data):
    assert names_in(data) == [UNKNOWN]
    assert not (tmp_path / "downloads").exists()
    assert names_in(data, env={"DEBUGINFOD_URLS": served[0]}) == ["local_worker"]


def test_a_missing_program_is_fetched(served, data):
    sources = sources_in(data, f"--debuginfod={served[0]}").values()
    download = next(source for source in sources if source["kind"] == "download")
    assert download["verdict"] == "verified"
    assert {"symbols", "lines", "code"} <= set(download["used_for"])


def test_a_stripped_program_gets_its_debug_file(tmp_path, served, data):
    run(need("strip"), "-o", tmp_path / "demo", served[1])
    assert names_in(data, f"--debuginfod={served[0]}") == ["local_worker"]
    assert [path.name for path in tmp_path.glob("downloads/*/*")] == ["debuginfo"]


def test_source_is_fetched(tmp_path, served, data):
    flags = ["-i", data, "--stdio", "--root", tmp_path, f"--debuginfod={served[0]}"]
    assert "value = value * 3 + 1;" in perfsym("annotate", *flags, "local_worker").stdout


def test_a_wrong_answer_is_rejected(tmp_path, data):
    other = compile_program(tmp_path / "other", "names.c", "-O1", "-DWORKER=impostor").read_bytes()

    class Liar(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(other)

    with http.server.HTTPServer(("127.0.0.1", 0), Liar) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            flag = f"--debuginfod=http://127.0.0.1:{server.server_port}"
            assert names_in(data, flag) == [UNKNOWN]
            assert "rejected" in {source["verdict"] for source in sources_in(data, flag).values()}
        finally:
            server.shutdown()


def test_a_silent_server_is_given_up(data):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        flag = f"--debuginfod=http://127.0.0.1:{silent.getsockname()[1]}"
        result = perfsym("why", "-i", data, flag, env={"DEBUGINFOD_TIMEOUT": 1})
    assert result.stderr.count("debuginfod failed") == 1
    assert "not asked again" in result.stdout
