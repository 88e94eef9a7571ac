"""Keep the syntax trees of files, since loading the parser takes longer than all the rest of compiling."""

from __future__ import annotations

import json
from typing import Any

from bizsem.base import cache
from bizsem.base.diagnostics import Source, Span
from bizsem.base.files import shipped
from bizsem.language.syntax.tree import Syntax


def parse(source: Source) -> list[Syntax]:
    key = (shipped("grammar") / "bizsem.lark").read_text(encoding="utf-8") + source.text
    if stored := cache.load("syntax", key):
        return [_unpacked(node, source) for node in json.loads(stored)]
    from bizsem.language.syntax import parser

    declarations = parser.parse(source)
    cache.store("syntax", key, json.dumps(list(map(_packed, declarations))).encode())
    return declarations


def _packed(node: Syntax) -> list[Any]:
    return [node.kind, node.span.start, node.span.end, *map(_packed, node.children)]


def _unpacked(packed: list[Any], source: Source) -> Syntax:
    kind, start, end, *children = packed
    return Syntax(kind, Span(source, start, end), tuple([_unpacked(child, source) for child in children]))
