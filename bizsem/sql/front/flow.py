"""What flows into each column of a query's result: cells, constants, and the arithmetic between them.

Filters, join conditions, sort keys and the tests of a CASE choose rows and branches. Nothing flows from them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Operation(Enum):
    COLUMN = auto()
    NUMBER = auto()
    TEXT = auto()
    NULL = auto()
    COUNT = auto()
    EITHER = auto()  # about as large as one of its inputs: CASE, COALESCE, MAX, a cast
    UNION = auto()
    ROLLED_UP = auto()  # its input, or NULL in a total row of grouping sets
    NEGATE = auto()
    ADD = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    ROOT = auto()
    ROUND = auto()
    TO_SINGLE = auto()  # a cast to a float of single precision
    SUM = auto()
    AVERAGE = auto()


PASSING = (Operation.EITHER, Operation.UNION, Operation.ROLLED_UP)  # these compute nothing


class StoredColumn(NamedTuple):
    """A stored column. Names are in lower case."""

    column: str
    tables: tuple[str, ...]  # it is in one of these


class Step(NamedTuple):
    operation: Operation
    inputs: tuple[int, ...] = ()  # earlier steps
    origin: StoredColumn | None = None
    literal: float | str | None = None


@dataclass(frozen=True)
class Flow:
    """Steps are listed after their inputs, so that however deep a query is, nothing here recurses."""

    steps: tuple[Step, ...] = ()
    outputs: tuple[tuple[str, int], ...] = ()  # each column's name and last step
    starred: tuple[str, ...] = ()  # stored tables that a star selects, so that the outputs' positions are not known
    otherwise: int | None = None  # stands for every column of a query that could not be parsed

    def into(self, position: int, name: str) -> dict[int, Step]:
        """The steps behind one column of the result, by number and in order. The last is the column's own."""
        last = self._last_step(position, name.lower())
        if last is None:
            return {0: Step(Operation.COLUMN, origin=StoredColumn(name.lower(), self.starred))}
        needed = {last}
        for number in range(last, -1, -1):
            if number in needed:
                needed.update(self.steps[number].inputs)
        return {number: self.steps[number] for number in sorted(needed)}

    def _last_step(self, position: int, name: str) -> int | None:
        if not self.starred and position < len(self.outputs):
            return self.outputs[position][1]
        return next((step for each, step in self.outputs if each == name), self.otherwise)


def origins(steps: dict[int, Step]) -> Iterator[StoredColumn]:
    return (step.origin for step in steps.values() if step.origin)


def is_rolled_up(steps: dict[int, Step]) -> bool:
    return any(step.operation == Operation.ROLLED_UP for step in steps.values())


def is_united(steps: dict[int, Step]) -> bool:
    return any(step.operation == Operation.UNION for step in steps.values())


def written_out(steps: dict[int, Step]) -> list[float | str | None]:
    """The literals that can be a column's value as they stand."""
    found: list[float | str | None] = []
    reached = {max(steps)}
    for number, step in reversed(steps.items()):
        if number not in reached:
            continue
        if step.operation in PASSING:
            reached.update(step.inputs)
        elif step.operation in (Operation.NUMBER, Operation.TEXT, Operation.NULL):
            found.append(step.literal)
        elif step.operation == Operation.NEGATE and isinstance(literal := steps[step.inputs[0]].literal, float):
            found.append(-literal)
    return found
