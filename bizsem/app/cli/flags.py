"""Flags that several commands share."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bizsem.base.diagnostics import printable

if TYPE_CHECKING:
    from bizsem.warehouse.data import DataOptions


def path(text: str) -> Path:
    if not text:  # an unset variable must not mean the current folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _revision_id(text: str) -> int | str:
    """As in a policy, 2 is a number and "2" is text."""
    if re.fullmatch(r'[0-9]{1,70}|"[^"\\]*"', text):
        return int(text) if text.isdigit() else text[1:-1]
    return text


def add_request(command: argparse.ArgumentParser, revision: bool = True) -> argparse._ArgumentGroup:
    group = command.add_argument_group("what to compute (each overrides the policy)")
    group.add_argument("--metric", metavar="NAME", help="the metric, if the policy has several")
    if revision:
        group.add_argument("--revision", type=_revision_id, metavar="ID", help="a revision other than the last")
    group.add_argument("--period", help="2026, 2026-Q1, 2026-03, 2026-03-10..2026-03-20, or all")
    group.add_argument("--cutoff", metavar="DATE", help="count only rows known by this day; none lifts it")
    group.add_argument("--by", metavar="NAMES", help="split the total, as in month,currency")
    return group


def add_reading(group: argparse._ActionsContainer) -> None:
    """How a query is run and its result is read."""
    group.add_argument("--today", metavar="DATE", help="what the query's clock reads (the cutoff)")
    group.add_argument("--value", metavar="COLUMN", help="the value: a column (the last), an expression, or count(*)")
    group.add_argument("--date-column", metavar="COLUMN", help="the column with the result's days, weeks or months")
    add_params(group)


def add_params(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--param", action="append", dest="params", metavar="NAME=VALUE", help="bind a parameter or a {{ template }}"
    )


def add_target(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("dialect and engine")
    group.add_argument("--dialect", metavar="NAME", help="what the SQL is written in (duckdb, or the engine's)")
    group.add_argument("--engine", metavar="ENGINE", help="duckdb, sqlite, spark, or a server's URL")
    add_session_zone(group)


def add_session_zone(command: argparse._ActionsContainer) -> None:
    command.add_argument(
        "--session-zone", metavar="ZONE", help="the SQL session's time zone (Snowflake: America/Los_Angeles; else UTC)"
    )


def add_limits(
    command: argparse.ArgumentParser, timeout: str = "for each run of a query (10)"
) -> argparse._ArgumentGroup:
    group = command.add_argument_group("limits")
    group.add_argument("--timeout", type=float, default=10, metavar="SECONDS", help=timeout)
    group.add_argument("--memory", type=int, default=2048, metavar="MB", help="for the engine (2048)")
    return group


def add_scheduler(group: argparse._ActionsContainer) -> None:
    group.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster, as in tcp://HOST:8786")


def add_output(
    command: argparse.ArgumentParser, verbose: bool = True, formats: tuple[str, ...] = ("text", "json")
) -> argparse._ArgumentGroup:
    group = command.add_argument_group("output")
    group.add_argument("--format", choices=formats, default="text", help="text is for people, the rest for programs")
    if verbose:
        group.add_argument("-v", "--verbose", action="store_true", help="show every row and column of a ledger")
    return group


def request(options: argparse.Namespace) -> dict[str, Any]:
    """What `add_request` read, as keyword arguments for the API or for `Overrides`."""
    return {
        name: value for name, value in vars(options).items() if name in ("metric", "revision", "period", "cutoff", "by")
    }


def data(given: DataOptions | None) -> dict[str, Any]:
    """What `data_options` read, as keyword arguments for the API."""
    if given is None:
        return {}
    return {
        "data": given.path,
        "date_order": given.date_order,
        "decimal": given.decimal,
        "check_rules": given.check_rules,
    }


def print_source(text: str) -> None:
    """A policy or SQL. Into a pipe it goes as UTF-8 whatever the locale, since an escaped text is another text."""
    if sys.stdout.isatty():
        print(printable(text), end="")
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(text.encode())
    else:
        print(text, end="")


def print_json(document: object, is_long: bool = False) -> None:
    """Python takes ten times as long to indent a document as to write it."""
    print(json.dumps(document, indent=None if is_long else 2))
