"""Sources and seeds from dbt's catalog.json, with the tests in manifest.json as their constraints."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from bizsem.base.diagnostics import usage_error
from bizsem.base.files import read_json
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.sql.dialects import DIALECTS
from bizsem.warehouse.draft.model import Check, DraftTable, Findings, ForeignKey
from bizsem.warehouse.draft.sql_types import typed_column

MOST_BYTES = 500_000_000
_GENERATE = "`dbt docs generate` writes it"
_DIALECT_OF = {"sqlserver": "tsql", "fabric": "tsql", "synapse": "tsql", "mariadb": "mysql"}
_CALL = re.compile(r"""\b(source|ref)\(\s*["']([^"']*)["'](?:\s*,\s*["']([^"']*)["'])?""")


def find_catalog(path: Path) -> Path | None:
    """Given the file, the manifest beside it, dbt's target folder or the project."""
    if not path.is_dir():
        if path.suffix.lower() != ".json":
            return None
        if path.name != "manifest.json" or not path.exists():
            return path
        path = path.parent
    folder = path / "target" if (path / "dbt_project.yml").exists() else path
    if (folder / "catalog.json").exists():
        return folder / "catalog.json"
    if folder != path or (folder / "manifest.json").exists():
        raise usage_error(f"{folder} has no catalog.json, which holds the columns' types", _GENERATE)
    return None


def read_catalog(path: Path, dialect: str | None) -> Findings:
    catalog, beside = _document(path), path.with_name("manifest.json")
    manifest = _document(beside) if beside.exists() else {}
    adapter = str(_object(manifest, "metadata").get("adapter_type"))
    adapter = _DIALECT_OF.get(adapter, adapter)
    entries, nodes = _entries(catalog), _entries(manifest)
    dialect = dialect or (adapter if adapter in DIALECTS else _dialect_of_types(entries))
    tables = _tables(entries, dialect, path)
    if not tables:
        raise usage_error(f"{path} lists no tables with columns", f"{_GENERATE}, once the tables are in the warehouse")
    by_call = {_call_of(node): tables[id_] for id_, node in nodes.items() if id_ in tables}
    for node in nodes.values():
        if "test_metadata" in node and _object(node, "config").get("enabled") is not False:
            _apply_test(node, tables, by_call)
    distinct = list(dict.fromkeys(tables.values()))
    for table in distinct:
        _choose_key(table)
    missing = [id_ for id_ in nodes if id_.startswith(("source.", "seed.")) and id_ not in tables]
    notes = [f"not drafted: {id_} (the catalog does not have it)" for id_ in missing]
    return Findings(distinct, f"a dbt catalog of {dialect} types, {'with' if manifest else 'without'} tests", notes)


def _document(path: Path) -> dict[str, Any]:
    document = read_json(path, MOST_BYTES, _GENERATE)
    if not isinstance(document, dict) or not {"nodes", "sources"} & document.keys():
        raise usage_error(f"{path} is not one of dbt's: it has neither sources nor nodes", _GENERATE)
    return document


def _object(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := parent.get(key), dict) else {}


def _members(parent: dict[str, Any], key: str) -> dict[str, dict[str, Any]]:
    listed = _object(parent, key)
    return {name: _object(listed, name) for name in listed}


def _entries(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return _members(document, "sources") | _members(document, "nodes")


def _dialect_of_types(entries: dict[str, dict[str, Any]]) -> str:
    columns = (column for entry in entries.values() for column in _members(entry, "columns").values())
    types = {str(column.get("type")).upper() for column in columns}
    signs = {"INT64": "bigquery", "NUMBER": "snowflake", "TIMESTAMP_NTZ": "snowflake", "DATETIME2": "tsql"}
    return next((dialect for sign, dialect in signs.items() if sign in types), "postgres")


def _tables(entries: dict[str, dict[str, Any]], dialect: str, file: Path) -> dict[str, DraftTable]:
    """By dbt's id. A seed that is also a source is one table."""
    by_path: dict[tuple[str, ...], DraftTable] = {}
    tables = {}
    for id_, entry in entries.items():
        metadata, columns = _object(entry, "metadata"), _members(entry, "columns")
        if not metadata.get("name") or not isinstance(metadata["name"], str):
            raise usage_error(f"{file}: {id_} has no metadata.name", _GENERATE)
        path = tuple(
            part for key in ("database", "schema", "name") if isinstance(part := metadata.get(key), str) and part
        )
        if columns:
            tables[id_] = table = by_path.setdefault(path, DraftTable(path, is_derived=True))
            table.is_derived &= not id_.startswith(("source.", "seed."))
            if not table.columns:
                _add_columns(table, columns, dialect)
    # The database differs between dbt's targets, so it is named only where it tells two tables apart.
    short = [path[-2:] for path in by_path]
    for table in by_path.values():
        table.path = table.path[-2:] if short.count(table.path[-2:]) == 1 else table.path
    return tables


def _add_columns(table: DraftTable, columns: dict[str, Any], dialect: str) -> None:
    def position(name: str) -> float:
        index = str(columns[name].get("index"))
        return float(index) if re.fullmatch(r"[0-9]{1,9}(\.0*)?", index) else 0

    for name in sorted(columns, key=position):
        sql_type = str(columns[name].get("type") or "").strip()
        if dialect == "bigquery" and "." in name and name.partition(".")[0] in columns:
            continue  # a field of a struct
        # Snowflake's catalog gives every exact number as NUMBER, whatever its scale.
        is_vague = sql_type.upper() in ("NUMBER", "NUMERIC", "DECIMAL")
        if is_vague and re.search("(^|_)(id|key|count|quantity|qty)$", name, re.I):
            table.add(column := typed_column(name, "BIGINT", dialect))
            column.guesses.append("type")
        else:
            table.add(typed_column(name, "NUMERIC", "postgres") if is_vague else typed_column(name, sql_type, dialect))


def _call_of(node: dict[str, Any]) -> tuple[str, ...]:
    return (*([str(node["source_name"])] if "source_name" in node else []), str(node.get("name")))


def _called(text: object) -> tuple[str, ...]:
    """What `source('a', 'b')` or `ref('package', 'b')` names, in the form of `_call_of`."""
    if not (match := _CALL.search(str(text))):
        return (str(text),)
    return (match[2], match[3] or "") if match[1] == "source" else (match[3] or match[2],)


def _apply_test(
    node: dict[str, Any], tables: dict[str, DraftTable], by_call: dict[tuple[str, ...], DraftTable]
) -> None:
    test, config = _object(node, "test_metadata"), _object(node, "config")
    arguments = _object(test, "kwargs") | _object(_object(test, "kwargs"), "arguments")
    table = tables.get(str(node.get("attached_node"))) or by_call.get(_called(arguments.get("model")))
    if table is None:
        return
    name = _unquoted(arguments.get("column_name") or node.get("column_name") or "")
    kind, column = test.get("name"), table.column(name)
    label = f"the test {kind}" + (f" on {name}" if name else "")
    values, together = arguments.get("values"), arguments.get("combination_of_columns")
    tolerates = str(config.get("severity")).lower() == "warn" or config.get("error_if", "!= 0") not in ("!= 0", "> 0")
    if config.get("where") or tolerates:
        table.leave_out(
            label, "it lets some rows fail" if tolerates else f"it covers only rows where {config['where']}"
        )
    elif kind == "unique_combination_of_columns" and isinstance(together, list) and together:
        table.unique.append(tuple(map(_unquoted, together)))
    elif column and kind == "not_null":
        column.nullable = False
    elif column and kind == "unique":
        table.unique.append((column.name,))
    elif column and kind == "relationships":
        if target := by_call.get(_called(arguments.get("to"))):
            table.references.append(ForeignKey((column.name,), target.path, (_unquoted(arguments.get("field")),)))
        else:
            table.leave_out(label, f"the catalog does not have {arguments.get('to')}")
    elif column and kind == "accepted_values" and isinstance(values, list) and values:
        is_sql = arguments.get("quote") is False
        members = ", ".join(str(value) if is_sql else literal(str(value)) for value in values)
        table.checks.append(Check(f"{quoted(column.name)} IN ({members})", "duckdb", f"{label}: {members}"))
    else:
        table.leave_out(label, "there is no such column" if name and not column else "a rule may say the same")


def _unquoted(name: object) -> str:
    return re.sub(r'\A"(.*)"\Z|\A`(.*)`\Z|\A\[(.*)\]\Z', lambda match: match[match.lastindex or 0], str(name))


def _choose_key(table: DraftTable) -> None:
    """dbt has no keys, but unique and never NULL says the same."""
    order = list(table.columns)
    keys = [names for names in table.unique if all((c := table.column(name)) and not c.nullable for name in names)]
    table.key = min(keys, key=lambda names: (len(names), order.index(names[0].lower())), default=())
