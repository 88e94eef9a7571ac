"""CSV files as spreadsheets save them: the right values, or a message with the place and the fix."""

import gzip
from datetime import date, datetime
from fractions import Fraction

import pytest
from stores import cells, evaluated

from bizsem.base.diagnostics import UsageError
from bizsem.warehouse.data.csv_files import CsvTable

PLAIN = "id,v\n1,café\n2,b\n"
MONEY = "decimal(14, 3)"


def column(folder, *texts):
    rows = "".join(f'{number};"{text}"\n' for number, text in enumerate(texts, 1))
    (folder / "t.csv").write_text("id;v\n" + rows, encoding="utf-8")
    return folder


def refusal(folder, column_type, **options):
    with pytest.raises(UsageError) as caught:
        cells(folder, column_type, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        *(PLAIN.replace(",", delimiter).encode() for delimiter in (";", "\t", "|", " ,  ")),
        *(PLAIN.replace("\n", end).encode() for end in ("\r\n", "\r", "\n\n", "\n,\n", ",\n")),
        "sep=:\nid:v\n1:café\n2:b\n".encode(),
        "Sales, March\nby: me,today\n\n ID ,V\n1,café\n2,b".encode(),
        'extra,v,id,extra\n"x\ny",\u00a0café,1,\n,"b",2,\n'.encode(),
        "id,v\n1,café\n\ufeffid,v\r\n2,b\n\x1a".encode(),
        'id,v\n1,   "café"\n2,"b"  \n'.encode(),
        "id,v\n1,café,\n2,b,\n".encode(),
        *((title + PLAIN).encode() for title in ('"Sales\nof March"\n', "Sales\r\nMarch\n", '"sep=,"\n', "\ufeff\n\n")),
        "id,v,note\n1,café\n2,b,x\n".encode(),
        "id,v\n1,cafe\u0301\n2,b\n".encode(),
    ],
)
def test_layouts(content, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    assert cells(tmp_path, 'text in ["café", "b"]') == ["café", "b"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("title", ["", "sep=,\n", "Sales, March\n\n"])
def test_duckdb_reads_a_regular_file_itself(title, end, tmp_path, monkeypatch):
    monkeypatch.delattr(CsvTable, "_from_copy")
    (tmp_path / "t.csv").write_bytes((title + PLAIN).replace("\n", end).encode())
    assert cells(tmp_path, "text") == ["café", "b"]


def test_a_compressed_file(tmp_path):
    (tmp_path / "T.csv.gz").write_bytes(gzip.compress(PLAIN.encode()))
    assert cells(tmp_path, "text") == ["café", "b"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,v\n1,2\n2,1,5\n", "t.csv:3: the row '2,1,5' has 3 cells, but the header has 2"),
        (b"id,v,note\n1,2,x\n2,1,500,\n", "t.csv:3: the row '2,1,500,' has 4 cells"),
        (b"id,v,note\n1,2,500,\n2,1,\n", "t.csv:2: the row '1,2,500,' has 4 cells"),
        (b"id,v\n1,2\nExported today\n", "t.csv:3: the row 'Exported today' has 1 cell"),
        (b'id,v\n1,2\n2,"3\n4,5\n', "line 3 has a quoted cell that does not end"),
        (b"n,id,v\na,1,2\nTotal,,2\n", "t.csv:3: the row 'Total' looks like a row of totals"),
        (b"id,v,V\n1,2,3\n", "has the column v twice"),
        (b"id,val\n1,2\n", "t.csv has no column v"),
        (b'Title\n\nid,v,note\n1,2,"a\nb"\n,,\n2,x,\n3,y,\n', "t.csv:7: 'x' (and 1 more) in the column v is not a"),
        (b"", "it is empty"),
        (b"PK\x03\x04", "save the sheet as CSV"),
        (b"id,v\n1,\x81\n", "line 2 is not valid UTF-8"),
    ],
)
def test_files_that_are_refused(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    assert message in refusal(tmp_path, "int")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,234.5", "1.234", "1,234", ".5", "12,34,567"], ["1234.5", "1.234", "1234", "0.5", "1234567"]),
        (["1.234,5", "1.234", "1,234"], ["1234.5", "1234", "1.234"]),
        (["0.125", "1.085"], ["0.125", "1.085"]),
        (["1 234,5", "1\u202f234", "1'234.50"], ["1234.5", "1234", "1234.5"]),
        (["(12.50)", "12.5-", "−3", "+4", "-$1,000.00", "5,5 $"], ["-12.5", "-12.5", "-3", "4", "-1000", "5.5"]),
        (["1e-03", "1.25E+2", "007", "2.5000000"], ["0.001", "125", "7", "2.5"]),
    ],
)
def test_numbers(texts, numbers, tmp_path):
    assert cells(column(tmp_path, *texts), MONEY) == list(map(Fraction, numbers))


def test_a_whole_number_keeps_all_its_digits(tmp_path):
    assert cells(column(tmp_path, "9,007,199,254,740,993", "5.0"), "bigint") == [2**53 + 1, 5]


def test_float_noise_is_dropped_and_said(tmp_path):
    result = evaluated(column(tmp_path, 0.1 + 0.2), f"v {MONEY}", amount="r.v")
    assert result.outcome.values == {(): Fraction("0.3")}
    assert "t.v holds binary floats" in result.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["2026-02-01", "2026/2/1", "20260201", "2026-02-01T00:00:00Z", "2026-02-01 00:00"], {}),
        (["1 Feb 2026", "01-FEB-26", "February 1, 2026", "Sunday, 1st February 2026"], {}),
        (["01/02/2026", "1.2.2026", "01-02-26"], {"date_order": "dmy"}),
        (["2/1/2026", "2/1/26 12:00 AM"], {"date_order": "mdy"}),
        (["26.02.01"], {"date_order": "ymd"}),
    ],
)
def test_dates(texts, options, tmp_path):
    assert cells(column(tmp_path, *texts), "date", **options) == [date(2026, 2, 1)] * len(texts)


def test_one_clear_value_settles_its_column_and_its_file(tmp_path):
    assert cells(column(tmp_path, "01/02/2026", "02/13/2026"), "date") == [date(2026, 1, 2), date(2026, 2, 13)]
    (tmp_path / "t.csv").write_text("v;n;unread;price\n01/02/2026;1.234;13/02/2026;2,5\n")
    result = evaluated(tmp_path, f"v date\nn int\nunread date\nprice {MONEY}", "v", "r.n")
    assert result.outcome.values == {(date(2026, 2, 1),): 1234}


def test_timestamps_and_their_offsets(tmp_path):
    texts = ["2026-03-25 18:05:00", "3/25/2026 6:05 PM", "2026-03-25T17:05:00Z", "2026-03-25 12:05:00 -0500"]
    assert cells(column(tmp_path, *texts), 'timestamp zone "Europe/Paris"') == [datetime(2026, 3, 25, 17, 5)] * 4


def test_booleans_and_nulls(tmp_path):
    texts = ["TRUE", "no", "1", "Falsch", "", "NULL", "n/a"]
    assert cells(column(tmp_path, *texts), "bool or null") == [True, False, True, False, None, None, None]
    assert cells(column(tmp_path, "NA", "NULL", "", "007"), "text or null") == ["NA", None, None, "007"]
    assert cells(column(tmp_path, "NULL", ""), "text") == ["NULL", ""]


@pytest.mark.parametrize(
    ("column_type", "texts", "options", "said"),
    [
        (MONEY, ["5", "1.234"], {}, ["t.csv:3: '1.234' in the column v", "--decimal point or --decimal comma"]),
        ("int", ["1,000"], {}, ["t.csv:2: '1,000'", "ambiguous"]),
        (MONEY, ["1.5", "1,5", "1.234"], {"decimal": "point"}, ["t.csv:4:", "mixes '1,5' and '1.5'"]),
        (MONEY, ["1.234", "1.5"], {"decimal": "comma"}, ["also holds '1.5'", "pass --decimal point"]),
        ("date", ["01/01/2026", "01/02/2026"], {}, ["t.csv:3: '01/02/2026'", "--date-order dmy or --date-order mdy"]),
        ("date", ["12/31/99"], {"date_order": "mdy"}, ["'12/31/99' in the column v is not a date"]),
        ("date", ["2026-02-30"], {}, ["is not a date"]),
        ("date", ["46082"], {}, ["a count of days or seconds"]),
        ("date", ["2026-03-01 10:00"], {}, ["has a time of day", "p.bz:3"]),
        ("int", ["1.5"], {}, ["does not fit the policy's type integer", "nothing is rounded"]),
        ("int", ["3" + "0" * 20], {}, ["does not fit"]),
        ("bigint", ["1.23457E+11"], {}, ["drops digits"]),
        *((MONEY, [text], {}, [f"{text!r} in the column v is not a number"]) for text in ("5%", "(5", "1,23,4", "-")),
        ("bool", ["maybe"], {}, ["write it as true or false"]),
        ("uuid", ["12"], {}, ["does not fit the policy's type uuid"]),
    ],
)
def test_values_that_are_refused(column_type, texts, options, said, tmp_path):
    message = refusal(column(tmp_path, *texts), column_type, **options).replace(", 3)", ",3)")
    assert [part for part in said if part not in message] == []


@pytest.mark.parametrize(("mark", "number"), [("point", Fraction("1.234")), ("comma", 1234)])
def test_an_option_settles_a_number(mark, number, tmp_path):
    assert cells(column(tmp_path, "1.234"), MONEY, decimal=mark) == [number]


def test_a_sample_row_holds_every_type(tmp_path):
    identifier = "123e4567-e89b-12d3-a456-426614174000"
    (tmp_path / "t.csv").write_text(f'a,b,c,d,e\n2,{identifier},2026-03-01 10:00+01,0.1,"[1]"\n')
    columns = "a int in 0..1\nb uuid\nc timestamptz\nd float\ne json"
    (broken,) = evaluated(tmp_path, columns, check_rules=True).to_json()["rules"]["broken"]
    row = {"a": 2, "b": identifier, "c": "2026-03-01T09:00:00", "d": "0.1", "e": "[1]"}
    assert (broken["rule"], broken["sample"]) == ("t.a lies in 0..1", [row])
