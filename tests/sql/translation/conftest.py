from contextlib import ExitStack

import pytest
from constructs import SCHEMA

from bizsem.engines import Limits, open_engine, target_of


@pytest.fixture(scope="session")
def engine_for():
    engines = {}

    def opened(dialect, address="duckdb"):
        if (dialect, address) not in engines:
            engines[dialect, address] = stack.enter_context(open_engine(target_of(dialect, address), Limits(60)))
            engines[dialect, address].use(SCHEMA)
        return engines[dialect, address]

    with ExitStack() as stack:
        yield opened
