"""Reading text as people really save it, and writing files whole or not at all."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

from bizsem.base.diagnostics import usage_error
from bizsem.base.encoding import Decoder, encoding_flag
from bizsem.base.encoding import UnreadableFile as UnreadableFile

STANDARD_INPUT_FILE = Path("stdin")  # what an encoding calls it
_SQL_PIECE = re.compile(
    r"""
      --[^\r\n]* | /\*.*?(?:\*/|\Z)                 # a quote in a comment opens nothing,
    | (?P<quoted>(['"])(?:(?!\2|```|~~~).)*+\2)     # nor does one in the prose before a code fence
    | \r+\n?\ufeff? | \n\ufeff
    """,
    re.DOTALL | re.VERBOSE,
)


class FileTooLarge(UnreadableFile):
    pass


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a file that cannot be read into a usage error that names it."""
    try:
        yield
    except (UnreadableFile, OSError) as error:
        reason = os_reason(error) if isinstance(error, OSError) else error
        raise usage_error(f"cannot read {path}: {reason}") from None


def database_kind(path: Path) -> Literal["sqlite", "duckdb"] | None:
    """Told by the first bytes, since such files go by many endings. Raises OSError."""
    with path.open("rb") as stream:
        magic = stream.read(16)
    if magic == b"SQLite format 3\0":
        return "sqlite"
    return "duckdb" if magic[8:12] == b"DUCK" else None


def shipped(folder: str) -> Path:
    """A top-level data folder: inside the package when installed from a wheel, else in the checkout."""
    package = Path(__file__).parents[1]
    installed = package / "_shipped" / folder
    return installed if installed.is_dir() else package.parent / folder


def read_bytes(path: Path, most_bytes: int) -> bytes:
    try:
        if path.is_dir():
            raise UnreadableFile("it is a folder")
        with path.open("rb") as stream:
            return read_limited(stream, most_bytes)
    except (OSError, ValueError) as error:
        raise UnreadableFile(os_reason(error)) from None


def read_limited(stream: BinaryIO, most_bytes: int) -> bytes:
    data = stream.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise FileTooLarge(f"it is larger than the limit of {most_bytes:,} bytes")
    return data


def read_text(path: Path, most_bytes: int) -> str:
    return normalize(decode(read_bytes(path, most_bytes), path))


def read_sql(path: Path, most_bytes: int) -> str:
    return normalize_sql(decode(read_bytes(path, most_bytes), path))


def read_own_text(path: Path, most_bytes: int) -> str:
    """For files that bizsem or dbt wrote. They are UTF-8, whatever the user's files are."""
    return normalize(decode(read_bytes(path, most_bytes), None))


def read_json(path: Path, most_bytes: int, remedy: str) -> Any:
    """For files that another tool wrote; the remedy says how to have it write them again."""
    with reading(path):
        text = read_own_text(path, most_bytes)
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise usage_error(f"{path}:{error.lineno}:{error.colno}: this is not JSON: {error.msg}", remedy) from None
    except (RecursionError, ValueError):
        raise usage_error(f"{path} is nested too deeply, or holds too long a number", remedy) from None


def decode(data: bytes, path: Path | None) -> str:
    """The path selects among the encodings that the user named; without one, none applies."""
    text = Decoder(path).decode(data)
    if "\0" in text.rstrip("\0"):
        raise not_text(path, text.count("\n", 0, text.index("\0")) + 1)
    return text


def not_text(path: Path | None, line: int) -> UnreadableFile:
    remedy = f"; if it is UTF-16 without a byte order mark, pass {encoding_flag(path, 'utf-16le')}" if path else ""
    return UnreadableFile(f"it is not a text file: line {line} holds a zero byte{remedy}")


def normalize(text: str) -> str:
    """Line feeds only, without byte order marks or an old end-of-file mark."""
    return _with_line_feeds(_without_marks(text))


def normalize_sql(text: str) -> str:
    """Like `normalize`, but a carriage return between quotes is part of a value or a name, and stays."""
    if "\r" not in text:
        return normalize(text)
    return _SQL_PIECE.sub(lambda piece: piece["quoted"] or _with_line_feeds(piece[0]), _without_marks(text))


def _without_marks(text: str) -> str:
    return text.lstrip("\ufeff").rstrip("\0\x1a")


def _with_line_feeds(text: str) -> str:
    return re.sub("\r+\n|\r", "\n", text).replace("\n\ufeff", "\n")


def os_reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such file"
    reason = getattr(error, "strerror", None) or str(error)
    return reason[:1].lower() + reason[1:]


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{os.urandom(8).hex()}.tmp")


def replace_file(path: Path, data: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    scratch = _scratch_beside(path)
    try:
        scratch.write_bytes(data)
        with contextlib.suppress(OSError):
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    try:
        if path.is_dir():
            raise usage_error(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise usage_error(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_file() or not path.exists():
            scratch = _scratch_beside(path.resolve())
            scratch.touch()
            scratch.unlink()
    except FileNotFoundError:
        raise usage_error(f"cannot write {path}: its folder takes no new files") from None
    except (OSError, ValueError, RuntimeError) as error:  # the last is a loop of symbolic links
        raise usage_error(f"cannot write {path}: {os_reason(error)}") from None


def write_output(path: Path, text: str) -> None:
    check_writable(path)
    data = text.encode(errors="backslashreplace")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device must not be replaced
        else:
            replace_file(path.resolve(), data)
    except OSError as error:
        raise usage_error(f"cannot write {path}: {os_reason(error)}") from None
