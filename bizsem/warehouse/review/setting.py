"""What the reviews of all models share: the versions, their tables, and two engines."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from bizsem.base.diagnostics import QueryError, Source
from bizsem.engines import Engine, Target
from bizsem.engines.client import layouts
from bizsem.evidence.pairs import USUAL_TODAY, Gold
from bizsem.evidence.schema_spec import SchemaSpec
from bizsem.sql.front.tokens import Words
from bizsem.warehouse.dbt.data_tests import DataTest
from bizsem.warehouse.dbt.lineage import Lineage
from bizsem.warehouse.dbt.manifest import DbtNode, DbtProject
from bizsem.warehouse.dbt.seeds import seed_file, seed_table
from bizsem.warehouse.dbt.staleness import is_file_of
from bizsem.warehouse.review.alignment import EDITED
from bizsem.warehouse.review.projects import Conditions, full_build, seeds_are_data
from bizsem.warehouse.review.tables import SeedRows, Tables, table_names
from bizsem.warehouse.review.testing import Bench
from bizsem.warehouse.review.trials import Assumptions, Court
from bizsem.warehouse.review.versions import Version, is_stored


@contextlib.contextmanager
def two_engines(dialect: str, conditions: Conditions) -> Iterator[tuple[Engine, Engine]]:
    target = Target(dialect)
    with Engine(conditions.limits, target) as one, Engine(conditions.limits, target) as other:
        yield one, other


def versions_of(projects: Sequence[DbtProject], dialect: str) -> list[Version]:
    names = table_names(node for project in projects for node in project.relations.values())
    words: dict[str, Words] = {}
    return [Version(full_build(project, dialect), dialect, names, words) for project in projects]


class Setting:
    """For each version's `models`. The first version is the base, and only nodes in `affected` may differ from it."""

    def __init__(
        self,
        versions: Sequence[Version],
        models: Sequence[Sequence[DbtNode]],
        affected: Iterable[str],
        conditions: Conditions,
        engines: tuple[Engine, Engine],
        excluded: Collection[str] = (),
        seeds: Mapping[str, SeedRows] | None = None,
    ) -> None:
        """`seeds` are those of a like setting, in place of their files."""
        self.excluded = excluded
        self.is_day_given = conditions.today is not None
        self.versions, self.base, self.new = versions, versions[0], versions[-1]
        self.affected = frozenset(affected)
        upstream = [version.upstream(own) for version, own in zip(versions, models, strict=True)]
        read = {part.node.id for parts in upstream for part in parts}
        self.tests = _connected_tests(self.base, read)
        tested = {
            id_ for version in versions for test in version.tests_on(read) for id_ in version.ancestors(test.node)
        }
        tested.update(*(self.base.ancestors(test.node) for test in self.tests))
        every = {id_: node for version in versions[::-1] for id_, node in version.project.nodes.items()}
        named = (every[id_] for id_ in sorted(read | tested) if id_ in self.base.table_names)
        self.stored = [node for node in named if is_stored(node) and node.columns]
        if seeds is None:
            seeds = {node.id: rows for node in self.stored if (rows := self._rows_of(node)) is not None}
        self.seeds = dict(seeds)
        spec = self._bare_spec()
        standard = Gold(
            Source("", ""),
            spec,
            False,
            conditions.today or USUAL_TODAY,
            conditions.session_zone,
            title="the base version",
        )
        self.court = Court(engines[0], standard, conditions.depth)
        self.bench = Bench(spec.schema, engines[1], standard.clock)
        # The tests of a model that the change reaches are only claims about its new version.
        self._keys = {id_: self.base.key_of(every[id_]) for id_ in read - self.affected if id_ in every}
        self._keys |= {
            id_: [name.lower() for name in table.key] for id_, table in self.tables.drafts.items() if table.key
        }
        self._models = models
        for version, own in zip(versions, models, strict=True):
            version.prepare_slices(own, layouts(spec.schema), self._keys)

    @cached_property
    def likely(self) -> tuple[Sequence[Version], Tables]:
        """For the legal ledgers that also have some guessed keys. Far more of a query can be cut on those."""
        tables = self.tables_under(self.tests)
        guessed = tables.guess_keys()
        if not guessed:
            return self.versions, self.tables
        versions = [copy.copy(version) for version in self.versions]
        for version, own in zip(versions, self._models, strict=True):
            version.prepare_slices(own, layouts(self.bench.schema), {**self._keys, **guessed})
        return versions, tables

    def _rows_of(self, node: DbtNode) -> SeedRows | None:
        """Of a seed that is a part of the code, if its file is at hand."""
        is_edited = node.id.endswith(EDITED) or node.id + EDITED in self.new.project.nodes
        if node.kind != "seed" or (seeds_are_data(self.base.project) and not is_edited):
            return None
        for version in self.versions:
            with contextlib.suppress(QueryError):
                if is_file_of(node, seed_file(version.project, node)):
                    columns, rows = seed_table(version.project, node)
                    return [dict(zip((name.lower() for name, _ in columns), row, strict=True)) for row in rows]
        return None

    def _bare_spec(self) -> SchemaSpec:
        bare = self.tables_under(())
        for id_ in list(self.seeds):
            try:
                bare.spec({id_: bare.drafts[id_].columns}, is_bare=True)
            except QueryError:
                del self.seeds[id_]
        return bare.spec({id_: table.columns for id_, table in bare.drafts.items()}, is_bare=True)

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage(self.base.project, self.base.part, self.base.dialect, is_stored)

    def tables_under(self, tests: Iterable[DataTest]) -> Tables:
        return Tables(self.stored, self.base.table_names, self.seeds, self._lineage, tests)

    @cached_property
    def tables(self) -> Tables:
        return self.tables_under(self.tests)

    @cached_property
    def assumptions(self) -> Assumptions:
        return Assumptions(self.base, self.tests, self.bench, self.excluded)

    def tables_at(self, models: Sequence[DbtNode], read: Iterable[str]) -> Tables:
        """In which these models are tables too. Of the stored ones, it has those that are `read`."""
        stops = {node.id: node for node in models}
        wanted = {*read, *stops}
        lineage = Lineage(
            self.base.project, self.base.part, self.base.dialect, lambda node: is_stored(node) or node.id in stops
        )
        nodes = [*(node for node in self.stored if node.id in wanted), *models]
        tests = [test for test in self.tests if not self.base.ancestors(test.node).isdisjoint(wanted)]
        return Tables(nodes, self.base.table_names, self.seeds, lineage, tests)


def _connected_tests(version: Version, ids: set[str]) -> list[DataTest]:
    """Those that read one of the stored tables among these, or a table that such a test reads."""
    nodes = version.project.nodes
    reached = {id_ for id_ in ids if id_ in nodes and is_stored(nodes[id_])}
    while True:
        tests = version.tests_on(reached)
        more = {id_ for test in tests for id_ in version.ancestors(test.node) if id_ in nodes and is_stored(nodes[id_])}
        if more <= reached:
            return tests
        reached |= more
