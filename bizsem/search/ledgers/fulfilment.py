"""Build a ledger for each obligation that the ledgers so far do not meet.

Each obligation ends up met, impossible or undecided, so none is lost in silence. Their order decides the ledgers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Ledger
from bizsem.search.ledgers.obligations import Obligation
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.synthesis import Synthesizer
from bizsem.smt.solver import Answer


@dataclass
class Fulfilment:
    built: list[tuple[Obligation, Ledger]] = field(default_factory=list)
    met: list[tuple[Obligation, Ledger]] = field(default_factory=list)  # built or not
    impossible: int = 0
    undecided: int = 0


def fulfil(
    roles: Roles,
    scale: int,
    obligations: Sequence[Obligation],
    at_hand: Sequence[Ledger],
    progress: Callable[[int, int], None],
    most_searches: int | None = None,
) -> Fulfilment:
    done = Fulfilment()
    synthesizer = Synthesizer(roles, scale)
    searches = 0
    # A ledger that stands alone is not merged, so it cannot vouch for an obligation that a dense one should meet.
    mergeable = [Evaluation(ledger) for ledger in at_hand]
    apart: list[Evaluation] = []
    for index, obligation in enumerate(obligations):
        progress(index, len(obligations))
        earlier = apart if obligation.alone else mergeable
        if run := next((run for run in earlier if run.holds(obligation.goal)), None):
            done.met.append((obligation, run.ledger))
            continue
        searches += 1
        if most_searches is not None and searches > most_searches:
            done.undecided += 1
            continue
        found = synthesizer.find(obligation.goal, obligation.name, obligation.rows)
        if not isinstance(found, Answer):
            done.built.append((obligation, found))
            done.met.append((obligation, found))
            earlier.append(Evaluation(found))
        elif found == Answer.UNSAT:
            done.impossible += 1
        else:
            done.undecided += 1
    return done
