"""Texts that match a pattern, and texts that only just miss it. They are guesses: no verdict assumes a match."""

from __future__ import annotations

import contextlib
import importlib
import random
import re
import warnings
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import permutations, product
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # it needs sqlglot, which a proof does not
    from bizsem.sql.front.clues import Call

_MOST_REPEATS = 60
_MOST_LISTED, _DRAWS_OF_A_LIST = 60, 600
_CLASSES = {"DIGIT": "0123456789", "WORD": "abcxyz", "SPACE": " ", "NOT_DIGIT": "abc", "NOT_WORD": "-"}
_SPLITS = frozenset(("splitpart", "split", "stringtoarray", "strtok", "substringindex", "regexpsplit"))
_CUTS = frozenset(("substring", "left", "right", "regexpextract", *_SPLITS))
_FINDS = frozenset(("strposition", "instr", "locate", "charindex"))
_JOINS = frozenset(("dpipe", "concat", "add"))
_MOST_WHOLES = 12
_LONGEST_CUT = 200
_POSIX = {"digit": "0-9", "alpha": "A-Za-z", "upper": "A-Z", "lower": "a-z", "alnum": "A-Za-z0-9", "space": " "}


def matching(kind: str, pattern: str) -> list[str]:
    """`kind` is "like", "glob" or "regex"."""
    if kind == "like":
        fillings = (("", "", "x"), ("a", "b", "y"), ("", "b c", "1"), ("a b", "", "_"))
        classes = matching("regex", _as_regex(kind, pattern)) if "[" in pattern else []  # T-SQL's
        return [*(_filled(pattern, *each) for each in fillings), *classes]
    parsed = _parsed(_as_regex(kind, pattern))
    tries = 8 + 3 * min(pattern.count("|"), 30)  # so that each alternative comes up
    return list(dict.fromkeys("".join(_spelled(parsed, random.Random(seed))) for seed in range(tries if parsed else 0)))


def every_match(kind: str, pattern: str) -> list[str]:
    """Of a pattern that stands for a short list, as `A1[0-2]` does, since just one member may be wrong. Else none."""
    is_list = kind != "like" or "[" in pattern
    parsed = _parsed(_as_regex(kind, pattern)) if is_list else None
    pick = random.Random(0)
    found: dict[str, None] = {}
    for _ in range(_DRAWS_OF_A_LIST if parsed else 0):
        found["".join(_spelled(parsed, pick))] = None
        if len(found) > _MOST_LISTED:
            return []
    return list(found)


def _as_regex(kind: str, pattern: str) -> str:
    if kind == "regex":
        return pattern
    glob = pattern.translate(str.maketrans("%_", "*?")) if kind == "like" else pattern
    return re.sub(r"\[[^]]*\]|.", lambda m: {"*": ".*", "?": ".", ".": r"\."}.get(m[0], m[0]), glob)


def _parsed(pattern: str) -> Any:
    pattern = re.sub(r"\[:(\w+):\]", lambda match: _POSIX.get(match[1], "a"), pattern)
    with contextlib.suppress(re.error, RecursionError, OverflowError), warnings.catch_warnings(action="ignore"):
        return importlib.import_module("re._parser").parse(pattern)
    return None


def just_missing(text: str) -> Iterator[str]:
    """One character is dropped, doubled, or of another class. A dot that is not escaped matches these too."""
    starts = [at for at, letter in enumerate(text) if not (at and _class_of(letter) == _class_of(text[at - 1]))]
    for at in starts[:8]:
        before, letter, after = text[:at], text[at], text[at + 1 :]
        for other in ("", letter * 2, "7" if letter.isalpha() else "q", letter.swapcase()):
            yield before + other + after


def _class_of(letter: str) -> str:
    return "a" if letter.isalpha() else "0" if letter.isdecimal() else letter


def cuts(calls: Sequence[Call]) -> bool:
    """Whether they give only a part of a text."""
    return any(call.name in _CUTS for call in calls)


def wholes(calls: Sequence[Call], part: str, filler: str = "a") -> list[str]:
    """Texts of which the calls may make `part`, the likeliest first; then those where a similar cut would."""
    found = [part]
    position = None
    for call in reversed(calls):
        if call.name == "bracket":  # it says which part of a split
            position = next(iter(call.numbers), None)
            continue
        if call.name in _SPLITS and position is not None:
            call = call._replace(numbers=(position,))
        by_text = [_arguments_giving(call, text, filler) for text in found]
        found = list(dict.fromkeys(text for texts in by_text for text in texts))[:_MOST_WHOLES]
    return found


def with_part(calls: Sequence[Call], part: str) -> str | None:
    """A text whose part is a number or a date. All else in it is digits, in case other parts are converted too."""
    whole = next(iter(wholes(calls, part, filler="1")), None)
    first = next(call for call in calls if call.name in _CUTS)
    if whole and first.name == "substring" and len(first.numbers) == 2 and first.numbers[0] > 0:
        start, length = first.numbers
        return "1" * (start - 1) + part.zfill(min(length, _LONGEST_CUT))
    return whole


def _arguments_giving(call: Call, text: str, filler: str) -> list[str]:
    mark = call.texts[0] if call.texts else ""
    number = call.numbers[0] if call.numbers and abs(call.numbers[0]) < _LONGEST_CUT else None
    if call.name in _SPLITS or (call.name in _FINDS and mark):
        return _between_separators(text, mark or " ", number, filler)
    if call.name == "regexpextract" or (call.name == "substring" and mark):
        return [*_around_group(mark, text), text]
    if call.name == "substring" and number and number > 0:
        lead = filler * (number - 1)
        return [lead + text, f"{lead}{text}z", f"{lead}z{text}", (lead + text)[1:]]
    if call.name in ("substring", "right"):
        return [filler * 2 + text, text, f"{text}z"]
    if call.name == "left":
        return [text, f"{text}z", f"z{text}"]
    if call.name == "replace" and mark:
        new = call.texts[1] if call.texts[1:] else ""
        return [text, text.replace(new, mark) if new else f"{text[:1]}{mark}{text[1:]}", mark + text]
    if call.name == "regexpreplace":
        return [text, *(f"{text[:1]}{each}{text[1:]}" for each in matching("regex", mark)[:2])]
    if call.name == "trim":
        return [text, f"{mark or ' '}{text}", f"{text}{mark or ' '}"]
    if call.name in ("lower", "upper", "initcap"):
        return [text, text.swapcase()]
    if call.name == "reverse":
        return [text[::-1], text]
    if call.name in _JOINS and mark:
        return [text.removeprefix(mark).removesuffix(call.texts[-1]), *text.split(mark), text]
    if call.name == "pad":
        return [text.strip(mark or " "), text]
    return [text]


def _between_separators(text: str, separator: str, position: int | None, filler: str) -> list[str]:
    """As the part at this position, which counts from the end if it is negative; then as each other part."""
    layouts = [(1, 0), (0, 1), (1, 1), (2, 0), (0, 0)]  # how many parts come before it, and after
    if position:
        others = abs(position) - 1
        layouts.insert(0, (others, max(2 - others, 0) * (filler == "1")) if position > 0 else (1, others))
    return [separator.join([*[filler] * before, text, *[filler] * after]) for before, after in layouts]


def _around_group(pattern: str, text: str) -> list[str]:
    """Matches of the pattern, with the text in place of each of its groups in turn."""
    parts = list(_parsed(pattern) or ())
    groups = [at for at, (operator, _) in enumerate(parts) if str(operator) == "SUBPATTERN"]
    pick = random.Random(0)
    return ["".join([*_spelled(parts[:at], pick), text, *_spelled(parts[at + 1 :], pick)]) for at in groups]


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


def spaced(text: str) -> list[str]:
    return [f"{text} ", f" {text}"]


def joined(texts: Sequence[str]) -> list[str]:
    """To pass two patterns at once."""
    return [one + other for one, other in permutations(list(dict.fromkeys(texts))[:3], 2)]


def overlaid(parts: Sequence[str], shapes: Sequence[str]) -> Iterator[str]:
    """To pass a query's pattern within the fixed shape that a CHECK demands."""
    for part, shape in product(parts[:3], shapes[:2]):
        yield from (shape[:at] + part + shape[at + len(part) :] for at in range(min(len(shape) - len(part) + 1, 20)))
