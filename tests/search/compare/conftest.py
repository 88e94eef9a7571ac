import pytest

from bizsem.engines import Limits, open_engine, target_of


@pytest.fixture(scope="session")
def engines():
    with (
        open_engine(target_of("duckdb", None), Limits()) as one,
        open_engine(target_of("sqlite", None), Limits()) as other,
    ):
        yield {"duckdb": one, "sqlite": other}


@pytest.fixture
def duck(engines):
    return engines["duckdb"]
