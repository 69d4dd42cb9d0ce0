import pytest
from support.counting import GETPPID, need_counting
from support.tools import compile_program


@pytest.fixture(scope="session")
def counted(tmp_path_factory):
    need_counting()
    output = tmp_path_factory.mktemp("counted") / "counted"
    return compile_program(output, "-O1", "-g", "-pthread", "counted.c")


@pytest.fixture
def tracing():
    need_counting("-e", GETPPID)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
