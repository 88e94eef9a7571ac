"""A query as its engine runs it: cut down to what the checked columns and its rows depend on.

Everything that searches, proves or prints sees only the slice. The whole query is still shown to the engine, since one
that cannot run at all must get no verdict, and a ledger that runs alone runs on the whole text wherever that gives
a result. So no witness rests on the slicer. Nothing runs that its engine's guard has not passed.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import Code, Diagnostic, QueryError, Source, Untranslatable, together
from bizsem.base.source_maps import Sliced
from bizsem.base.values import listed
from bizsem.engines import Clock, Engine, Failure, Prepared, ResultSet
from bizsem.ir.ledger import Ledger

if TYPE_CHECKING:
    from bizsem.sql.front.slicing import Slice, Slicer

_NAMES_TEXT = re.compile(r"(.*_)?(key|id|sk|pk|hash|uuid|name|email|tags?|url|code|type|status|json)")
_NAMES_A_DATE = re.compile(r"(.*_)?(date|day|week|month|quarter|year|time|timestamp|ts|dt|at|on|period)(_.*)?")
_MORE_THAN_ONE_SELECT = re.compile(r"\bwith\b|\(\s*(--|/\*|select\b)", re.I)
_SHORTEST_SLIP = 5  # among shorter names, one letter makes another word


def presumed_type(name: str) -> str:
    """Of a column that cannot be computed. It is a number or a date if it may be, so that it is never passed over."""
    if _NAMES_A_DATE.fullmatch(name) and not name.endswith(("_count", "_amount", "_total")):
        return "DATE"
    return "VARCHAR" if _NAMES_TEXT.fullmatch(name) else "BIGINT"


def described(
    slicer: Slicer,
    prepare: Callable[[Slice], Prepared],
    type_of: Callable[[str], str] = presumed_type,
    refused: Collection[int] = (),
) -> Prepared:
    """Every column's name and type, even if some cannot be computed. Raises QueryError if the rows cannot."""
    left_out = set(refused)
    while True:
        try:
            query = prepare(slicer.slice_without(left_out))
            break
        except QueryError as error:
            through = slicer.columns_through(each.span for each in error.diagnostics[0].each)
            if not through or through <= left_out:
                raise
            left_out |= through
    unknown = {slicer.names[at] for at in left_out}
    columns = [(name, type_of(name.lower()) if name.lower() in unknown else type_) for name, type_ in query.columns]
    return replace(query, columns=tuple(columns))


def load_slicer_for(sources: Iterable[Source], dialect: str) -> None:
    """If any of them will need it. That takes as long as an engine does to start, so the two can overlap."""
    if any(_MORE_THAN_ONE_SELECT.search(source.text) for source in sources):
        from bizsem.sql.front.slicing import slicer_of

        slicer_of(Source("", "SELECT 1"), dialect, ())


class Slices:
    """Of one query. Unless `is_schema_complete`, a table or a column that is not declared may still exist."""

    def __init__(
        self, source: Source, clock: Clock, engine: Engine, without: str | None, is_schema_complete: bool
    ) -> None:
        self._source, self._clock, self._engine, self._without = source, clock, engine, without
        self._is_schema_complete = is_schema_complete
        self._prepared: dict[str, Prepared] = {}
        # Then only its own columns can go, and most checks need not wait for the slicer's imports.
        self._is_one_select = not _MORE_THAN_ONE_SELECT.search(source.text)
        self.source = source  # the slice that was last prepared
        self.undeclared: list[str] = []  # names that only what is cut reads

    @property
    def uncut(self) -> Source:
        return self._source

    def of_another(self, source: Source) -> Slices:
        return Slices(source, self._clock, self._engine, self._without, self._is_schema_complete)

    @cached_property
    def slicer(self) -> Slicer:
        from bizsem.sql.front.slicing import slicer_of

        return slicer_of(self._source, self._engine.target.dialect, self._engine._layouts)

    def prepare(self, wanted: Collection[int] | None = None) -> Prepared:
        """For the columns at these positions, or for all. The others keep their places. Raises QueryError."""
        if isinstance(self._source, Sliced):
            return self._prepare(self._source)
        if self._is_one_select and wanted is None:
            return self._prepare(self._source)
        whole = self._prepared.get(self._source.text)
        if self._is_one_select and whole and len(wanted or ()) == len(whole.columns):
            return whole
        self.source = self.slicer.slice(wanted).source()
        with self._as_the_whole_has_it():
            query = self._prepare(self.source)
        if self.source is not self._source:
            self._vet_whole()
        return query

    def described(self) -> Prepared:
        """Every column's name and type, of which some may be presumed. It is not for running. Raises QueryError."""
        if isinstance(self._source, Sliced):
            return self._prepare(self._source)
        if self._is_one_select:
            with contextlib.suppress(QueryError):
                return self._prepare(self._source)
        with self._as_the_whole_has_it():
            return described(self.slicer, lambda left: self._prepare(left.source()))

    @contextlib.contextmanager
    def _as_the_whole_has_it(self) -> Iterator[None]:
        """A misspelled name leaves what it meant unread, so only the whole query can tell what that was."""
        try:
            yield
        except QueryError as error:
            problem = error.diagnostics[0]
            if problem.code not in (Code.NO_TABLE, Code.NO_COLUMN):
                raise
            try:
                self._prepare(self._source)
            except QueryError as of_whole:
                by_place = {each.span: each for each in of_whole.diagnostics[0].each}
                problem = problem.reworded(lambda each: by_place.get(each.span, each))
            raise QueryError(problem) from None

    def _prepare(self, source: Source) -> Prepared:
        if source.text not in self._prepared:
            self._prepared[source.text] = self._engine.prepare(source, self._clock, self._without)
        return self._prepared[source.text]

    def _vet_whole(self) -> None:
        """What is cut may be beyond bizsem, but not beyond the query's own engine."""
        try:
            self._prepare(self._source)
        except QueryError as error:
            problems = error.diagnostics[0].each
            is_unreadable = problems[0].code == Code.UNTRANSLATED and not isinstance(error, Untranslatable)
            if mistakes := [each for each in problems if is_unreadable or not self._may_run_elsewhere(each)]:
                raise QueryError(together(mistakes)) from None
            self.undeclared = [each.detail for each in problems if each.code in (Code.NO_TABLE, Code.NO_COLUMN)]

    def _may_run_elsewhere(self, problem: Diagnostic) -> bool:
        if problem.code in (Code.UNTRANSLATED, Code.NOT_REPEATABLE):
            return True
        if self._is_schema_complete:
            return False
        layouts = self._engine._layouts
        if problem.code == Code.NO_TABLE:
            return not _is_slip(problem.detail.rpartition(".")[2], [layout.path[-1] for layout in layouts])
        if problem.code == Code.NO_COLUMN and self.slicer.may_be_undeclared(problem.detail):
            return not _is_slip(problem.detail, [name for layout in layouts for name, _ in layout.columns])
        return False

    @cached_property
    def whole(self) -> Prepared | None:
        """The unedited query, if something is cut from it and it can run here."""
        if not isinstance(self._source, Sliced):
            return None if self.source is self._source else self._prepared.get(self._source.text)
        with contextlib.suppress(QueryError):
            return self._prepare(self._source.original) if self._source.original else None
        return None

    @property
    def tables(self) -> Collection[str]:
        """Those that the unedited query names, if that is not the slice."""
        if self.source is self._source:
            return ()
        return self.whole.tables if self.whole else self.slicer.tables

    def run_alone(self, query: Prepared, ledger: Ledger) -> ResultSet | Failure:
        """Where only what is cut fails, the slice gives the result."""
        result = self._engine.run_alone(self.whole or query, ledger)
        if self.whole and isinstance(result, Failure) and not result.is_costly:
            return self._engine.run_alone(query, ledger)
        return result

    def notes(self) -> Iterator[str]:
        if self.undeclared:
            names = listed(dict.fromkeys(self.undeclared))
            yield f"What the value does not depend on was not run, since it reads {names}, which the policy lacks."


def _is_slip(name: str, declared: Sequence[str]) -> bool:
    """A name that is one keystroke from a declared one, and not declared itself, is taken to be misspelled."""
    name, known = name.lower(), {each.lower() for each in declared}
    return len(name) >= _SHORTEST_SLIP and name not in known and any(_differ_by_a_letter(name, each) for each in known)


def _differ_by_a_letter(one: str, other: str) -> bool:
    """One more, or two that are swapped. A changed letter or a digit often makes another name, as `user_ip` does."""
    if len(one) == len(other):
        return any(one[:at] + one[at + 1] + one[at] + one[at + 2 :] == other for at in range(len(one) - 1))
    shorter, longer = sorted((one, other), key=len)
    return any(letter.isalpha() and longer[:at] + longer[at + 1 :] == shorter for at, letter in enumerate(longer))
