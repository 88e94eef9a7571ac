"""What a session keeps between calls. Each thing is kept under all that it depends on, so keeping changes no result."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bizsem.app.api.options import Options, limits
from bizsem.app.api.plans import Batch
from bizsem.app.api.policies import PathLike
from bizsem.base.recent import RecentlyUsed
from bizsem.engines import Engine, open_engine
from bizsem.ir.policy import Policy
from bizsem.language.compile.loader import read_all
from bizsem.language.compile.policy import assemble
from bizsem.search.check import Checker
from bizsem.search.ledgers.suite import Progress

if TYPE_CHECKING:
    from bizsem.warehouse.draft.schemas import DeclaredSchema

_MOST_ENGINES = 8  # each is a process
_MOST_POLICIES = _MOST_SCHEMAS = _MOST_CHECKERS = 16


class WarmParts:
    def __init__(self) -> None:
        self._engines = RecentlyUsed[Engine](_MOST_ENGINES)
        self._policies = RecentlyUsed[Policy](_MOST_POLICIES)
        self._schemas: RecentlyUsed[DeclaredSchema] = RecentlyUsed(_MOST_SCHEMAS)
        self._checkers = RecentlyUsed[Checker](_MOST_CHECKERS)

    def engine(self, options: Options) -> Engine:
        """Its process starts in the background."""
        wanted = options.target, limits(options.timeout, options.memory)
        return self._engines.opened(wanted, lambda: open_engine(*wanted))

    def policy(self, policy: Policy | PathLike, unfinished: bool = False) -> Policy:
        """Its files are read each time, since their dates and sizes can miss a change. Only compiling is spared."""
        if isinstance(policy, Policy):
            return policy
        parsed = read_all(Path(policy))
        key = tuple(each.file for each in parsed), unfinished
        return self._policies.made(key, lambda: assemble(parsed, unfinished))

    def schema(self, path: PathLike, dialect: str) -> DeclaredSchema:
        """As with a policy, the file is read each time."""
        from bizsem.warehouse.draft.schemas import read_schema  # only `compare` needs it

        return read_schema(Path(path), dialect, self._schemas)

    def checker(self, batch: Batch, engine: Engine, progress: Progress) -> Checker:
        """It holds the policy's ledgers, and the definition's values on them."""
        policy, question, depth = batch.policy, batch.question, batch.options.depth
        # The options choose the metric, revision, clock and depth. In a project, the request may be another policy's.
        key = policy.files, repr(batch.options), question.definition.request, question.definition.schema.rules, engine
        checker = self._checkers.made(key, lambda: Checker(question, policy.revisions, engine, depth, progress))
        checker.stock.progress = progress  # this call may be the first to need the suite
        return checker

    def close_dead_engines(self) -> None:
        """Else the next query would be blamed for a process that was killed while it was idle."""
        self._engines.close(lambda engine: engine.has_died)

    def close_connections(self) -> None:
        """An idle connection holds a server's resources, and the server may drop it at any time."""
        self._engines.close(lambda engine: engine.target.address is not None)

    def close_engines(self) -> None:
        self._engines.close()
