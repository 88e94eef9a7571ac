"""The collations that DDL names, for a column or as the default of a table or a database."""

from __future__ import annotations

from collections.abc import Iterable

from bizsem.ir.types import Kind
from bizsem.warehouse.draft.ddl_text import Piece, after, comma_separated, dotted_name, words
from bizsem.warehouse.draft.model import DraftColumn

DEFAULT = "default"  # said in so many words, which keeps a table's collation from applying
_INTRODUCERS = ("COLLATE", "COLLATION", "DEFAULT_DDL_COLLATION")


def collation_in(pieces: list[Piece], dialect: str) -> str:
    """The collation that these options of a column, a table or a database give. Empty if they name none."""
    said = words(pieces)
    for at, word in enumerate(said):
        named = after(pieces[at + 1 :], "=")
        if word in _INTRODUCERS and named:
            path, _ = dotted_name(named, "")
            return path[-1] if path else DEFAULT
    if dialect == "mysql":
        if "BINARY" in said:
            return "utf8mb4_bin"
        if "CHARSET" in said or "CHARACTER SET" in " ".join(said):  # which brings its own default
            return DEFAULT
    return ""


def defined_collation(pieces: list[Piece]) -> tuple[str, str] | None:
    """For what follows PostgreSQL's CREATE COLLATION: its name, and a name that says how it compares."""
    path, rest = dotted_name(after(pieces, "IF NOT EXISTS"), "")
    if not (path and rest):
        return None
    if rest[0].word == "FROM":
        original, _ = dotted_name(rest[1:], "")
        return (path[-1], original[-1]) if original else None
    settings = {part[0].word: part[-1].text for part in comma_separated(rest[0].inside)}
    locale = settings.get("LOCALE") or settings.get("LC_COLLATE")
    if not locale or "RULES" in settings:
        return None
    has_options = "-u-" in locale or "@" in locale
    is_deterministic = settings.get("DETERMINISTIC", "true").lower() not in ("false", "off", "0")
    if is_deterministic and has_options:  # equal only if identical, but in an order that the options change
        return None
    is_icu = settings.get("PROVIDER", "").lower() == "icu"
    return path[-1], f"{locale}-x-icu" if is_icu and not has_options else locale


def inherit_collation(columns: Iterable[DraftColumn], collation: str) -> None:
    for column in columns:
        if column.type.kind == Kind.TEXT and not column.collation:
            column.collation = collation
