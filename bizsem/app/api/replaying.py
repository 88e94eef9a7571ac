"""Replaying evidence."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bizsem.app.api.options import limits
from bizsem.app.api.policies import PathLike
from bizsem.base.diagnostics import usage_error
from bizsem.engines import Engine, Limits, open_engine, target_of
from bizsem.engines.target import URL_FORMS
from bizsem.evidence import replay as evidence


class Replay:
    """Whether an evidence file's verdicts reproduce."""

    def __init__(self, outcome: evidence.FileReplay) -> None:
        self._outcome = outcome

    @property
    def reproduced(self) -> bool:
        """True if the file is unaltered and every verdict in it reproduces."""
        return self._outcome.reproduced

    def to_json(self) -> dict[str, Any]:
        """What `bizsem replay --format json` prints."""
        return self._outcome.to_json()

    def __repr__(self) -> str:
        return f"Replay(reproduced={self.reproduced})"


def replay(
    path: PathLike, *, engine: str | None = None, timeout: float = Limits.seconds, memory: int = Limits.megabytes
) -> Replay:
    """Check an evidence file again, without the solver.

    Evidence holds no address, so what ran on a server needs `engine`: a URL, or "duckdb" for a translation.
    Raises `UsageError` without one, or if there is no such file.
    """
    capped = limits(timeout, memory)
    with ExitStack() as stack:

        def engine_for(name: str, dialect: str) -> Engine:
            if engine is None and name in ("postgres", "mysql"):
                raise usage_error(
                    f"{path} was recorded on a {name} server, and holds no address",
                    f"pass --engine {URL_FORMS[name]}, or --engine duckdb to replay a translation",
                )
            return stack.enter_context(open_engine(target_of(dialect, name if engine is None else engine), capped))

        return Replay(evidence.replay_file(Path(path), engine_for))
