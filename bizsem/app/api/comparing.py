"""Comparing a candidate query with a gold one."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bizsem.app.api.options import Options, zone_named
from bizsem.app.api.params import as_params
from bizsem.app.api.policies import PathLike
from bizsem.app.api.queries import Query, gather
from bizsem.base.diagnostics import usage_error
from bizsem.base.files import write_output
from bizsem.engines import Engine
from bizsem.evidence.bundle import pair_bundle
from bizsem.evidence.verdict import Verdict, exit_code
from bizsem.ir.policy import Policy
from bizsem.language.compile import compile_files
from bizsem.language.compile.loader import read_all
from bizsem.language.compile.selection import as_date

if TYPE_CHECKING:
    from bizsem.evidence.pairs import PairFinding
    from bizsem.evidence.schema_spec import SchemaSpec
    from bizsem.warehouse.draft.schemas import DeclaredSchema


class Comparison:
    """The verdict on a candidate. Each attribute is the key of the same name in the JSON's result."""

    def __init__(self, finding: PairFinding, engine: dict[str, Any]) -> None:
        from bizsem.evidence.pairs import pair_finding_to_json

        self._finding, self._engine, self._result = finding, engine, pair_finding_to_json(finding)
        self.verdict: Verdict = finding.verdict
        self.reason: str | None = self._result["reason"]
        self.proof: str | None = finding.proof
        self.bound: dict[str, int] | None = self._result["bound"]
        self.witness: dict[str, Any] | None = self._result["witness"]
        self.session_zone: str | None = finding.session_zone
        self.tie_break: bool = finding.tie_break

    @property
    def exit_code(self) -> int:
        """0 if the candidate agrees, 1 if it is nonconforming, else 3."""
        return exit_code([self.verdict])

    def to_json(self) -> dict[str, Any]:
        """What `bizsem compare --format json` prints."""
        gold = self._finding.gold
        subject = {"gold": gold.source.name, "schema": gold.spec.name, "today": gold.today.isoformat()}
        return {"format": 1, **subject, "engine": dict(self._engine), "results": [dict(self._result)]}

    def write_evidence(self, path: PathLike) -> None:
        """Write the file that `replay` reads."""
        write_output(Path(path), pair_bundle(self._engine, self._finding))

    def __repr__(self) -> str:
        return f"Comparison(verdict={str(self.verdict)!r}, reason={self.reason!r})"


def compare_queries(
    one: Query,
    other: Query,
    schema: DeclaredSchema | None,
    policy: Policy | PathLike | None,
    sets: bool,
    options: Options,
    engine: Engine,
) -> Comparison:
    """`one` is the gold query, and `other` the candidate."""
    from bizsem.evidence.pairs import USUAL_TODAY, Gold, PairFinding
    from bizsem.search.compare import compare_pair

    spec = _spec(schema, policy, one.source.text, other.source.text)
    day = USUAL_TODAY if options.today is None else as_date(options.today, "today")
    standard = Gold(one.source, spec, sets, day, zone_named(options.session_zone), as_params(options.params))
    if one.problem or other.problem:
        problem = one.problem or other.problem
        finding = PairFinding(other.source, Verdict.UNRESOLVED, problem, gold=standard, gold_at_fault=bool(one.problem))
    else:
        finding = compare_pair(standard, other.source, engine, options.depth)
    return Comparison(finding, engine.to_json())


def one_query(role: str, file: PathLike | None, sql: str | None) -> Query:
    if (file is None) == (sql is None):
        raise usage_error(f"there must be one {role} query", f"pass either {role}= or {role}_sql=")
    noun = "gold query" if role == "gold" else "query"
    if file is None:
        return gather([], {f"<{role}>": sql or ""}, noun)[0]
    if os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise usage_error(f"{os.fspath(file)} is a folder", f"name the file of the {role} query")
    if str(file).lstrip().lower().startswith(("select ", "select\n", "with ")):
        raise usage_error(f"the {role} query is SQL, not a file's name", f"save it, or in Python pass {role}_sql=")
    return gather([os.fspath(file)], noun=noun)[0]


def _spec(schema: DeclaredSchema | None, policy: Policy | PathLike | None, *queries: str) -> SchemaSpec:
    from bizsem.evidence.schema_spec import SchemaSpec

    if schema is None and policy is None:
        raise usage_error("there are no tables to compare on", "pass --schema FILE, --policy FILE, or both")
    files = (
        policy.files if isinstance(policy, Policy) else [each.file for each in read_all(Path(policy))] if policy else []
    )
    if schema is not None:
        return schema.spec(*queries, policy=files)
    own = compile_files(files).schema
    return SchemaSpec(Path(files[-1].source.name).name, "", tuple(files), own)
