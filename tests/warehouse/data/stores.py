"""Ledgers written as users keep them, and a small policy to read odd files against."""

import csv
import sqlite3
from contextlib import closing
from datetime import date, datetime
from fractions import Fraction

import duckdb
from support import definition, write

from bizsem.base.values import format_value
from bizsem.ir.ledger_sql import create_table, insert_rows, quoted
from bizsem.warehouse.data import DataOptions, evaluate_data


def fill(database, schema, ledger):
    for name, table in schema.tables.items():
        database.execute(create_table(quoted(name), table).replace(" NOT NULL", ""))
        if ledger[name]:
            database.execute(insert_rows(quoted(name), table, ledger[name]))


def as_duckdb(folder, schema, ledger):
    with duckdb.connect(folder / "books.duckdb") as database:
        fill(database, schema, ledger)
    return folder / "books.duckdb"


def as_parquet(folder, schema, ledger):
    with duckdb.connect() as database:
        fill(database, schema, ledger)
        for name in schema.tables:
            database.table(quoted(name)).write_parquet(str(folder / f"{name}.parquet"))
    return folder


def as_sqlite(folder, schema, ledger):
    """SQLite keeps decimals as floats, dates as text and booleans as integers."""
    with closing(sqlite3.connect(folder / "books.db")) as database, database:
        for name, table in schema.tables.items():
            database.execute(create_table(quoted(name), table))
            rows = [[row[column] for column in table.columns] for row in ledger[name]]
            stored = [[format_value(c) if isinstance(c, date | Fraction) else c for c in row] for row in rows]
            database.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * len(table.columns))})", stored)
    return folder / "books.db"


def as_csv(folder, schema, ledger, spell=format_value, heading=str, encoding="utf-8", title=(), **dialect):
    for name, table in schema.tables.items():
        with (folder / f"{name}.csv").open("w", encoding=encoding, newline="") as stream:
            rows = ([None if row[c] is None else spell(row[c]) for c in table.columns] for row in ledger[name])
            csv.writer(stream, **dialect).writerows([*title, map(heading, table.columns), *rows])
    return folder


def as_german_sheet(folder, schema, ledger):
    def spell(value):
        if isinstance(value, bool):
            return "WAHR" if value else "FALSCH"
        if isinstance(value, date):
            return value.strftime("%d.%m.%Y %H:%M:%S" if isinstance(value, datetime) else "%d.%m.%Y")
        if isinstance(value, str):
            return f" {value} "
        whole, point, fraction = format_value(abs(value)).partition(".")
        return "-" * (value < 0) + f"{int(whole):,}".replace(",", ".") + "," * bool(point) + fraction

    def heading(name):
        return name.replace("_", " ").title()

    return as_csv(folder, schema, ledger, spell, heading, "utf-16", [["Export"], []], delimiter=";")


def evaluated(folder, columns, by=None, amount="1", check_rules=False, data=None, **options):
    """`amount` summed over a table t with these columns, which the caller has put in the folder."""
    split = f"by {', '.join(f'{name} = r.{name}' for name in by.split(','))}" if by else ""
    policy = write(folder, "p.bz", f"table t {{\n{columns}\n}}\nmetric m {{\n add r in t amount {amount} {split}\n}}")
    return evaluate_data(definition(policy, by=by), DataOptions(data or folder, check_rules=check_rules, **options))


def cells(folder, column_type, data=None, **options):
    """The column v of t as it was read, in the order of the column id."""
    result = evaluated(folder, f"id int\nv {column_type}", "id,v", data=data, **options)
    return [value for _, value in result.outcome.values]
