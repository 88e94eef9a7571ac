"""The ledgers that a query meets first. They are built without the solver, in a few milliseconds for each term.

Each term gets a small ledger on which it counts. That is then varied, one change at a time: a cell takes a telling
value, or a row gains a twin, a sibling or children. Most wrong queries differ on one of these. They promise
nothing more: the suite is built for the query that neither differs here nor is proved.

Every ledger is legal. They depend only on the definition, and never on a query.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from bizsem.ir import build, rewrite
from bizsem.ir.definition import Contributor
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Expr, Scan
from bizsem.ir.schema import Table
from bizsem.search.ledgers.drafting import Draft, Drafter
from bizsem.search.ledgers.roles import Roles, cells_in
from bizsem.search.ledgers.shelf import Shelf
from bizsem.search.ledgers.suite import merge_densely

_SEEDS = 2  # for one goal
_EDGES = 4
_LEAST_SCALE = 2
_MOST_FOR_A_TERM = 120
_MOST_CHILD_TABLES = 4  # or, where all terms share a parent, the ledgers would grow with their square


def opening_ledgers(roles: Roles) -> list[Ledger]:
    """The densest come first. Empty unless each term counts on one, and each table has a row in one.

    Only the solver can tell whether that is because the rules contradict each other.
    """
    drafter, definition = Drafter(roles), roles.definition
    if drafter.emptiest is None or not definition.contributors:
        return []
    plain: list[Ledger] = []
    varied: list[Ledger] = []
    for (term, *_), counts in zip(definition.by_name, definition.counting, strict=True):
        drawn = list(_meeting(drafter, counts, term.name))
        if not drawn:
            return []
        plain += [*drawn, *_on_the_edges(drafter, counts, term)]
        varied += _Variations(drafter, drawn[0], term).legal()
    filled = {name for ledger in (*plain, *varied) for name, rows in ledger.items() if rows}
    for name, table in reversed([*roles.schema.tables.items()]):  # a child brings its parents
        if table.fixed_rows is None and name not in filled:
            ledger = next(_meeting(drafter, build.exists(build.row_of(name, "row")), name), None)
            if ledger is None:
                return []
            plain.append(ledger)
            filled.update(name for name, rows in ledger.items() if rows)
    dense, _ = merge_densely(roles.schema, plain)
    return [*dense, *plain, *varied, drafter.emptiest]


def scale_of(roles: Roles, opening: Sequence[Ledger]) -> int:
    """So many rows a table are enough for each term to count, as these ledgers show."""
    tables = [name for name, table in roles.schema.tables.items() if table.fixed_rows is None]
    tables = [name for name in tables if name not in roles.lookup_tables]  # the solver gives those more
    by_size = sorted(opening, key=lambda ledger: max((len(ledger[name]) for name in tables), default=0))
    shelf = Shelf(by_size)
    smallest = (by_size[next(shelf.meeting(counts))] for counts in roles.definition.counting)
    return max([_LEAST_SCALE, *(len(ledger[name]) for ledger in smallest for name in tables)])


def _meeting(drafter: Drafter, goal: Expr, name: str) -> Iterator[Ledger]:
    return filter(None, (drafter.meeting(goal, f"{name} {seed}") for seed in range(_SEEDS)))


def _on_the_edges(drafter: Drafter, counts: Expr, term: Contributor) -> Iterator[Ledger]:
    """Rows on both sides of the period's ends. They share no key, so that one dense ledger can hold them all."""
    for table, name in islice(cells_in(term.day) if term.day else (), 1):
        for at, value in enumerate(drafter.values.of((table, name))[:_EDGES]):
            seed = f"{term.name}, edge {at}"
            start = drafter.meeting(counts, seed)
            if start and start[table] and drafter.roles.schema.tables[table].fixed_rows is None:
                draft = drafter.draft(start, f"{seed}, moved")
                draft.pin(table, name, value)
                yield from filter(None, [drafter.settled(draft)])


class _Variations:
    """Of a ledger on which a term counts, in the tables that the term reads, and their children."""

    def __init__(self, drafter: Drafter, ledger: Ledger, term: Contributor) -> None:
        self._drafter, self._ledger = drafter, ledger
        self._roles, self._schema = drafter.roles, drafter.roles.schema
        self._term = term
        self._read = set(self._roles.read)
        scans = rewrite.find(Scan, term.rows, term.amount, *term.group)
        tables = (self._schema.tables[name] for name in dict.fromkeys(scan.table for scan in scans))
        self._tables = [table for table in tables if table.fixed_rows is None and ledger[table.name]]
        self._drafted = 0

    def legal(self) -> list[Ledger]:
        drafts = [*self._with_other_rows(), *self._with_other_cells()]
        stride = -(-len(drafts) // _MOST_FOR_A_TERM) or 1
        return list(filter(None, map(self._drafter.settled, drafts[::stride])))

    def _draft(self) -> Draft:
        self._drafted += 1
        return self._drafter.draft(self._ledger, f"{self._term.name}, variation {self._drafted}")

    def _with_other_cells(self) -> Iterator[Draft]:
        for table in self._tables:
            for name in filter(lambda name: (table.name, name) in self._read, table.columns):
                for value in self._other_values(table, name):
                    draft = self._draft()
                    draft.pin(table.name, name, value)
                    yield draft

    def _other_values(self, table: Table, name: str) -> list[object]:
        id_, own = (table.name, name), self._ledger[table.name][-1][name]
        if table.key == (name,):
            return []
        values = self._drafter.values.of(id_)
        if id_ in self._roles.matched:  # another value would only part the row from its partner
            values = [value for value in values if value is None]
        return [value for value in values if value != own]

    def _with_other_rows(self) -> Iterator[Draft]:
        for table in self._tables:
            row = self._ledger[table.name][-1]
            unique = {identity[-1] for identity in table.identities}
            twin = {name: value for name, value in row.items() if name not in unique}
            sibling = {name: value for name, value in twin.items() if (table.name, name) not in self._roles.amounts}
            for cells in (twin, sibling, {}):
                yield self._with_rows(table.name, cells, 1)
            yield from self._with_children(table)

    def _with_children(self, table: Table) -> Iterator[Draft]:
        parent = self._ledger[table.name][-1]
        references = self._schema.referring_to(table.name)
        references = [each for each in references if self._schema.tables[each.table].fixed_rows is None]
        for reference in references[:_MOST_CHILD_TABLES]:
            pairs = zip(reference.columns, reference.target_columns, strict=True)
            cells = {own: parent[theirs] for own, theirs in pairs}
            columns = self._schema.tables[reference.table].columns
            if all(columns[name].admits(value) for name, value in cells.items()):
                yield from (self._with_rows(reference.table, cells, count) for count in (1, 2))

    def _with_rows(self, table: str, cells: dict[str, object], count: int) -> Draft:
        draft = self._draft()
        for _ in range(count):
            draft.add(table, cells)
        return draft
