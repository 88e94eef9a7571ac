"""Run many tasks on local processes or on a Dask cluster.

Either way a task runs in a `ProcessPool`, so a task that raises, hangs or kills its process costs only itself.
Dask alone would repeat such a task, and blame its neighbours too.
"""

from __future__ import annotations

import contextlib
import importlib
import math
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from bizsem.base.diagnostics import usage_error
from bizsem.base.pool import Crash, ProcessPool, cores
from bizsem.base.version import __version__

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_JOBS = 256
_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 60


class Executor(Protocol):
    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        """Each item's position and result, as they finish. The function must be importable by its name."""


@contextlib.contextmanager
def open_executor(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """One process a core unless `jobs` says otherwise; with a scheduler's address, that cluster's threads."""
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise usage_error(f"the number of jobs must be between 1 and {MOST_JOBS}")
    executor = ProcessPool(jobs or cores()) if scheduler is None else _Cluster(scheduler)
    with contextlib.closing(executor):
        yield executor


_pools_by_client: dict[str, ProcessPool] = {}  # on a Dask worker


def _run_for(client: str, task: bytes, seconds: float) -> bytes:
    return _pools_by_client.setdefault(client, ProcessPool()).run_pickled(task, seconds)


def _release(*clients: str) -> None:
    for client in clients:
        if pool := _pools_by_client.pop(client, None):
            pool.close()


def _admit(present: list[str]) -> str:
    """Ends the processes of clients that were killed before they could, and gives this worker's version."""
    _release(*(client for client in list(_pools_by_client) if client not in present))
    return __version__


class _Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._dask: Any = importlib.import_module("distributed")
        except ImportError:
            raise usage_error("a scheduler needs Dask", "install bizsem with its extra: bizsem[dask]") from None
        self._address = address
        if not ((match := _ADDRESS.fullmatch(address)) and 0 < int(match[1]) < 2**16):  # Dask would hang on it
            raise usage_error(f"{address!r} is not a scheduler's address", "write it as tcp://HOST:PORT")
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            hint = "start one with `dask scheduler`, and write its address as tcp://HOST:PORT"
            raise usage_error(f"cannot reach a Dask scheduler at {address}: {error}", hint) from None
        try:
            self._check_workers()
        except BaseException:
            self._client.close()
            raise

    def _check_workers(self) -> None:
        hint = f"each worker needs bizsem {__version__}"
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError:
            raise usage_error(
                f"the scheduler at {self._address} has no workers", "add one with `dask worker`"
            ) from None
        present = self._client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.clients))
        try:
            versions = self._client.run(_admit, present)
        except (ImportError, AttributeError, RuntimeError) as error:
            raise usage_error(f"a Dask worker cannot run bizsem: {error}", hint) from None
        for worker, version in versions.items():
            if version != __version__:
                raise usage_error(f"the Dask worker {worker} has bizsem {version}", hint)

    def run(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float = math.inf
    ) -> Iterator[tuple[int, Result | Crash]]:
        client, finishing, positions = self._client, self._dask.as_completed(loop=self._client.loop), {}
        try:
            for at, item in enumerate(items):
                future = client.submit(_run_for, client.id, pickle.dumps((function, item)), seconds, pure=False)
                positions[future] = at
                finishing.add(future)
            for future in finishing:
                yield positions.pop(future), self._result(future)
        finally:
            with contextlib.suppress(Exception):  # the cluster may be gone
                client.cancel(list(positions))

    def _result(self, future: Any) -> Any:
        from concurrent.futures import CancelledError

        try:
            return pickle.loads(future.result())
        except self._dask.KilledWorker:
            return Crash("each Dask worker that took it died")
        except (CancelledError, OSError):
            raise usage_error(f"lost the Dask scheduler at {self._address}") from None

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.run(_release, self._client.id)
        self._client.close()
