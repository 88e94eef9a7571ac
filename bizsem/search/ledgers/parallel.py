"""Fulfil a policy's obligations on two cores.

A ledger that is built for one obligation may meet later ones too, so the suite depends on where the list is split.
That place depends only on the list's length, and never on the machine, so the suite is the same everywhere.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from bizsem.base.pool import ProcessPool, cores
from bizsem.ir.definition import Definition
from bizsem.search.ledgers.consistency import least_scale
from bizsem.search.ledgers.finding import Finder
from bizsem.search.ledgers.fulfilment import Fulfilment, fulfil
from bizsem.search.ledgers.obligations import of_policy
from bizsem.search.ledgers.roles import Roles

_WORTH_A_PROCESS = 200  # obligations
_OWN_SHARE = 0.58  # the other process starts later, and its obligations are about more rows


def fulfil_policy(roles: Roles, progress: Callable[[int, int], None]) -> tuple[Fulfilment, int]:
    """Also gives the scale that the search used."""
    obligations = of_policy(roles)
    if len(obligations) < _WORTH_A_PROCESS:
        scale = least_scale(roles)
        return fulfil(Finder(roles, scale), obligations, [], progress), scale

    split = int(len(obligations) * _OWN_SHARE)
    parts = [slice(split), slice(split, None)]
    with ProcessPool(min(len(parts), cores())) as pool:
        pool.start_helpers()
        scale = least_scale(roles)

        def here(part: slice) -> Fulfilment:
            return fulfil(Finder(roles, scale), obligations[part], [], progress)

        done = dict(pool.share(here, partial(_helper, roles.definition, scale), parts))
    return _joined(done[0], done[1]), scale


@contextlib.contextmanager
def _helper(definition: Definition, scale: int) -> Iterator[Callable[[slice], Fulfilment]]:
    roles = Roles(definition)
    obligations = of_policy(roles)
    yield lambda part: fulfil(Finder(roles, scale), obligations[part])


def _joined(first: Fulfilment, second: Fulfilment) -> Fulfilment:
    counts = first.impossible + second.impossible, first.undecided + second.undecided
    return Fulfilment(first.built + second.built, first.met + second.met, *counts)
