"""Answers as people and scripts type them. One that could mean two things is refused, and never guessed at."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from datetime import datetime
from fractions import Fraction

from bizsem.base.diagnostics import UsageError, did_you_mean, usage_error
from bizsem.base.values import Value, exact, format_value, listed, parse_date, plural
from bizsem.ir.nodes import Setting
from bizsem.ir.policy import Choice, Metric
from bizsem.ir.types import Kind, type_of
from bizsem.language.compile.thresholds import OPERATORS, operator_named, operator_of
from bizsem.search.readings.numerals import doubt_about
from bizsem.search.settings import fitting, is_continuous

_SIGN = r">=|<=|!=|<>|[<>=]"
_MEMBER = re.compile(r'\s*("(?:[^"\\]|\\.)*"|[^,]*?)\s*(?:,|$)')
# No member is written 000 or 050, so such a comma does not part two of them.
_GROUPED_MEMBER = re.compile(r"[0-9]+,0[0-9]{2}\b")
_MOST_SHOWN = 80


def values_of(choice: Choice) -> tuple[Value, ...]:
    """Its options, or a set's members. Empty for a parameter with too many values to list."""
    return () if is_continuous(choice) else choice.type.values or (True, False)


def allowed(choice: Choice) -> str:
    """Completes "it is …"."""
    if values := list(map(format_value, values_of(choice))):
        return f"one or more of {', '.join(values)}" if choice.is_set else listed(values, "or")
    assert choice.domain is not None
    span = " from {} to {}".format(*map(format_value, choice.domain.declared)) if choice.domain.declared else ""
    match choice.type.kind:
        case Kind.NUMBER if choice.type.scale:
            return f"a number{span} with up to {plural(choice.type.scale, 'decimal place')}"
        case Kind.NUMBER:
            return f"a whole number{span}"
        case Kind.TEXT:
            return "a uuid" if choice.domain.sql_type == "UUID" else "text"
    if span:
        return f"{choice.type.kind}{span}"
    example = "2026-03-01 14:30" if choice.type.kind == Kind.TIMESTAMP else "2026-03-01"
    return f"{choice.type.kind} like {example}"


def typed(setting: Setting) -> str:
    """As `--answer` takes it."""
    if isinstance(setting, tuple):
        return ",".join(map(typed, setting))
    needs_quotes = isinstance(setting, str) and not re.fullmatch(r"[^\s,\"'\[]([^,]*[^\s,])?", setting)
    return json.dumps(setting, ensure_ascii=False) if needs_quotes else format_value(setting)


def read_answers(metric: Metric, given: Iterable[str]) -> dict[str, Setting]:
    """From NAME=VALUE. A threshold also takes its operator: NAME>=VALUE, or NAME=>=VALUE."""
    answers: dict[str, Setting] = {}
    for text in given:
        name, value = _split(metric, text)
        for each, setting in read_answer(metric, name, value).items():
            if answers.setdefault(each, setting) != setting:
                hint = "give all its members in one answer, with commas" if metric.choices[each].is_set else None
                raise usage_error(f"{each} is answered twice: {typed(answers[each])}, then {typed(setting)}", hint)
    return answers


def _split(metric: Metric, text: str) -> tuple[str, str]:
    for name in sorted(metric.choices, key=len, reverse=True):
        if match := re.fullmatch(rf"\s*{re.escape(name)}\s*(?:=|(?=[<>]|!=))(.*)", text, re.S):
            return name, match[1]
    name = re.split(_SIGN, text)[0].strip()
    if name in metric.choices:
        raise usage_error(f"the answer for {name} has no value", f"write {name}=VALUE: {allowed(metric.choices[name])}")
    return name, ""


def read_answer(metric: Metric, name: str, text: str) -> dict[str, Setting]:
    if name not in metric.choices:
        known = f"the choices are {', '.join(metric.choices)}" if metric.choices else "it has no choices"
        hint = " ".join(filter(None, [did_you_mean(name, metric.choices), known]))
        raise usage_error(f"{metric.name} has no choice {name[:_MOST_SHOWN] or 'without a name'}", hint)
    choice, operator = metric.choices[name], operator_of(metric.choices, name)
    if operator and (match := re.fullmatch(rf"\s*({_SIGN})(.*)", text, re.S)):
        return {name: _value(choice, match[2]), operator.name: _value(operator, match[1])}
    return {name: _members(choice, text) if choice.is_set else _value(choice, text)}


def _members(choice: Choice, text: str) -> Setting:
    text = text.strip()
    if text.startswith("[") and text.endswith("]") and text not in values_of(choice):
        text = text[1:-1]
    if _is_numeric(choice) and (grouped := _GROUPED_MEMBER.search(text)):
        _refuse_doubtful_number(choice, grouped[0])
    chosen = [_value(choice, each) for each in _MEMBER.findall(text) if each]
    if not chosen:
        raise usage_error(f"{choice.name} cannot be empty", f"it is {allowed(choice)}")
    return tuple(member for member in values_of(choice) if member in chosen)


def _value(choice: Choice, text: str) -> Value:
    text = text.strip()
    if re.fullmatch(_SIGN, text) and choice.options and choice.options.keys() <= OPERATORS.keys():
        text = operator_named(text)
    bare = _unquoted(text)
    by_spelling = {format_value(value): value for value in values_of(choice)}
    for spelling in (text, bare):
        if spelling in by_spelling:
            return by_spelling[spelling]
    if _is_numeric(choice):
        _refuse_doubtful_number(choice, bare)
    found = [value for value in _parses(bare) if text]
    found = [v for v in by_spelling.values() if v in found] if by_spelling else fitting(choice, found)
    if not found:
        raise _refusal(choice, bare, by_spelling)
    return found[0]


def _is_numeric(choice: Choice) -> bool:
    if choice.is_set:
        return all(type_of(member).kind == Kind.NUMBER for member in values_of(choice))
    return choice.type.kind == Kind.NUMBER


def _refuse_doubtful_number(choice: Choice, text: str) -> None:
    def fits(number: Value) -> bool:
        if values := values_of(choice):
            return number in values
        return bool(fitting(choice, [number]))

    if doubt := doubt_about(text, choice.type.scale, fits):
        reason, spellings = doubt
        hint = f"write {listed(spellings, 'or')}" if spellings else f"it is {allowed(choice)}, without separators"
        raise usage_error(f"{choice.name} cannot be {text}: {reason}", hint)


def _refusal(choice: Choice, text: str, spellings: Iterable[str]) -> UsageError:
    hint = " ".join(filter(None, [did_you_mean(text[:_MOST_SHOWN], spellings), f"it is {allowed(choice)}"]))
    verb = "hold" if choice.is_set else "be"
    return usage_error(f"{choice.name} cannot {verb} {text[:_MOST_SHOWN] or 'empty'}", hint)


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1]
    try:
        return str(json.loads(text)) if text[:1] == '"' else text
    except ValueError:
        return text


def _parses(text: str) -> list[Value]:
    """All that the text could mean; the choice's type picks one."""
    try:
        text.encode()
        if re.fullmatch(r"[-+]?([0-9]{1,40}(_[0-9]{3}){0,12}(\.[0-9]{0,40})?|\.[0-9]{1,40})", text):
            return [text, exact(Fraction(text.replace("_", "")))]
        if re.fullmatch(r"[-0-9]{10}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?", text):
            return [text, datetime.fromisoformat(text)]
        return [text, parse_date(text)]
    except UnicodeError:
        return []
    except ValueError:
        return [text]
