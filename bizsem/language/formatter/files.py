"""Find policy files, and rewrite one in the encoding and with the line ends that it has."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from bizsem.base.diagnostics import Source, policy_error, usage_error
from bizsem.base.encoding import Decoder
from bizsem.base.files import UnreadableFile, decode, normalize, os_reason, read_bytes, replace_file
from bizsem.language.formatter.canonical import format_source

_BYTE_ORDER_MARK = "\ufeff"


def policies_in(path: Path) -> list[Path]:
    """A file itself, or the .bz files below a folder."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return [path]
    if found := sorted(_below(path)):
        return found
    raise usage_error(f"there are no .bz files in {path}")


def _below(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise usage_error(f"cannot read {error.filename}: {os_reason(error)}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        # Hidden folders and virtual environments hold other people's files, bizsem's own profiles among them.
        folders[:] = [name for name in folders if name[0] != "." and not Path(parent, name, "pyvenv.cfg").exists()]
        yield from (Path(parent, name) for name in names if name.lower().endswith(".bz") and name[0] != ".")


def format_file(path: Path, most_bytes: int, write: bool) -> bool:
    """Whether the file differs from its formatted form."""
    try:
        if path.exists() and not path.is_file():
            raise UnreadableFile("it is not a regular file")
        original = read_bytes(path, most_bytes)
        source = Source(str(path), normalize(decode(original, path)))
    except UnreadableFile as error:
        raise policy_error(f"cannot read {path}: {error}") from None
    except OSError as error:
        raise policy_error(f"cannot read {path}: {os_reason(error)}") from None
    text = format_source(source)
    if text != source.text and write:
        _rewrite(path, _encoded_like(original, text, path), most_bytes)
    return text != source.text


def _encoded_like(original: bytes, text: str, path: Path) -> bytes:
    decoder = Decoder(path)
    before = decoder.decode(original)
    if before.count("\r\n") * 2 > before.count("\n"):
        text = text.replace("\n", "\r\n")
    # Some encodings spell one character in two ways, so first see that the old text gives the old bytes.
    for mark in ("", _BYTE_ORDER_MARK):
        with contextlib.suppress(UnicodeEncodeError):
            if decoder.encode(mark + before) == original:
                return decoder.encode(mark + text)
    raise usage_error(f"cannot rewrite {path}: {decoder.encoding} would not give back its bytes", "save it as UTF-8")


def _rewrite(path: Path, data: bytes, most_bytes: int) -> None:
    if len(data) > most_bytes:
        raise usage_error(f"formatted, {path} would exceed the limit of {most_bytes:,} bytes", "split it, with `use`")
    if not os.access(path, os.W_OK):
        raise usage_error(f"cannot write {path}: it is read-only")
    try:
        replace_file(path.resolve(), data)
    except OSError as error:
        raise usage_error(f"cannot write {path}: {os_reason(error)}") from None
