"""Finding and reading a project's file."""

from __future__ import annotations

import os
import re
from pathlib import Path

from bizsem.base.diagnostics import Source, usage_error
from bizsem.base.files import UnreadableFile, read_bytes, read_text, reading
from bizsem.warehouse.project.bindings import Project, read_project
from bizsem.warehouse.project.document import Document

_OWN_FILE, _SHARED_FILE = "bizsem.toml", "pyproject.toml"
_MOST_BYTES = 500_000


def find_project() -> Path | None:
    """The nearest, from the current folder upward."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        own, shared = (Path(os.path.relpath(folder / name)) for name in (_OWN_FILE, _SHARED_FILE))
        if os.path.lexists(own):
            return own
        if _may_be_ours(shared) and _has_section(Document(_source(shared))):
            return shared
    return None


def load_project(path: Path) -> Project:
    document = Document(_source(path))
    if _has_section(document):
        return read_project(document, ("tool", "bizsem"), path.parent)
    if path.name == _SHARED_FILE:
        raise usage_error(f"{path} has no [tool.bizsem] table")
    return read_project(document, (), path.parent)


def _source(path: Path) -> Source:
    with reading(path):
        return Source(str(path), read_text(path, _MOST_BYTES))


def _may_be_ours(path: Path) -> bool:
    """A broken file that concerns only other tools must not stop a check."""
    try:
        data = read_bytes(path, _MOST_BYTES)
    except UnreadableFile:
        return False
    # On the bytes, so that a file of ours that cannot be decoded is reported. UTF-16 has zeros between the letters.
    return bool(re.search(rb"""tool\W+bizsem|\bbizsem["']?\s*[.=]""", data.replace(b"\0", b"")))


def _has_section(document: Document) -> bool:
    tools = document.content.get("tool")
    return isinstance(tools, dict) and "bizsem" in tools
