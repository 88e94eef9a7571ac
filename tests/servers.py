"""Where the tests find real engines. .ci/servers starts PostgreSQL and MariaDB."""

import os

import pytest

_VARIABLES = {
    "postgres": "BIZSEM_TEST_POSTGRES",
    "mysql": "BIZSEM_TEST_MYSQL",
    "spark": "BIZSEM_TEST_SPARK",
    "zetasql": "BIZSEM_TEST_ZETASQL",
}


def engine_address(name):
    """What --engine takes for a dialect's own engine. Without one the test is skipped, or in CI fails."""
    if name == "sqlite":
        return name
    if address := os.environ.get(_VARIABLES[name]):
        return address
    reason = f"needs a real {name} engine: set {_VARIABLES[name]} to its address, as .ci/run does"
    if os.environ.get("BIZSEM_CI") == "1":
        pytest.fail(reason)
    pytest.skip(reason)
