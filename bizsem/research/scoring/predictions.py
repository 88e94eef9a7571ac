"""Predictions kept in a file of their own. One that slipped by a line would spoil every score, so that is refused."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bizsem.base.diagnostics import usage_error
from bizsem.base.values import plural
from bizsem.research.scoring.bank import DATABASE, ID, PREDICTED, Question, sql_text
from bizsem.research.scoring.records import ListedRecord, field, label, read_listing

_SQL = (*PREDICTED, "sql", "query")
_BIRD_MARK = re.compile(r"\s*----- bird -----\s*")


@dataclass(frozen=True)
class _Prediction:
    place: str
    sql: str
    key: str | None = None
    database: str | None = None
    problem: str | None = None


def with_predictions(questions: Sequence[Question], path: Path) -> list[Question]:
    listing = read_listing(path, _SQL)
    databases = {question.database for question in questions}
    predictions = [_prediction(entry, databases) for entry in listing.entries]
    found: Sequence[_Prediction | None]
    if predictions and all(each.key is not None or each.problem for each in predictions):
        found = _by_key(questions, [each for each in predictions if each.key is not None], path)
    else:
        found = _in_order(len(questions), predictions, path, listing.is_text)
    return [_joined(question, each) for question, each in zip(questions, found, strict=True)]


def _prediction(entry: ListedRecord, databases: Collection[str | None]) -> _Prediction:
    value, key, database = entry.value, entry.key, None
    if isinstance(value, dict):
        value, key, database = field(value, _SQL), label(field(value, ID)) or key, label(field(value, DATABASE))
    elif isinstance(value, list) and len(value) == 2 and key is None:
        key, value = label(value[0]), value[1]
    # BIRD's own scripts write a number or null where the model gave no answer.
    sql, *marked = _BIRD_MARK.split(value if isinstance(value, str) else "", maxsplit=1)
    before, tab, last = sql.rstrip().rpartition("\t")
    if marked:
        database = marked[0].strip() or None
    elif tab and last in databases:
        sql, database = before, last
    return _Prediction(entry.place, sql_text(sql), key, database, entry.problem)


def _by_key(questions: Sequence[Question], predictions: Sequence[_Prediction], path: Path) -> list[_Prediction | None]:
    """The keys are ids, or else positions: BIRD's smaller sets keep the ids of the whole."""
    if not predictions:
        raise usage_error(f"{path} holds no prediction that can be read")
    by_key = {each.key: each for each in predictions}
    if len(by_key) < len(predictions):
        ((key, _),) = Counter(each.key for each in predictions).most_common(1)
        raise usage_error(f"{path} has several predictions for the question {key}", "score one at a time")
    ids, positions = [question.id for question in questions], [str(at) for at in range(len(questions))]
    if by_key.keys() <= set(ids) or (by_key.keys() > set(ids) and ids != positions):
        return [by_key.get(name) for name in ids]
    if by_key.keys() == set(positions):
        return [by_key[name] for name in positions]
    stray = next(each for each in predictions if each.key not in ids)
    hint = "name each prediction by its question's id, or by its position from 0"
    raise usage_error(f"{stray.place}: the bank has no question {stray.key}", hint)


def _in_order(count: int, predictions: Sequence[_Prediction], path: Path, is_text: bool) -> Sequence[_Prediction]:
    """A blank line either parts two dialogues, or stands for a missing answer. The count tells which."""
    filled = [each for each in predictions if each.sql.strip()] if is_text else predictions
    if len(filled) == count:
        return filled
    if is_text and len(predictions) >= count and not any(each.sql.strip() for each in predictions[count:]):
        return predictions[:count]
    raise usage_error(
        f"{path} has {plural(len(filled), 'prediction')}, but the bank has {plural(count, 'question')}",
        "they are paired in order, so write one to a line, and a blank line for none" if is_text else None,
    )


def _joined(question: Question, prediction: _Prediction | None) -> Question:
    if question.problem or prediction is None:
        return replace(question, predicted=None)
    if prediction.problem:
        return replace(question, problem=f"{prediction.place}: {prediction.problem}")
    if prediction.database and question.database and prediction.database != question.database:
        problem = f"{prediction.place}: the prediction is for {prediction.database}, not for {question.database}"
        return replace(question, problem=problem)
    return replace(question, predicted=prediction.sql, database=question.database or prediction.database)
