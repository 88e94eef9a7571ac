"""Running queries on ledgers."""

from collections.abc import Mapping
from typing import Any

from bizsem.engines.client import Engine, Limits
from bizsem.engines.protocol import Failure, Prepared, ResultSet
from bizsem.engines.target import TITLES, Target, target_of
from bizsem.sql.front.catalog import Clock

__all__ = [
    "Clock",
    "Engine",
    "Failure",
    "Limits",
    "Prepared",
    "ResultSet",
    "Target",
    "open_engine",
    "target_of",
    "title_of",
]


def open_engine(target: Target, limits: Limits) -> Engine:
    """To be used as a context manager."""
    if target.engine == "duckdb":
        return Engine(limits, target)
    from bizsem.engines.native.client import NativeEngine  # slow to import, and most checks never need it

    return NativeEngine(limits, target)


def title_of(engine: Mapping[str, Any]) -> str:
    """The product's name, from an engine's `to_json`."""
    if "MariaDB" in engine["version"]:
        return "MariaDB"
    return TITLES.get(engine["name"], Engine.title)
