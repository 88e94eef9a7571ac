"""Which models differ between two versions, and which read those. No SQL is parsed that is the same in both."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bizsem.base.diagnostics import Diagnostic, usage_error
from bizsem.ir.policy import Policy
from bizsem.warehouse.dbt.manifest import DbtNode, DbtProject
from bizsem.warehouse.dbt.selectors import selected
from bizsem.warehouse.review.alignment import aligned
from bizsem.warehouse.review.differences import Twins
from bizsem.warehouse.review.projects import Conditions, dialect_of, read_project, with_templates
from bizsem.warehouse.review.setting import versions_of

_DOTTED_TABLE = re.compile(r"""\b(?:from|join)\s+[\w"`\[][\w"`\]-]*\.|target\.(?:schema|database)|this\.""", re.I)


@dataclass(frozen=True)
class ReviewRequest:
    base: Path
    new: Path
    conditions: Conditions
    select: Sequence[str] = ()
    exclude: Sequence[str] = ()
    policy: Policy | None = None


def models_of(project: DbtProject) -> list[DbtNode]:
    return [node for node in project.nodes.values() if node.kind in ("model", "snapshot")]


def read_versions(request: ReviewRequest) -> list[DbtProject]:
    """The base and the new one. Raises UsageError."""
    projects = aligned(read_project(request.base, is_current=False), read_project(request.new, is_current=True))
    return [with_templates(project) for project in projects]


class Reach:
    """Raises UsageError or PolicyError."""

    def __init__(self, request: ReviewRequest, projects: Sequence[DbtProject]) -> None:
        self.request = request
        base, new = projects
        self.dialect = dialect_of(new, request.conditions.dialect)
        if dialect_of(base, request.conditions.dialect) != self.dialect:
            message = f"the versions were compiled for different warehouses, {base.adapter} and {new.adapter}"
            raise usage_error(message, "compile both with one adapter")
        self.versions = versions_of([base, new], self.dialect)
        self.metrics: list[DbtNode] = []
        self.unbound: dict[str, Diagnostic] = {}  # by a metric's id: why it cannot run
        if request.policy:
            from bizsem.warehouse.review.metrics import add_metrics

            self.metrics, self.unbound = add_metrics(request.policy, self.versions)
        self._metrics = {node.id: node for node in self.metrics if node.id not in self.unbound}
        shared = [node.id for node in models_of(new) if node.id in base.nodes]
        self.twins = {id_: Twins(self.versions, self.nodes(id_)) for id_ in shared}
        self.edited = {id_ for id_, twins in self.twins.items() if twins.is_edited}
        self.affected = self._downstream()
        self.excluded = self._selected(request.exclude)
        self.wanted = self._selected(request.select or None) - self.excluded | self._metrics.keys()
        needed = self._upstream(self.wanted)
        self.reached = [id_ for id_ in (*shared, *self._metrics) if id_ in self.affected and id_ in needed]

    def nodes(self, id_: str) -> list[DbtNode]:
        return [self._metrics.get(id_) or version.project.nodes[id_] for version in self.versions]

    def _selected(self, selectors: Sequence[str] | None) -> set[str]:
        projects = [version.project for version in self.versions]
        if selectors is None:
            return {node.id for project in projects for node in models_of(project)}
        both = replace(projects[1], nodes={**projects[0].nodes, **projects[1].nodes})
        return {node.id for selector in selectors for node in selected(both, selector)}

    @cached_property
    def _parents(self) -> dict[str, set[str]]:
        """In either version. A model may also spell out another's name, which dbt does not record."""
        parents = {id_: set(node.parents) for id_, node in self._metrics.items()}
        for version in self.versions:
            for node in version.project.nodes.values():
                parents.setdefault(node.id, set()).update(node.parents)
                if node.id in self.edited or (node.compiled and _may_spell_out(node)):
                    parents[node.id].update(each.id for each in version.part(node).reads)
        return parents

    def _downstream(self) -> set[str]:
        children: dict[str, list[str]] = {}
        for id_, parents in self._parents.items():
            for parent in parents:
                children.setdefault(parent, []).append(id_)
        base, new = (version.project.nodes.keys() for version in self.versions)
        return _closure(self.edited | (base ^ new), children)

    def _upstream(self, ids: set[str]) -> set[str]:
        return _closure(ids, self._parents)

    def reached_before(self, id_: str) -> list[str]:
        upstream = self._upstream({id_}) - {id_}
        return [each for wave in self.waves for each in wave if each in upstream]

    @cached_property
    def waves(self) -> list[list[str]]:
        """Each has models that read only those of earlier ones."""
        reached = set(self.reached)
        order = graphlib.TopologicalSorter({id_: (self._upstream({id_}) & reached) - {id_} for id_ in self.reached})
        try:
            order.prepare()
        except graphlib.CycleError as error:
            names = " → ".join(self.nodes(id_)[1].label for id_ in error.args[1])
            raise usage_error(f"between the two versions, the models read each other: {names}") from None
        waves = []
        while order.is_active():
            waves.append(sorted(order.get_ready()))
            order.done(*waves[-1])
        return waves


def _closure(start: set[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    found, pending = set(start), list(start)
    while pending:
        fresh = set(edges.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def _may_spell_out(node: DbtNode) -> bool:
    return bool(_DOTTED_TABLE.search(node.template or (node.compiled.text if node.compiled else "")))
