import pytest
from workspace import FILES, Workspace


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    workspace = Workspace(tmp_path, capsys)
    for name, text in FILES.items():
        workspace.write(name, text)
    return workspace
