"""A cache that is safe to damage, delete and share: an entry is whole and ours, or it is a miss.

Entries hold only data, but even data could change a verdict: a syntax tree without its filter, a suite without the
ledger that refutes a query. Nothing short of building an entry again would show that, so each is sealed with a secret.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import hmac
import os
import re
import sys
import time
from pathlib import Path

from bizsem.base import zones
from bizsem.base.files import replace_file

_KEPT_SECONDS = 60 * 86_400
_MOST_BYTES = 200_000_000
_ENTRY = re.compile(r"(suite|ends|sample|syntax|parser|score)-[0-9a-f]{40}")
_MADE_BY = {"syntax": ("language/syntax",), "ends": ("base", "ir", "smt", "search")}  # or else by all the code


def directory() -> Path:
    if chosen := os.environ.get("BIZSEM_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("bizsem")


@functools.cache
def code_digest(*folders: str) -> bytes:
    """Stands for the tool's version, and unlike the number it also tells two builds of one version apart."""
    package = Path(__file__).parents[1]
    files = [file for folder in folders or [""] for file in sorted((package / folder).rglob("*.py"))]
    # Another Z3 builds other ledgers. Its folder's name gives the version without the cost of an import.
    solvers = [found.name for each in sys.path for found in Path(each).glob("z3_solver-*.dist-info")]
    libraries = f"{solvers[:1]} {zones.DATA_VERSION}"  # so does other zone data
    return hashlib.sha256(b"".join(file.read_bytes() for file in files) + libraries.encode()).digest()


def _path(kind: str, key: str) -> Path:
    digest = hashlib.sha256(code_digest(*_MADE_BY.get(kind, ())) + key.encode(errors="backslashreplace")).hexdigest()
    return directory() / f"{kind}-{digest[:40]}"


def _secret() -> bytes:
    """Installations that trust each other share one. Else it is where and when this one was put on its disk."""
    if shared := os.environ.get("BIZSEM_CACHE_SECRET"):
        return os.fsencode(shared)
    installed = Path(__file__).stat()
    return f"{installed.st_ino} {installed.st_ctime_ns}".encode()


def _seal(path: Path, data: bytes) -> bytes:
    return hmac.new(_secret(), path.name.encode() + data, "sha256").hexdigest().encode()


def load(kind: str, key: str) -> bytes | None:
    path = _path(kind, key)
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:  # reading a pipe would never end
            return None
        seal, _, data = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return data if hmac.compare_digest(seal, _seal(path, data)) else None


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
