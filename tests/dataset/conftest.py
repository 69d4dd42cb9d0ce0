import pytest
from support.sql import DuckDB, spark_in


@pytest.fixture(scope="session", params=["duckdb", pytest.param("spark", marks=pytest.mark.fleet)])
def engine(request, tmp_path_factory):
    if request.param == "duckdb":
        yield DuckDB()
        return
    with spark_in(tmp_path_factory.mktemp("spark")) as spark:
        yield spark


@pytest.fixture
def duckdb():
    return DuckDB()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "fleet"
