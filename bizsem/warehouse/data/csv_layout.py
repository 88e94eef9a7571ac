"""Where the table is in a CSV file: its delimiter and its header."""

from __future__ import annotations

import csv
import gzip
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast

from bizsem.base.diagnostics import usage_error
from bizsem.base.encoding import UTF8, Decoder
from bizsem.base.files import UnreadableFile, not_text
from bizsem.warehouse.data.csv_titles import TableBody
from bizsem.warehouse.data.stored import loosely

_DELIMITERS = ",;\t|"
_HEAD_LINES = 200
_MOST_LINE_LENGTH = 2**24
_BLOCK_BYTES = 2**18


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    header: tuple[str, ...]
    header_start: int  # the number of the header's first line
    header_end: int
    suits_duckdb: bool = False  # its reader can take the file as it is, if the rows are regular too


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def lines_of(path: Path, decoder: Decoder) -> Iterator[str]:
    """Without the byte order marks of joined files, or an old end-of-file mark. Only one block is held at a time."""
    unfinished = ""
    with open_bytes(path) as stream:
        # A block ends with a line, since the decoder examines whole lines.
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
            lines = io.StringIO(unfinished + decoder.decode(block, final=False), newline="").readlines()
            unfinished = lines.pop() if lines else ""
            if len(unfinished) > _MOST_LINE_LENGTH:
                raise UnreadableFile(f"it has a line of more than {_MOST_LINE_LENGTH:,} characters")
            yield from map(_unmarked, lines)
    yield from map(_unmarked, io.StringIO(unfinished + decoder.decode(b""), newline=""))


def _unmarked(line: str) -> str:
    return line.lstrip("\ufeff").rstrip("\0\x1a")


def records(lines: Iterator[str], delimiter: str, strict: bool) -> Iterator[tuple[int, int, list[str]]]:
    """The rows that hold anything, each with its first and last line."""
    csv.field_size_limit(max(csv.field_size_limit(), _MOST_LINE_LENGTH))
    padding = re.compile(f'(?<=[^"]") +(?={re.escape(delimiter)}|[\r\n]|$)')  # after a closing quote
    lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    reader, first = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield first, reader.line_num, cells
            first = reader.line_num + 1
    except csv.Error:
        if strict:
            raise UnreadableFile(f"line {first} has a quoted cell that does not end where the cell ends") from None


def find_layout(path: Path, expected: Mapping[str, bool]) -> CsvLayout:
    """The header is the row that holds most of the expected names, else the first that is as wide as the table.

    `expected` says of each column whether it may be NULL.
    """
    with open_bytes(path) as stream:
        if stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise UnreadableFile("it is a workbook or an archive; save the sheet as CSV")
    decoder = Decoder(path)
    head = list(itertools.islice(lines_of(path, decoder), _HEAD_LINES))
    if binary := next((number for number, line in enumerate(head, 1) if "\0" in line), None):
        raise not_text(path, binary)
    as_written, delimiters = list(head), _DELIMITERS
    if head and (stated := re.fullmatch(r'"?sep=(.)"?\W*', head[0].rstrip("\r\n"), re.I)):
        delimiters, head[0] = stated[1], "\n"
    names = set(map(loosely, expected))
    best: tuple[tuple[int, ...], CsvLayout] | None = None
    for delimiter in delimiters:
        rows = list(records(iter(head), delimiter, strict=False))
        widths = Counter(len(cells) for _, _, cells in rows)
        usual = max(widths, key=lambda width: (widths[width] * (width > 1), width), default=0)
        for first, last, cells in rows:
            filled = [cell for cell in cells if cell.strip()]
            is_wide = len(cells) >= usual > 1 and 2 * len(filled) > usual
            is_wordy = not any(re.fullmatch(r"[\W\d]+", cell) for cell in filled)
            score = (len(names & set(map(loosely, filled))), is_wide, is_wordy, -last, len(filled))
            if best is None or score > best[0]:
                header = tuple(cell.strip() for cell in cells)
                best = score, CsvLayout(delimiter, header, first, last)
    if best is None:
        raise UnreadableFile("it is empty, and even a table without rows needs a line with the columns' names")
    _, layout = best
    _refuse_rows_above(path, head, layout, expected)
    return replace(layout, suits_duckdb=decoder.encoding == UTF8 and _starts_plainly(as_written, layout))


def _starts_plainly(head: list[str], layout: CsvLayout) -> bool:
    """Whether DuckDB finds the first row where we do.

    It skips rows, not lines, and says nothing if it skips too much: a title with a quote in it, or with other line ends
    than the header's, would take rows of data with it.
    """
    title, header = head[: layout.header_start - 1], head[layout.header_start - 1]
    line_ends = {line[len(line.rstrip("\r\n")) :] for line in (*title, header)}
    if len(line_ends) > 1 or any('"' in line for line in title):
        return False
    return layout.header_start == layout.header_end and len(layout.header) > 1 and layout.delimiter in _DELIMITERS


def _refuse_rows_above(path: Path, head: list[str], layout: CsvLayout, expected: Mapping[str, bool]) -> None:
    """What stands above the header is passed over as a title, so it must not be data."""
    above, below = head[: layout.header_start - 1], head[layout.header_end :]
    if not above:
        return
    body = TableBody(layout.header, [cells for _, _, cells in records(iter(below), layout.delimiter, False)], expected)
    for delimiter in dict.fromkeys(layout.delimiter + _DELIMITERS):  # joined exports need not share one
        previous: list[str] = []
        for line, _, cells in records(iter(above), delimiter, strict=False):
            if body.could_hold(cells, previous):
                message = (
                    f"{path}:{line}: this looks like a row of data, above the header on line {layout.header_start}"
                )
                hint = "give all rows one header, above them; if the line is part of a title, delete it"
                raise usage_error(message, hint, without_values=message)
            previous = cells
