"""A cache that is safe to damage, delete and share: an entry is whole and checked, or it is a miss."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import sys
import time
from pathlib import Path

from bizsem import zones
from bizsem.files import replace_file

_KEPT_SECONDS = 60 * 86_400
_ENTRY = re.compile(r"(suite|syntax|parser|score)-[0-9a-f]{40}")


def directory() -> Path:
    if chosen := os.environ.get("BIZSEM_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("bizsem")


@functools.cache
def _code_digest() -> bytes:
    """Stands for the tool's version, and unlike the number it also tells two builds of one version apart."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    # Another Z3 builds other ledgers. Its folder's name gives the version without the cost of an import.
    solvers = [found.name for folder in sys.path for found in Path(folder).glob("z3_solver-*.dist-info")]
    libraries = f"{solvers[:1]} {zones.DATA_VERSION}"  # so does other zone data
    return hashlib.sha256(b"".join(file.read_bytes() for file in files) + libraries.encode()).digest()


def _path(kind: str, key: str) -> Path:
    digest = hashlib.sha256(_code_digest() + key.encode(errors="backslashreplace")).hexdigest()
    return directory() / f"{kind}-{digest[:40]}"


def _seal(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).hexdigest().encode()


def load(kind: str, key: str) -> bytes | None:
    path = _path(kind, key)
    try:
        seal, _, data = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return data if seal == _seal(path, data) else None


def store(kind: str, key: str, data: bytes) -> None:
    path = _path(kind, key)
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        replace_file(path, _seal(path, data) + b"\n" + data)
        _prune(path.parent)


@functools.cache
def _prune(folder: Path) -> None:
    """Once a run. The folder may be the user's own, so only entries are touched."""
    for entry in folder.iterdir():
        if _ENTRY.fullmatch(entry.name) and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
            entry.unlink()
