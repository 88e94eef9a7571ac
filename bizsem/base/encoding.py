"""From bytes to text. Nothing is guessed: a byte order mark decides, else the encoding that is named, else UTF-8.

The names hold for a whole command or call, as the context of `reading_as`, so that every reader obeys them.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path, PurePath

from bizsem.base.diagnostics import usage_error

UTF8 = "utf-8"
_UNICODE = (UTF8, "utf-16le", "utf-16be")
_CSV_FILES = ("*.csv", "*.tsv", "*.csv.gz", "*.tsv.gz")
_NOT_ASCII = re.compile(rb"^[^\n\x80-\xff]*[\x80-\xff].*", re.MULTILINE)


class UnreadableFile(Exception):
    """Its text completes the sentence "cannot read FILE: …"."""


@dataclass(frozen=True)
class NamedEncoding:
    files: str  # a file's name, the end of its path, or a pattern for either
    encoding: str

    @property
    def is_for_many(self) -> bool:
        return "*" in self.files

    def covers(self, path: Path) -> bool:
        whole = os.path.abspath(path)  # noqa: PTH100 (links keep their own names)
        is_same = whole == os.path.abspath(self.files)  # noqa: PTH100
        return is_same or PurePath(whole.lower()).match(self.files.lower())


Encodings = tuple[NamedEncoding, ...]  # the first that covers a file counts

_named: ContextVar[Encodings] = ContextVar("encodings", default=())


def parse_encodings(given: str | Iterable[str] | None, has_data: bool = False) -> Encodings:
    """Each is FILES=NAME, or a NAME for all files. With real data, a NAME alone is for its CSV files only."""
    specific: list[NamedEncoding] = []
    general: list[NamedEncoding] = []
    for each in [given] if isinstance(given, str) else given or ():
        files, equals, label = each.rpartition("=")
        name = _standard_name(label)
        if equals and not PurePath(files).name:
            raise usage_error(f"the encoding {each} names no file", f"write {name}, or FILE={name}")
        if equals:
            specific.append(NamedEncoding(files, name))
        elif general:
            raise usage_error("two encodings are named for the same files", f"say which is which, as in FILE={name}")
        else:
            general = [NamedEncoding(pattern, name) for pattern in (_CSV_FILES if has_data else ["*"])]
    return (*sorted(specific, key=lambda named: named.is_for_many), *general)


def _standard_name(label: str) -> str:
    import webencodings

    found = webencodings.lookup(label) if label.isascii() else None
    if found is None or found.name in ("replacement", "x-user-defined"):
        hint = "name one that browsers know, such as windows-1252, windows-1251, macintosh, shift_jis or utf-16le"
        raise usage_error(f"there is no encoding {label!r}", hint)
    return str(found.name)


def named_encodings() -> Encodings:
    """Those in force, for handing to another process."""
    return _named.get()


@contextlib.contextmanager
def reading_as(encodings: Encodings) -> Iterator[None]:
    """Adds to those in force, which keep the first word: a flag overrides a project's file."""
    token = _named.set((*_named.get(), *encodings))
    try:
        yield
    finally:
        _named.reset(token)


class Decoder:
    """Decodes one file, whole or block by block. Raises UnreadableFile with the line at fault.

    Without a path, the file's format fixes it as UTF-8, so no encoding that the user names applies.
    """

    def __init__(self, path: Path | None) -> None:
        import webencodings

        self._path = path
        self._named = next((each for each in _named.get() if path and each.covers(path)), None)
        self._decoder = webencodings.IncrementalDecoder(self._named.encoding if self._named else UTF8, "strict")
        self._line = 1
        self._last_character = ""

    @property
    def encoding(self) -> str:
        """Known once something has been decoded."""
        return str(self._decoder.encoding.name)

    def decode(self, block: bytes, final: bool = True) -> str:
        try:
            text: str = self._decoder.decode(block, final)
        except UnicodeDecodeError as error:
            raise self._invalid(error) from None
        if self._named and self._named.is_for_many and text and self.encoding not in _UNICODE:
            self._refuse_utf8(block)
        self._line = self._line_after(text)
        self._last_character = text[-1:] or self._last_character
        return text

    def encode(self, text: str) -> bytes:
        """In the encoding that the file was read in."""
        data: bytes = self._decoder.encoding.codec_info.encode(text)[0]
        return data

    def _line_after(self, text: str) -> int:
        pairs = (self._last_character + text).count("\r\n")  # a block may end between the two
        return self._line + text.count("\n") + text.count("\r") - pairs

    def _invalid(self, error: UnicodeDecodeError) -> UnreadableFile:
        before = self._decoder.encoding.codec_info.decode(error.object[: error.start], "replace")[0]
        fault = f"line {self._line_after(before)} is not valid {self.encoding.upper()}"
        if self._path is None:
            return UnreadableFile(f"{fault}; save the file as UTF-8")
        if self.encoding == UTF8 and (not before.isascii() or _first_utf8_line(error.object) is not None):
            # The usual remedy would garble the text that is right, so it is not spelled out.
            return UnreadableFile(
                f"{fault}, though other text is; correct that line, since --encoding is for a file that is all in one"
            )
        flag = encoding_flag(self._path, "windows-1252" if self.encoding == UTF8 else "NAME")
        return UnreadableFile(f"{fault}; correct it or, if the whole file is in another encoding, say which: {flag}")

    def _refuse_utf8(self, block: bytes) -> None:
        """Most encodings accept any bytes, so one that is named for many files would garble those in UTF-8."""
        assert self._path
        at = _first_utf8_line(block)
        if at is not None:
            raise UnreadableFile(
                f"line {self._line + at} looks like UTF-8, which {self.encoding} would garble; if the whole file is "
                f"UTF-8, add {encoding_flag(self._path, UTF8)}, or name only the files in {self.encoding} that way"
            )


def _first_utf8_line(data: bytes) -> int | None:
    """How many lines precede the first that goes beyond ASCII and is valid UTF-8, which is seldom by chance."""
    for line in _NOT_ASCII.finditer(data):
        if line[0].decode(errors="ignore").encode() == line[0]:
            return data.count(b"\n", 0, line.start())
    return None


def encoding_flag(path: Path, encoding: str) -> str:
    return "--encoding " + shlex.quote(f"{path.as_posix()}={encoding}")
