"""A bank's questions. A record that cannot be read becomes a question with a problem."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bizsem.base.diagnostics import UsageError, usage_error
from bizsem.base.files import normalize_sql
from bizsem.research.scoring.records import ListedRecord, field, label, read_listing
from bizsem.sql.dialects import dialect_named

# The later names are those of Spider, BIRD and common harnesses. Spider's `sql` is a tree, so `query` comes first.
ID = ("id", "question_id", "instance_id", "qid")
GOLD = ("gold", "gold_sql", "gold_query", "ground_truth", "reference", "reference_sql", "query", "sql")
PREDICTED = (
    *("predicted", "predicted_sql", "predicted_query", "prediction", "pred", "pred_sql"),
    *("candidate", "candidate_sql", "generated_sql"),
)
DATABASE = ("database", "db_id", "db", "database_id", "db_name")
_TIER = ("tier", "difficulty", "hardness")
_DISTRACTORS = ("distractors", "distractor", "distractor_sql")
MOST_DISTRACTORS = 20
_SHAPE = "a bank is JSON or JSON Lines with `gold` and `predicted`, or lines of gold SQL, a tab and a database's name"


@dataclass(frozen=True)
class Question:
    id: str
    gold: str = ""
    predicted: str | None = None
    database: str | None = None
    tier: str | None = None
    category: str | None = None
    dialect: str | None = None
    distractors: tuple[str, ...] = ()
    problem: str | None = None  # why it cannot be scored


class _BadField(Exception):
    pass


def read_bank(path: Path) -> list[Question]:
    """A question without an id is called by its position, from 0, as BIRD's predictions call it."""
    listing = read_listing(path, GOLD + PREDICTED)
    if listing.is_text:
        filled = [entry for entry in listing.entries if entry.value.strip()]
        questions = [_from_line(entry, str(at)) for at, entry in enumerate(filled)]
    else:
        questions = [_from_record(entry, str(at)) for at, entry in enumerate(listing.entries)]
    if all(question.problem for question in questions):
        first = f": {questions[0].problem}" if questions else ""
        raise usage_error(f"{path} holds no question that can be read{first}", _SHAPE)
    return questions


def _from_line(entry: ListedRecord, position: str) -> Question:
    gold, tab, database = entry.value.strip().rpartition("\t")
    if not tab:
        return Question(position, problem=f"{entry.place}: no tab and database follow the SQL")
    return Question(position, _rejoined(gold), database=database.strip())


def _from_record(entry: ListedRecord, position: str) -> Question:
    record, name = entry.value, entry.key or position
    if not isinstance(record, dict):
        return Question(name, problem=f"{entry.place}: {entry.problem or 'this record is not an object'}")
    labels: dict[str, Any] = {
        "id": label(field(record, ID)) or name,
        "database": label(field(record, DATABASE)),
        "tier": label(field(record, _TIER)),
        "category": label(field(record, ["category"])),
    }
    try:
        gold = _sql(field(record, GOLD), "the gold query")
        if not gold or not gold.strip():
            raise _BadField("it has no gold query")
        gold = _rejoined(gold) if "query_toks" in record else gold
        predicted = _sql(field(record, PREDICTED), "the prediction")
        return Question(
            **labels, gold=gold, predicted=predicted, dialect=_dialect(record), distractors=_distractors(record)
        )
    except _BadField as problem:
        return Question(**labels, problem=f"{entry.place}: {problem}")


def _rejoined(gold: str) -> str:
    """Some of Spider's gold queries have `! =` for `!=`, which its own scripts mend too."""
    return re.sub(r"""('[^']*'|"[^"]*"|`[^`]*`)|([!<>]) =""", lambda match: match[1] or f"{match[2]}=", gold)


def _sql(value: Any, what: str) -> str | None:
    if value is not None and not isinstance(value, str):
        raise _BadField(f"{what} is not text")
    return None if value is None else sql_text(value)


def sql_text(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no engine takes."""
    return normalize_sql(text).encode(errors="replace").decode()


def _dialect(record: dict[str, Any]) -> str | None:
    name = label(field(record, ["dialect"]))
    try:
        return dialect_named(name).name if name else None
    except UsageError as error:
        raise _BadField(error.diagnostics[0].summary()) from None


def _distractors(record: dict[str, Any]) -> tuple[str, ...]:
    given = field(record, _DISTRACTORS) or []
    listed = given if isinstance(given, list) else [given]
    if len(listed) > MOST_DISTRACTORS:
        raise _BadField(f"it has more than the limit of {MOST_DISTRACTORS} distractors")
    texts = (field(each, ("sql", "query")) if isinstance(each, dict) else each for each in listed)
    return tuple(_sql(text, "a distractor") or "" for text in texts)
