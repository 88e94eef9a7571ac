"""Which rule of the query's dialect a refutation comes from. Each is left out in turn, so that none is a guess."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from bizsem.base.diagnostics import QueryError
from bizsem.evidence.trials import Contest, Tried


def dialect_causes(contest: Contest[Tried], witness: Tried) -> Iterator[str]:
    """The witness must have run alone on this contest."""
    try:
        translated = contest.on_duckdb()
    except QueryError:
        return
    if not translated.query.dialect:
        return
    seen = witness if translated is contest else translated.alone(witness.ledger)
    if not seen.differs:
        return
    for rule, span in translated.query.dialect.rules:
        with contextlib.suppress(QueryError):
            if not translated.is_swayed_by(rule, seen):  # far quicker than a new contest
                continue
            trial = contest.on_duckdb(without=rule).alone(witness.ledger)
            if not (trial.differs or trial.failure):
                yield f"It comes from {rule} (line {span.line}, column {span.column}): without that, it is right here."
