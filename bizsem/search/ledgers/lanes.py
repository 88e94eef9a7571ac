"""Fulfil a policy's obligations in two processes. The split is the same on any machine, and so is the suite."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bizsem.base.diagnostics import BizsemError
from bizsem.base.executors import is_in_task
from bizsem.base.workers import Worker
from bizsem.ir.definition import Definition
from bizsem.search.ledgers.consistency import least_scale
from bizsem.search.ledgers.fulfilment import Fulfilment, fulfil
from bizsem.search.ledgers.obligations import of_policy
from bizsem.search.ledgers.roles import Roles

_WORTH_A_PROCESS = 200  # obligations
_OWN_SHARE = 0.58  # the other process starts later, and its obligations are about more rows


class Lane:
    def fulfil(self, definition: Definition, scale: int, start: int) -> Fulfilment:
        roles = Roles(definition)
        return fulfil(roles, scale, of_policy(roles)[start:], [], lambda *_: None)


def fulfil_policy(roles: Roles, progress: Callable[[int, int], None]) -> tuple[Fulfilment, int]:
    """Also gives the scale that the search used."""
    obligations = of_policy(roles)
    if len(obligations) < _WORTH_A_PROCESS:
        scale = least_scale(roles)
        return fulfil(roles, scale, obligations, [], progress), scale
    split = int(len(obligations) * _OWN_SHARE)
    if is_in_task():
        scale = least_scale(roles)
        own, other = (fulfil(roles, scale, part, [], progress) for part in (obligations[:split], obligations[split:]))
        return _joined(own, other), scale
    worker = Worker("bizsem.search.ledgers.lanes:Lane", 2**62, passes=BizsemError)
    with ThreadPoolExecutor(1) as thread:
        try:
            worker.start()
            scale = least_scale(roles)
            pending = thread.submit(worker.call, "fulfil", roles.definition, scale, split, seconds=math.inf)
            own = fulfil(roles, scale, obligations[:split], [], progress)
            other = pending.result()
        finally:
            worker.stop()
    return _joined(own, other), scale


def _joined(own: Fulfilment, other: Fulfilment) -> Fulfilment:
    counts = own.impossible + other.impossible, own.undecided + other.undecided
    return Fulfilment(own.built + other.built, own.met + other.met, *counts)
