"""Users' names and values as policy text. Whatever characters they hold, they stay one name, value or comment."""

from __future__ import annotations

import json
import re
from datetime import datetime
from fractions import Fraction

from bizsem.base.diagnostics import one_line
from bizsem.base.values import Value, format_number, format_value

# Each of these can end or continue something else at some place where a draft puts a name.
_KEYWORDS = re.compile(
    "and|as|distinct|else|every|exists|false|for|if|implies|in|is|key|not|null|or|otherwise|references|then|true"
    "|unique|where|with"
)


def is_writable(text: str) -> bool:
    """Backticks have no escapes."""
    return bool(text) and "`" not in text and one_line(text) == text


def name(text: str) -> str:
    return text if re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", text) and not _KEYWORDS.fullmatch(text) else f"`{text}`"


def names(texts: tuple[str, ...]) -> str:
    return f"({', '.join(map(name, texts))})"


def row_name(table: str) -> str:
    return match[0].lower() if (match := re.search("[A-Za-z]", table)) else "r"


def singular(noun: str) -> str:
    if noun.lower().endswith("ies"):
        return noun[:-3] + ("Y" if noun.isupper() else "y")
    return re.sub("(?<=ss|us|ch|sh)es$|(?<!s)s$", "", noun, flags=re.I)


def literal(value: Value) -> str:
    match value:
        case str():
            quoted = json.dumps(value, ensure_ascii=False)
            return "".join(each if one_line(each) == each else f"\\u{ord(each):04x}" for each in quoted)
        case int() | Fraction() if not isinstance(value, bool):
            whole, point, places = format_number(value).lstrip("-").partition(".")
            return f"{'-' * (value < 0)}{int(whole):_}{point}{places}"
        case datetime():
            return value.isoformat(" ").rstrip("0") if value.microsecond else value.isoformat(" ")
    return format_value(value).lower()


def comment(text: str) -> str:
    return "# " + one_line(re.sub(r"\s*\n\s*", " ", text))
