"""Build a ledger for each obligation that the ledgers so far do not meet.

Each obligation ends up met, impossible or undecided, so none is lost in silence. Their order decides the ledgers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bizsem.ir.ledger import Ledger
from bizsem.search.ledgers.finding import Finder
from bizsem.search.ledgers.obligations import Obligation
from bizsem.search.ledgers.shelf import Shelf
from bizsem.smt.solver import Answer


@dataclass
class Fulfilment:
    built: list[tuple[Obligation, Ledger]] = field(default_factory=list)
    met: list[tuple[Obligation, Ledger]] = field(default_factory=list)  # built or not
    impossible: int = 0
    undecided: int = 0


def fulfil(
    finder: Finder,
    obligations: Sequence[Obligation],
    at_hand: Sequence[Ledger] = (),
    progress: Callable[[int, int], None] = lambda *_: None,
    most_searches: int | None = None,
) -> Fulfilment:
    done = Fulfilment()
    searches = 0
    # A ledger that stands alone is not merged, so it cannot vouch for an obligation that a dense one should meet.
    mergeable, apart = Shelf(at_hand), Shelf(())
    for index, obligation in enumerate(obligations):
        progress(index, len(obligations))
        earlier = apart if obligation.alone else mergeable
        if (at := next(earlier.meeting(obligation.goal), None)) is not None:
            done.met.append((obligation, earlier.ledgers[at]))
            continue
        searches += 1
        if most_searches is not None and searches > most_searches:
            done.undecided += 1
            continue
        found = finder.find(obligation.goal, obligation.name, obligation.rows)
        if not isinstance(found, Answer):
            done.built.append((obligation, found))
            done.met.append((obligation, found))
            earlier.add(found)
        elif found == Answer.UNSAT:
            done.impossible += 1
        else:
            done.undecided += 1
    return done
