import pytest
from constructs import SCHEMA


@pytest.fixture(scope="session")
def engine_for(shared_engine):
    def with_sample_tables(dialect, address="duckdb"):
        engine = shared_engine(dialect, address)
        engine.use(SCHEMA)
        return engine

    return with_sample_tables
