"""Texts that match a pattern, and texts that only just miss it. They are guesses: no verdict assumes a match."""

from __future__ import annotations

import contextlib
import importlib
import random
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import permutations, product
from typing import Any

_MOST_REPEATS = 60
_CLASSES = {"DIGIT": "0123456789", "WORD": "abcxyz", "SPACE": " ", "NOT_DIGIT": "abc", "NOT_WORD": "-"}
_POSIX = {"digit": "0-9", "alpha": "A-Za-z", "upper": "A-Z", "lower": "a-z", "alnum": "A-Za-z0-9", "space": " "}


def matching(kind: str, pattern: str) -> list[str]:
    """`kind` is "like", "glob" or "regex"."""
    if kind == "like":
        fillings = (("", "", "x"), ("a", "b", "y"), ("", "b c", "1"), ("a b", "", "_"))
        classes = matching("glob", pattern.translate(str.maketrans("%_", "*?"))) if "[" in pattern else []  # T-SQL's
        return [*(_filled(pattern, *each) for each in fillings), *classes]
    if kind == "glob":
        pattern = re.sub(r"\[[^]]*\]|.", lambda m: {"*": ".*", "?": ".", ".": r"\."}.get(m[0], m[0]), pattern)
    pattern = re.sub(r"\[:(\w+):\]", lambda match: _POSIX.get(match[1], "a"), pattern)
    with contextlib.suppress(re.error, RecursionError, OverflowError):
        parsed = importlib.import_module("re._parser").parse(pattern)
        return ["".join(_spelled(parsed, random.Random(seed))) for seed in range(8)]
    return []


def is_like(text: str, pattern: str) -> bool:
    return fnmatchcase(text, pattern.replace("%", "*").replace("_", "?"))


def _filled(pattern: str, start: str, rest: str, single: str) -> str:
    def piece(match: re.Match[str]) -> str:
        return {"%": rest if match.start() else start, "_": single}.get(match[0], match[0][-1])

    return re.sub(r"\\.|.", piece, pattern, flags=re.S) or "x"


def _spelled(parts: Any, pick: random.Random) -> Iterator[str]:
    for operator, argument in parts:
        match str(operator):
            case "LITERAL":
                yield chr(argument)
            case "ANY" | "NOT_LITERAL":
                yield pick.choice("abx")
            case "RANGE":
                yield chr(pick.randint(*argument))
            case "CATEGORY":
                yield pick.choice(_CLASSES.get(str(argument).removeprefix("CATEGORY_"), "k"))
            case "IN":
                yield from "q" if str(argument[0][0]) == "NEGATE" else _spelled([pick.choice(argument)], pick)
            case "BRANCH":
                yield from _spelled(pick.choice(argument[1]), pick)
            case "SUBPATTERN":
                yield from _spelled(argument[-1], pick)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, repeated = argument
                for _ in range(min(pick.randint(least, min(most, least + 2)), _MOST_REPEATS)):
                    yield from _spelled(repeated, pick)


def near(text: str) -> list[str]:
    """What tells = from LIKE, a prefix from a suffix, and one case from another."""
    return [f"{text}x", f"x{text}", text.lower(), text.upper(), text[:-1], text[1:], text.title().swapcase()]


def joined(texts: Sequence[str]) -> list[str]:
    """To pass two patterns at once."""
    return [one + other for one, other in permutations(list(dict.fromkeys(texts))[:3], 2)]


def overlaid(parts: Sequence[str], shapes: Sequence[str]) -> Iterator[str]:
    """To pass a query's pattern within the fixed shape that a CHECK demands."""
    for part, shape in product(parts[:3], shapes[:2]):
        yield from (shape[:at] + part + shape[at + len(part) :] for at in range(min(len(shape) - len(part) + 1, 20)))
