"""Where the data is, and what its files leave open."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import usage_error
from bizsem.base.values import listed

if TYPE_CHECKING:
    from bizsem.engines import Target

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = ("point", "comma")


@dataclass(frozen=True)
class DataOptions:
    path: Path
    date_order: str | None = None
    decimal: str | None = None
    check_rules: bool = True
    discreet: bool = False  # show no cell but the key and the columns that a broken rule reads

    def __post_init__(self) -> None:
        if re.match(r"(postgres(ql)?|mysql|mariadb|sc)(\+\w+)?:/", self.path.as_posix()):
            raise usage_error("--data takes a file or a folder, not a URL", "eval and diff take a server with --engine")
        for what, given, known in (("date order", self.date_order, DATE_ORDERS), ("mark", self.decimal, DECIMAL_MARKS)):
            if given is not None and given not in known:
                raise usage_error(f"there is no {what} {given!r}", f"choose {listed(known, 'or')}")


@dataclass(frozen=True)
class ServerOptions:
    target: Target
    path: str  # what reports call it, which holds no password
    check_rules: bool = True
    discreet = True  # rows stay on the server


def on_server(
    engine: str, path: object, date_order: str | None, decimal: str | None, check_rules: bool
) -> ServerOptions:
    """Raises UsageError if any option is about files."""
    from bizsem.engines.addresses import shown
    from bizsem.engines.target import target_of

    target = target_of(None, engine)
    if path is not None:
        raise usage_error("--data and --engine each name the data", "pass one of them")
    if date_order or decimal:
        raise usage_error("--date-order and --decimal are about files, and a server's columns have types")
    if target.engine in ("duckdb", "sqlite"):
        raise usage_error(f"{target.engine} is no server that holds data", "name its file with --data")
    return ServerOptions(target, shown(target.address) if target.address else "the local Spark session", check_rules)
