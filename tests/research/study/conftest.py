import shutil
import threading

import pytest
from endpoints import KEY, Endpoint
from extras import needs
from studies import registered, succeeded


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The small study after its run. Tests must not change it."""
    study = registered(tmp_path_factory.mktemp("finished"))
    succeeded("study", "run", study)
    return study


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


@pytest.fixture
def server(monkeypatch):
    needs("openai")
    monkeypatch.setenv("MODEL_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-another-service")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
