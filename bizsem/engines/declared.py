"""Declared types and collations, as each engine spells them. No user's text goes in but a collation's checked name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bizsem.base.diagnostics import query_error
from bizsem.engines.protocol import Prepared
from bizsem.ir.collations import Collation
from bizsem.ir.declared import TypeName
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.sql.dialects.types import declared_type_on
from bizsem.sql.front.catalog import Layout

# PostgreSQL has no collation built in that ignores case, so a session makes these. By whether accents are ignored too.
_ICU_LOCALES = {False: "und-u-ks-level2", True: "und-u-ks-level1"}
_COMPARES_WHOLE_ROWS = frozenset(("distinct", "union", "intersect", "except", "natural"))


def declared_on(engine: str, layout: Layout, column: str) -> str | None:
    """The column's type, if the engine has the one that is declared. Enums are spelled by each engine itself."""
    declared = layout.declared_types.get(column)
    return declared_type_on(engine, declared) if declared else None


def enum_values(layout: Layout, column: str) -> tuple[str, ...]:
    """Empty unless the column is declared an enum."""
    declared = layout.declared_types.get(column)
    return layout.listed.get(column, ()) if declared and declared.name == TypeName.ENUM else ()


def collation_on(engine: str, collation: Collation) -> str | None:
    """The collation itself if it is the engine's, or else its nearest. None if there is no telling which that is."""
    if collation.dialect == engine:
        return quoted(collation.name) if engine == "postgres" else collation.name
    if not collation.is_modelled:
        return None
    if engine == "postgres":
        if collation.ignores_case:
            return quoted("pg_temp", icu_locale(collation))
        return '"en-x-icu"' if collation.is_alphabetical else '"C"'
    if engine == "mysql":
        return "utf8mb4_general_ci" if collation.ignores_case else "utf8mb4_bin"
    if engine == "spark":
        return "UTF8_LCASE" if collation.ignores_case else "UNICODE" if collation.is_alphabetical else "UTF8_BINARY"
    if engine == "sqlite":
        return "NOCASE" if collation.ignores_case else "RTRIM" if collation.ignores_trailing_spaces else "BINARY"
    parts = {"NOCASE": collation.ignores_case, "NOACCENT": collation.ignores_accents, "en": collation.is_alphabetical}
    return ".".join(part for part, is_used in parts.items() if is_used) or '"binary"'


def icu_locale(collation: Collation) -> str:
    return _ICU_LOCALES[collation.ignores_accents]


def collate_clause(engine: str, layout: Layout, column: str) -> str:
    """To follow the column's type. It is empty for the engine's default."""
    collation = layout.collations.get(column)
    name = collation_on(engine, collation) if collation else None
    return f" COLLATE {name}" if name else ""


def on_duckdb(layout: Layout) -> Iterator[tuple[str, str, str]]:
    """Each column's name, type and COLLATE clause in DuckDB's table."""
    for column, sql_type in layout.columns:
        if layout.is_translated:
            yield column, sql_type, ""
        elif values := enum_values(layout, column):
            yield column, f"ENUM({', '.join(map(literal, values))})", ""
        else:
            yield column, declared_on("duckdb", layout, column) or sql_type, collate_clause("duckdb", layout, column)


def refuse_unknown_collations(engine: str, query: Prepared, layouts: Sequence[Layout]) -> None:
    """Raises QueryError if a query that runs untranslated may depend on a collation that its tables lack."""
    words = query.facts.names
    compares_rows = "*" in words and bool(words & _COMPARES_WHOLE_ROWS)
    for layout in (each for each in layouts if each.name in query.tables):
        for column, collation in layout.collations.items():
            if collation_on(engine, collation) is None and (compares_rows or column.lower() in words):
                raise query_error(
                    f"the query reads {layout.name}.{column}, whose collation {collation.name} is not modelled",
                    hint="in the schema or the policy, name a collation that compares text in the same way",
                )
