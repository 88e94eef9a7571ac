"""Finding each question's database. A name is only ever matched against a folder's entries, never used as a path."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from bizsem.base.diagnostics import UsageError, suggest, usage_error
from bizsem.base.encoding import Encodings, named_encodings
from bizsem.base.files import database_kind, read_sql, reading
from bizsem.base.values import listed
from bizsem.research.scoring.layout import visible

_DATABASE_ENDINGS = (".sqlite", ".sqlite3", ".db", ".db3", ".duckdb", ".ddb")
_TABLE_ENDINGS = (".csv", ".tsv", ".gz", ".parquet")
_MOST_SCRIPT_BYTES = 200_000_000
_FORMS = "a database is a SQLite or DuckDB file, a SQL script, or a folder with schema.sql and its rows"


class Form(StrEnum):
    SQLITE = "sqlite"
    DUCKDB = "duckdb"
    SCRIPTS = "scripts"
    TABLES = "tables"  # a folder with a CSV or Parquet file for each


@dataclass(frozen=True)
class Database:
    form: Form
    files: tuple[Path, ...]  # the file, the scripts in the order they run, or the folder of tables
    schema: Path | None = None  # DDL that stands in for what the database says of itself
    encodings: Encodings = field(default_factory=named_encodings)  # other processes read its files

    @property
    def path(self) -> Path:
        return self.files[0]

    def fingerprint(self) -> str:
        """Changes whenever the contents may have. Reading them would take too long: some are many gigabytes."""
        files = sorted(self.path.rglob("*")) if self.form == Form.TABLES else self.files
        logs = [Path(f"{self.path}{ending}") for ending in ("-wal", "-journal", ".wal")]
        states = ((file, file.stat()) for file in (*files, *logs, self.schema) if file and file.exists())
        return str([(str(file), state.st_size, state.st_mtime_ns, state.st_ctime_ns) for file, state in states])


def read_script(file: Path) -> str:
    with reading(file):
        return read_sql(file, _MOST_SCRIPT_BYTES)


def find_databases(
    data: Path, names: Collection[str | None], schema: Path | None
) -> dict[str | None, Database | UsageError]:
    """A bank that names one database at most may be given that database itself, whatever it is called."""
    if not data.exists():
        raise usage_error(f"cannot read {data}: there is no such file or folder")
    named = {name for name in names if name}
    entries = visible(data) if data.is_dir() else [data]
    found: dict[str | None, Database | UsageError] = {}
    for name in names:
        try:
            place = _called(name or (min(named) if len(named) == 1 else None), entries)
            if place is None and (len(named) > 1 or (name and data.is_dir() and not _is_database(entries))):
                raise _missing(name, data, entries)
            found[name] = _database((place or data).absolute(), schema and schema.absolute())
        except UsageError as error:
            found[name] = error
    if schema and len({each for each in found.values() if isinstance(each, Database)}) > 1:
        raise usage_error("--schema is for one database, but the bank uses several")
    return found


def _called(name: str | None, entries: list[Path]) -> Path | None:
    if name is None:
        return None
    wanted = [name + ending for ending in (*_DATABASE_ENDINGS, "", ".sql")]
    exact = (entry for each in wanted for entry in entries if entry.name == each)
    alike = (entry for each in wanted for entry in entries if entry.name.lower() == each.lower())
    return next(exact, None) or next(alike, None)


def _is_database(entries: list[Path]) -> bool:
    has_schema = any(entry.name.lower() == "schema.sql" for entry in entries)
    return has_schema or bool(_ending(entries, _TABLE_ENDINGS)) or len(_ending(entries, _DATABASE_ENDINGS)) == 1


def _missing(name: str | None, data: Path, entries: list[Path]) -> UsageError:
    if name is None:
        return usage_error("the record names no database")
    others = [entry.stem for entry in entries if entry.is_dir() or entry.suffix.lower() in _DATABASE_ENDINGS]
    hint = suggest(name, others, "databases") or "pass --data, with a file or a folder named after each database"
    return usage_error(f"there is no database {name} in {data}", hint)


def _ending(entries: list[Path], endings: Collection[str]) -> list[Path]:
    return [entry for entry in entries if entry.suffix.lower() in endings]


def _database(place: Path, schema: Path | None) -> Database:
    if not place.is_dir():
        return Database(_form_of(place), (place,), schema)
    entries = visible(place)
    if files := _ending(entries, _DATABASE_ENDINGS):
        own = [file for file in files if file.stem.lower() == place.name.lower()] or files
        if len(own) > 1:
            names = listed(file.name for file in own[:6])
            raise usage_error(f"{place} holds several databases: {names}", "name one in each record's `database`")
        return _database(own[0], schema)
    ddl, rows = (_called(name, _ending(entries, [".sql"])) for name in ("schema.sql", "data.sql"))
    if _ending(entries, _TABLE_ENDINGS) and not rows:
        if not (schema or ddl):
            hint = "put its CREATE TABLE statements in schema.sql beside them, or pass --schema"
            raise usage_error(f"nothing says which rows the tables in {place} may hold", hint)
        return Database(Form.TABLES, (place,), schema or ddl)
    if ddl is None:
        raise usage_error(f"there is no database in {place}", _FORMS)
    return Database(Form.SCRIPTS, (ddl, rows) if rows else (ddl,), schema)


def _form_of(file: Path) -> Form:
    with reading(file):
        if not file.is_file():
            raise usage_error(f"cannot read {file}: it is not a regular file", _FORMS)
        if kind := database_kind(file):
            return Form(kind)
        if not file.stat().st_size:
            raise usage_error(f"cannot read {file}: it is empty", _FORMS)
    if file.suffix.lower() != ".sql":
        raise usage_error(f"cannot read {file}: it is neither a SQLite nor a DuckDB file", _FORMS)
    return Form.SCRIPTS
