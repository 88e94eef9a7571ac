"""A parser's tables as JSON. lark's own way to save them is a pickle, and loading a pickle can run code."""

from __future__ import annotations

import json
from typing import Any

import lark
from lark.grammar import Rule
from lark.lark import PostLex
from lark.lexer import TerminalDef


def tables_of(parser: lark.Lark) -> bytes:
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    data["options"] = {**data["options"], "postlex": None}
    table = data["parser"]["parser"]
    # Three flat lists for a state are read much faster than a small list for each of its actions.
    table["states"] = {
        state: [list(actions), *zip(*actions.values(), strict=True)] for state, actions in table["states"].items()
    }
    return json.dumps({"data": data, "memo": memo}, separators=(",", ":")).encode()


def parser_from(tables: bytes, postlex: PostLex) -> lark.Lark:
    saved = json.loads(tables)
    saved["data"]["options"]["postlex"] = postlex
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
