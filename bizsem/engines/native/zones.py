"""A session's zone, as each engine sets it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime

from bizsem.base import zones
from bizsem.base.values import Value
from bizsem.engines.native.tables import Relation, Rows

_SETTINGS = {"postgres": "SET LOCAL TimeZone = '{}'", "mysql": "SET time_zone = '{}'", "spark": "SET TIME ZONE '{}'"}


def zone_setting(engine: str, zone: str) -> str:
    """`zone` is a name of the tz database, so it needs no escaping."""
    offset = fixed_offset(zone) if engine == "mysql" else None
    return _SETTINGS[engine].format(offset or zone)


def fixed_offset(zone: str) -> str | None:
    """MySQL knows offsets even without its zone tables. The tz database counts its fixed zones westward."""
    if zone == "UTC":
        return "+00:00"
    west = re.fullmatch(r"Etc/GMT([-+][0-9]+)", zone)
    return f"{-int(west[1]):+03}:00" if west else None


def on_session_clock(relations: Sequence[Relation], rows: Rows, zone: str) -> Rows:
    """MySQL holds instants as DATETIME here, so they are stored as a TIMESTAMP column would show them."""
    if zone == "UTC":
        return rows

    def shown(cell: Value, sql_type: str) -> Value:
        if sql_type != "TIMESTAMPTZ" or not isinstance(cell, datetime):
            return cell
        return cell + zones.offset_at(cell, zone)

    moved = {}
    for layout in (relation.layout for relation in relations):
        types = [sql_type for _, sql_type in layout.columns]
        moved[layout.name] = [tuple(map(shown, row, types)) for row in rows[layout.name]]
    return moved
