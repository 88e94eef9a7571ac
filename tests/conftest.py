import gc
import os
import shutil
import signal
from contextlib import ExitStack

import forks
import pytest
from extras import absent, needs
from hypothesis import settings

from bizsem.base import workers
from bizsem.engines import Limits, open_engine, target_of

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background jobs ignore Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A bug of ours must fail its test, and not pass for an unresolved query.
os.environ["BIZSEM_DEBUG"] = "1"
# Else each command that a test runs would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

_launch_child = workers._launch
if forks.IS_SUPPORTED:
    workers._launch = forks.launch_worker


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        group = _group_of(item)
        item.add_marker(pytest.mark.xdist_group(group))
        if "chromium" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def _group_of(item):
    """The tests of a group run in one process, one after another, and so share their fixtures."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "spark_connect" in item.fixturenames or "connect" in (parameters.get("address"), parameters.get("warehouse")):
        return "spark-connect"
    dialects = [getattr(value, "dialect", value) for value in parameters.values()]
    if "shared_engine" in item.fixturenames and "spark" in dialects:
        return "spark"
    if item.path.parent.name == "native":  # they watch a server's sessions
        return "native"
    return item.path.stem


def pytest_collection_finish():
    """Checks build millions of small objects and few cycles, and each full collection would visit every test."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def child_workers(monkeypatch):
    """Workers start as they do for users, for a test that looks at this process's children."""
    monkeypatch.setattr(workers, "_launch", _launch_child)


@pytest.fixture
def worker_calls(monkeypatch):
    """The name and the arguments of each call to a worker, in order."""
    calls, call = [], workers.Worker.call

    def noting(worker, method, *arguments, seconds):
        calls.append((method, arguments))
        return call(worker, method, *arguments, seconds=seconds)

    monkeypatch.setattr(workers.Worker, "call", noting)
    return calls


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """One cache for the whole run, shared by its workers, and never the user's own. CI names one for all its runs."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BIZSEM_CACHE_DIR", os.environ.get("BIZSEM_TEST_CACHE") or str(shared / "cache"))
        yield


@pytest.fixture(scope="session")
def shared_engine():
    """Opens each engine once, as Spark takes long to start. The caller gives it a schema."""
    engines = {}

    def opened(dialect, address):
        target = target_of(dialect, address)
        if target not in engines:
            engines[target] = stack.enter_context(open_engine(target, Limits(seconds=60)))
        return engines[target]

    with ExitStack() as stack:
        yield opened


@pytest.fixture(scope="module")
def scheduler():
    """The address of a real Dask cluster on this machine. Even idle, it takes a tenth of a core."""
    distributed = needs("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session, since Playwright keeps an event loop running, which would disturb Dask."""
    playwright = needs("playwright.sync_api")
    program = shutil.which("chromium") or absent("chromium is not on PATH")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=[offline]) as running,
    ):
        yield running


@pytest.fixture
def browser(chromium):
    """A window of its own. A page's script that throws fails the test."""
    errors = []
    with chromium.new_context(viewport={"width": 1300, "height": 900}) as context:
        context.set_default_timeout(120_000)
        context.on("weberror", lambda event: errors.append(event.error))
        yield context
    assert errors == []
