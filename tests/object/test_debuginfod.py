"""Files from a debuginfod server that the test starts, and from servers that misbehave."""

import contextlib
import functools
import http.server
import os
import shutil
import signal
import socket
import subprocess
import threading
import urllib.request

import pytest
from support.binaries import UNKNOWN, build_id_of, names_in, record_at, sources_in
from support.tools import (
    PATIENCE,
    PERFSYM,
    PROGRAMS,
    compile_program,
    need,
    perfsym,
    run,
    started,
    wait_until,
    write,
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


@contextlib.contextmanager
def serving(handler):
    """Yields the flag that names the server."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"--debuginfod=http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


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

    with serving(Liar) as flag:
        assert names_in(data, flag) == [UNKNOWN]
        assert "rejected" in {source["verdict"] for source in sources_in(data, flag).values()}


PART = b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + bytes(5000)


@pytest.mark.parametrize(
    ("answer", "place"),
    [(b"", "DEBUGINFOD_CACHE_PATH"), (b"", "XDG_CACHE_HOME"), (PART, "HOME")],
    ids=["silent", "silent_xdg", "halfway"],
)
def test_a_stalled_server_is_given_up_and_not_remembered(tmp_path, data, answer, place):
    """With its retries the client would never give up by itself."""
    done = threading.Event()

    class Staller(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(answer)
            done.wait()

    (tmp_path / "cache").mkdir()
    settings = {"DEBUGINFOD_TIMEOUT": 1, "DEBUGINFOD_RETRY_LIMIT": 1_000_000}
    settings |= {"DEBUGINFOD_CACHE_PATH": "", place: tmp_path / "cache"}
    with serving(Staller) as flag:
        try:
            result = perfsym("why", "-i", data, flag, env=settings)
        finally:
            done.set()
    assert result.stderr.count("debuginfod failed") == 1
    assert "not asked again" in result.stdout
    assert list(tmp_path.glob("cache/**/cache_clean_interval_s"))
    assert not list(tmp_path.glob("cache/**/executable*"))


@pytest.mark.parametrize(("name", "jobs"), [("SIGINT", 1), ("SIGTERM", 4)])
def test_a_signal_leaves_nothing_in_the_clients_cache(tmp_path, data, name, jobs):
    number = signal.Signals[name]
    with socket.create_server(("127.0.0.1", 0)) as server:
        flags = "--jobs", jobs, f"--debuginfod=http://127.0.0.1:{server.getsockname()[1]}"
        restore = functools.partial(signal.signal, number, signal.SIG_DFL)
        server.settimeout(PATIENCE)
        with (
            started(PERFSYM, "script", "-i", data, *flags, preexec_fn=restore) as process,
            server.accept()[0] as connection,
        ):
            connection.sendall(PART)
            assert list(tmp_path.glob("downloads/*/executable.*"))
            process.send_signal(number)
            assert process.wait(PATIENCE) == -number
    assert not list(tmp_path.glob("downloads/*/executable*"))


def test_a_stalled_source_is_not_remembered(tmp_path, served):
    program = write(tmp_path / "root/demo", served[1])
    data = record_at(tmp_path / "perf.data", program, ["local_worker"], path="/demo")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        flags = "--root", program.parent, f"--debuginfod=http://127.0.0.1:{silent.getsockname()[1]}"
        result = perfsym("annotate", "-i", data, "--stdio", *flags, env={"DEBUGINFOD_TIMEOUT": 1})
    assert "debuginfod failed" in result.stderr
    assert not list(tmp_path.glob("downloads/*/source*"))


@pytest.mark.parametrize("is_silent", [False, True], ids=["failing", "silent"])
def test_a_run_asks_no_more_for_many_recordings_than_for_one(tmp_path, data, is_silent):
    requests, done = [], threading.Event()

    class Unhelpful(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if is_silent:
                done.wait()
            else:
                self.send_error(503)  # the client would itself remember a 404

    def requests_for(count, flag):
        copies = [write(tmp_path / f"{number}.data", data) for number in range(count)]
        cache = tmp_path / f"cache-{count}"
        settings = {"DEBUGINFOD_TIMEOUT": 1, "DEBUGINFOD_RETRY_LIMIT": 0}
        settings["DEBUGINFOD_CACHE_PATH"] = cache
        requests.clear()
        perfsym("export", "--format=folded", flag, *copies, env=settings)
        return sorted(requests)

    with serving(Unhelpful) as flag:
        try:
            assert requests_for(5, flag) == requests_for(1, flag) != []
        finally:
            done.set()
