"""A CSV file as a table of text.

DuckDB reads a regular file directly, in its strict mode. Any other is first copied into regular form, which also finds
the line at fault. DuckDB's sniffer and its lenient mode cannot take that over: they drop the last cell of a row that is
too long, take an unclosed quote to hold the rest of the file, and pass over rows of data as if they were a title.
"""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import duckdb

from bizsem.base.diagnostics import usage_error
from bizsem.base.encoding import Decoder
from bizsem.base.files import UnreadableFile, os_reason
from bizsem.base.values import plural
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.warehouse.data.csv_layout import CsvLayout, find_layout, lines_of, records
from bizsem.warehouse.data.stored import StoredTable, Workspace, file_literal, loosely

_SPACE = " \t\r\n\u00a0\u202f\u2009\u200b\ufeff"
_NEVER = "\x01"  # if empty cells were NULL, DuckDB would pass over one too many at the end of a row
_TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|totaal|totale|sum|summe|gesamt|gesamtergebnis)\W*", re.I)


class CsvTable(StoredTable):
    is_untyped = True

    def __init__(self, workspace: Workspace, path: tuple[str, ...], file: Path) -> None:
        super().__init__(workspace, path, str(file))
        self._file = file
        self._layout: CsvLayout | None = None

    def _natural(self) -> str:
        # DuckDB sniffs types only from a file, so it gets a tidy one.
        tidy = self._workspace.new_file(".csv")
        self._workspace.rows(f"COPY (FROM {self.raw({})}) TO {literal(str(tidy))} (HEADER)")
        options = """header = true, delim = ',', quote = '"', escape = '"', skip = 0, hive_partitioning = false"""
        return self._workspace.spool(f"FROM read_csv({file_literal(tidy)}, {options}, sample_size = -1)")

    def raw(self, expected: Mapping[str, bool]) -> str:
        try:
            self._layout = layout = find_layout(self._file, expected)
            relation = self._directly(layout) or self._from_copy(layout, expected)
        except (OSError, EOFError, zlib.error, UnreadableFile) as error:
            message = f"cannot read {self.origin}: {os_reason(error)}"
            raise usage_error(message, without_values=message) from None
        self._refuse_totals(relation)
        return relation

    def place(self, row: int) -> str:
        assert self._layout
        for line, _ in itertools.islice(self._rows(self._layout), row - 1, row):
            return f"{self.origin}:{line}"
        return super().place(row)

    def _rows(self, layout: CsvLayout) -> Iterator[tuple[int, list[str]]]:
        lines = itertools.islice(lines_of(self._file, Decoder(self._file)), layout.header_end, None)
        # Blank lines stand in for the title and the header, to keep the lines' numbers.
        lines_in_place = itertools.chain(itertools.repeat("\n", layout.header_end), lines)
        header = [cell.casefold() for cell in layout.header]
        for line, _, cells in records(lines_in_place, layout.delimiter, strict=True):
            if cells[0].casefold() != header[0] or [cell.strip().casefold() for cell in cells] != header:
                yield line, cells

    def _directly(self, layout: CsvLayout) -> str | None:
        if layout.suits_duckdb:
            with contextlib.suppress(duckdb.InvalidInputException, duckdb.ConversionException):
                return self._read(self._file, layout.delimiter, layout.header, skipped=layout.header_end)
        return None

    def _from_copy(self, layout: CsvLayout, expected: Mapping[str, bool]) -> str:
        width, required = len(layout.header), {loosely(name) for name, nullable in expected.items() if not nullable}
        # Spreadsheets may leave out the empty cells that end a row.
        least = max((at for at, name in enumerate(layout.header, 1) if loosely(name) in required), default=1)
        copy, widths = self._workspace.new_file(".csv"), set()
        with copy.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
            for line, cells in self._rows(layout):
                widths.add(len(cells))
                # A delimiter that ends every row is harmless; in only some rows, it may have shifted their cells.
                is_long = len(widths) > 1 and max(widths) > width
                if len(cells) < least or is_long or "".join(cells[width:]).strip():
                    raise self._ragged(layout, line, cells)
                writer.writerow(cells[:width] + [""] * (width - len(cells)))
        return self._read(copy, ",", layout.header, skipped=0)

    def _ragged(self, layout: CsvLayout, line: int, cells: list[str]) -> Exception:
        width = len(layout.header)
        if len(cells) == width:
            line, cells = next(self._rows(layout))
        hint = (
            f"put quotes around cells that hold {layout.delimiter!r}"
            if len(cells) > width
            else "complete the row, or delete it if it is a note"
        )
        text = layout.delimiter.join(cells)[:80]
        row, fault = f"{self.origin}:{line}: the row", f"has {plural(len(cells), 'cell')}, but the header has {width}"
        return usage_error(f"{row} {text!r} {fault}", hint, without_values=f"{row} {fault}")

    def _read(self, file: Path, delimiter: str, header: tuple[str, ...], skipped: int) -> str:
        is_original = file == self._file
        columns = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(len(header)))
        source = (
            f"read_csv({file_literal(file)}, columns = {{{columns}}}, header = false, skip = {skipped}, "
            f"""delim = {literal(delimiter)}, quote = '"', escape = '"', auto_detect = false, strict_mode = true, """
            f"hive_partitioning = false, nullstr = '{_NEVER}')"
        )
        cells = ", ".join(f"{_trimmed(f'c{at}', is_original)} AS c{at}" for at in range(len(header)))
        is_blank = " AND ".join(f"c{at} IS NULL" for at in range(len(header)))
        is_header = " AND ".join(
            f"lower(coalesce(c{at}, '')) = {literal(name.lower())}" for at, name in enumerate(header)
        )
        named = ", ".join(f"c{at} AS {quoted(name)}" for at, name in _names(header).items())
        # OFFSET keeps the filters from being pushed down, where they would trim each cell again.
        trimmed = f"(SELECT {cells} FROM {source} OFFSET 0)"
        return self._workspace.spool(f"SELECT {named} FROM {trimmed} WHERE NOT ({is_blank}) AND NOT ({is_header})")

    def _refuse_totals(self, relation: str) -> None:
        """A row of totals would count everything twice."""
        ((count,),) = self._workspace.rows(f"SELECT count(*) FROM {relation}")
        last = self._workspace.rows(f"FROM {relation} OFFSET {max(count - 2, 0)}")
        if len(last) < 2:
            return
        label = next(filter(_TOTAL.fullmatch, filter(None, last[1])), None)
        if label is None:
            return
        # A customer may be called Total, so the word alone is not enough.
        is_sparse = last[1].count(None) > last[0].count(None) and label == next(filter(None, last[1]))
        if is_sparse or self._adds_up(relation, last[1]):
            message = f"{self.place(count)}: the row {label!r} looks like a row of totals"
            raise usage_error(message, "delete it", without_values=message)

    def _adds_up(self, relation: str, last: tuple[str | None, ...]) -> bool:
        """Whether a figure after the last row's label is the sum of those above it, under either decimal mark."""
        cells = zip(self._workspace.types(relation), last, strict=True)
        after_label = itertools.dropwhile(lambda named: not _TOTAL.fullmatch(named[1] or ""), cells)
        for (name, cell), mark in itertools.product(after_label, ".,"):
            if cell and re.search("[1-9]", cell):
                total, every = _roughly(literal(cell), mark), f"sum({_roughly(quoted(name), mark)})"
                ((is_sum,),) = self._workspace.rows(f"SELECT abs({every} / {total} - 2) < 1e-9 FROM {relation}")
                if is_sum:
                    return True
        return False


def _roughly(text: str, mark: str) -> str:
    digits = f"regexp_replace(replace({text}, '(', '-'), '[^-0-9{mark}]', '', 'g')"
    return f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)"


def _trimmed(cell: str, is_original: bool) -> str:
    is_bare = f"ord({cell}) BETWEEN 33 AND 126 AND ord({cell}[-1]) BETWEEN 33 AND 126"  # quicker than trim
    # DuckDB takes a quote after spaces for text. The error sends the file the other way.
    padded = f"""WHEN regexp_matches({cell}, '^ +"') THEN error('a padded quote') """ * is_original
    return f"CASE WHEN {is_bare} THEN {cell} {padded}ELSE nullif(trim({cell}, {literal(_SPACE)}), '') END"


def _names(header: tuple[str, ...]) -> dict[int, str]:
    """Columns without a name are left out. A repeated name gets spaces, so that it stays equal to the first."""
    seen: Counter[str] = Counter()
    names = {}
    for at, name in enumerate(header):
        if name:
            names[at] = name + " " * seen[name.lower()]
            seen[name.lower()] += 1
    return names
