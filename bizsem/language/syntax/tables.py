"""The parser, whose tables ship beside the grammar, since making them takes longer than a whole check.

They are JSON: lark's own way to save them is a pickle, and loading a pickle can run code. After a change to the grammar
or to lark's version, `python -m bizsem.language.syntax.tables` writes them again.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import Any

import lark
from lark.grammar import Rule
from lark.lark import PostLex
from lark.lexer import TerminalDef

from bizsem.base.files import shipped

GRAMMAR, TABLES = (shipped("grammar") / name for name in ("bizsem.lark", "bizsem.tables.json"))


class _WholeWords(PostLex):
    """Makes the lexer read a whole word everywhere, so that `order` is never `or` followed by `der`.

    At the start of a line, `key` and `unique` name a column: they do not modify the one above.
    """

    always_accept = ("NAME",)

    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        line = None
        for token in stream:
            starts_column = token.type in ("_KEY", "UNIQUE") and line is not None and line != token.line
            yield token.update(type="NAME") if starts_column else token
            line = token.end_line


@functools.cache
def shipped_parser() -> lark.Lark:
    return _parser_from(TABLES.read_bytes())


def built_parser() -> lark.Lark:
    grammar = GRAMMAR.read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", propagate_positions=True, postlex=_WholeWords())


def _tables_of(parser: lark.Lark) -> bytes:
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    data["options"] = {**data["options"], "postlex": None}
    table = data["parser"]["parser"]
    # Three flat lists for a state are read much faster than a small list for each of its actions.
    table["states"] = {
        state: [list(actions), *zip(*actions.values(), strict=True)] for state, actions in table["states"].items()
    }
    return json.dumps({"data": data, "memo": memo}, separators=(",", ":")).encode()


def _parser_from(tables: bytes) -> lark.Lark:
    saved = json.loads(tables)
    saved["data"]["options"]["postlex"] = _WholeWords()
    saved["memo"] = _numbered(saved["memo"])
    table = saved["data"]["parser"]["parser"]
    table["tokens"] = _numbered(table["tokens"])
    table["states"] = {
        int(state): dict(zip(tokens, zip(*parts, strict=True), strict=True))
        for state, (tokens, *parts) in table["states"].items()
    }
    return lark.Lark.load(saved)


def _numbered(items: dict[str, Any]) -> dict[int, Any]:
    """JSON has only text for keys."""
    return {int(key): value for key, value in items.items()}


if __name__ == "__main__":
    TABLES.write_bytes(_tables_of(built_parser()))
