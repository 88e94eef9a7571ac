"""Build a ledger for each obligation that the ledgers so far do not meet."""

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
    done, synthesizer, searches = Fulfilment(), Synthesizer(roles, scale), 0
    # A ledger that stands alone is not merged, so it cannot vouch for an obligation that a dense one should meet.
    mergeable, apart = [Evaluation(ledger) for ledger in at_hand], list[Evaluation]()
    for index, obligation in enumerate(obligations):
        progress(index, len(obligations))
        if run := next((run for run in (apart if obligation.alone else mergeable) if run.holds(obligation.goal)), None):
            done.met.append((obligation, run.ledger))
            continue
        searches += 1
        within_budget = most_searches is None or searches <= most_searches
        found = synthesizer.find(obligation.goal, obligation.name, obligation.rows) if within_budget else Answer.UNKNOWN
        if isinstance(found, Answer):
            done.impossible += found == Answer.UNSAT
            done.undecided += found == Answer.UNKNOWN
        else:
            done.built.append((obligation, found))
            done.met.append((obligation, found))
            (apart if obligation.alone else mergeable).append(Evaluation(found))
    return done
