"""Text is never guessed at: it is valid in the encoding in force, or refused with its line and the remedy."""

import gzip
import json
import os
import random
import shlex
import unicodedata
from pathlib import Path

import pytest
from support import run

import bizsem
from bizsem.app.cli import main
from bizsem.base.encoding import Decoder, UnreadableFile, parse_encodings, reading_as
from bizsem.base.files import normalize_sql, read_text
from bizsem.warehouse.data import csv_layout

POLICY = """table trips {
  id    int key
  town  text
  fare  int
}

metric fares {
  add t in trips
    where  t.town = "Malmö"
    amount t.fare
}
"""
TRIPS = "id,town,fare\n1,Lund,3\n2,Malmö,40\n"
QUERY = "SELECT coalesce(sum(fare), 0)\nFROM trips WHERE town = 'Malmö'"
QUICK = ("--ledgers", "3", "--jobs", "1")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"p.bz": POLICY, "trips.csv": TRIPS, "q.sql": QUERY}.items():
        save(name, text)


def save(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def total(capsys, *flags, data="trips.csv"):
    """The value, or the error."""
    code = main(["eval", "-p", "p.bz", "--data", data, "--format", "json", *flags])
    out, errors = capsys.readouterr()
    return json.loads(out)["rows"][0]["value"] if code == 0 else errors


def remedy(message):
    return shlex.split(message[message.rindex("--encoding") :])[:2]


@pytest.mark.parametrize(("name", "text", "line"), [("trips.csv", TRIPS, 3), ("p.bz", POLICY, 9)])
def test_the_remedy_in_a_refusal_works(name, text, line, capsys):
    save(name, text, "cp1252")
    refusal = total(capsys)
    assert f"cannot read {name}: line {line} is not valid UTF-8" in refusal
    assert total(capsys, *remedy(refusal)) == "40"


@pytest.mark.parametrize(("label", "codec"), [("latin1", "cp1252"), ("macintosh", "mac-roman"), ("utf-16be",) * 2])
def test_the_encoding_of_the_data_leaves_the_policy_alone(label, codec, capsys):
    Path("trips.csv.gz").write_bytes(gzip.compress(TRIPS.encode(codec)))
    assert total(capsys, "--encoding", label, data="trips.csv.gz") == "40"


def test_a_byte_order_mark_outranks_the_flag(capsys):
    save("trips.csv", TRIPS, "utf-8-sig")
    assert total(capsys, "--encoding", "windows-1252") == "40"


def test_a_file_that_mixes_encodings_is_refused_under_either(capsys):
    Path("trips.csv").write_bytes(TRIPS.encode() + "3,Växjö,5\n".encode("cp1252"))
    assert "line 4 is not valid UTF-8, though other text is" in total(capsys)
    assert "line 3 looks like UTF-8" in total(capsys, "--encoding", "windows-1252")
    Path("trips.csv").write_bytes(TRIPS.encode("cp1252") + "3,Växjö,5\n".encode())
    assert "line 3 is not valid UTF-8, though other text is" in total(capsys)


@pytest.mark.slow
def test_an_encoding_for_all_files_does_not_garble_those_in_utf8():
    save("q.sql", QUERY, "cp1252")
    (result,) = bizsem.check("q.sql", "p.bz", ledgers=3).results
    assert result.verdict == "unresolved"
    assert "line 2 is not valid UTF-8" in result.reason
    with pytest.raises(bizsem.PolicyError, match="line 9 looks like UTF-8"):
        bizsem.check("q.sql", "p.bz", encoding="windows-1252")
    assert bizsem.check("q.sql", "p.bz", ledgers=3, encoding=["windows-1252", "p.bz=utf-8"]).exit_code == 0


@pytest.mark.slow
def test_a_project_names_its_encodings_and_a_flag_names_its_own(capsys):
    save("ö.sql", QUERY, "cp1252")
    save(
        "bizsem.toml", 'format = 1\nencoding = "*.sql=cp1252"\n[[check]]\npolicy = "p.bz"\nqueries = "ö.sql"', "cp1252"
    )
    assert main(["check", *QUICK]) == 2
    assert main(["check", *QUICK, *remedy(capsys.readouterr().err)]) == 0


def test_a_pyproject_that_cannot_be_decoded_is_not_passed_over(capsys):
    save("pyproject.toml", "# ö\n[tool.bizsem]\nformat = 1\n", "cp1252")
    assert main(["check"]) == 2
    assert "pyproject.toml: line 1 is not valid UTF-8" in capsys.readouterr().err


def test_a_shipped_profile_is_always_utf8():
    save("p.bz", "# ö\nuse commerce\n", "utf-16-le")
    assert "sales" in bizsem.load_policy("p.bz", encoding="utf-16le").schema.tables


@pytest.mark.slow
def test_the_processes_of_score_obey_the_flag(capsys):
    Path("db").mkdir()
    save("db/schema.sql", "CREATE TABLE trips (id int PRIMARY KEY, town text, fare int); -- Växjö", "cp1252")
    save("db/trips.csv", TRIPS, "cp1252")
    query = "SELECT fare FROM trips WHERE town = 'Malmö'"
    save("bank.jsonl", json.dumps({"gold": query, "predicted": query}, ensure_ascii=False), "cp1252")
    assert main(["score", "bank.jsonl", "--data", "db", "--encoding", "cp1252", "--jobs", "1", "--format", "json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["results"]
    assert (row["outcome"], row["gold_rows"]) == ("match", 1)


def test_fmt_leaves_a_file_that_it_cannot_write_back():
    untidy = b"let  a=1 # \xfa\x5c\n"  # Shift JIS has two spellings of this character
    Path("p.bz").write_bytes(untidy)
    assert main(["fmt", "p.bz", "--encoding", "shift_jis"]) == 2
    assert Path("p.bz").read_bytes() == untidy


@pytest.mark.parametrize("given", ["klingon", "", "=utf-8", "ü", "iso-2022-kr", ["utf-8", "cp1252"]])
def test_a_wrong_name_is_a_usage_error(given):
    with pytest.raises(bizsem.UsageError, match="encoding"):
        bizsem.load_policy("p.bz", encoding=given)


@pytest.mark.parametrize("seed", range(40))
def test_blocks_change_neither_the_lines_nor_the_line_at_fault(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(csv_layout, "_BLOCK_BYTES", draw.randint(1, 9))
    end, path = draw.choice(["\n", "\r\n", "\r"]), Path("t.csv")
    lines = ["".join(draw.choices("a,ö€😀", k=draw.randint(1, 6))) + end for _ in range(12)]
    save(path, "".join(lines), draw.choice(["utf-8", "utf-8-sig", "utf-16"]))
    assert list(csv_layout.lines_of(path, Decoder(path))) == lines
    at = draw.randrange(12)
    path.write_bytes("".join(lines[:at]).encode() + b"x\xf6" + "".join(lines[at:]).encode())
    for read in (lambda: list(csv_layout.lines_of(path, Decoder(path))), lambda: read_text(path, 1000)):
        with pytest.raises(UnreadableFile, match=f"line {at + 1} is not valid"):
            read()


def test_a_stray_byte_far_down_a_large_file_is_found(capsys):
    rows = "".join(f"{number},Lund,1\n" for number in range(60_000))
    save("trips.csv", f"id,town,fare\n{rows}-1,Malmö,40\n", "cp1252")
    assert "line 60002 is not valid UTF-8" in total(capsys)


def test_a_name_holds_only_inside_its_call():
    save("p.bz", POLICY, "cp1252")
    with reading_as(parse_encodings("cp1252")):
        assert read_text(Path("p.bz"), 1000) == POLICY
    with pytest.raises(UnreadableFile):
        read_text(Path("p.bz"), 1000)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("SELECT 'a\rb'", "SELECT 'a\rb'"),
        ("-- it's\r\nSELECT 'a''\r\n',\r\"b\r\"\r\n", "-- it's\nSELECT 'a''\r\n',\n\"b\r\"\n"),
        ("/* '\r\n */ SELECT 1\r\nWHERE 'a' = ''", "/* '\n */ SELECT 1\nWHERE 'a' = ''"),
    ],
)
def test_a_carriage_return_in_quotes_is_part_of_the_query(written, read):
    assert normalize_sql(written) == read


@pytest.mark.parametrize(("policy", "data"), [("NFC", "NFD"), ("NFD", "NFC"), ("NFD", "NFD")])
def test_an_accent_apart_from_its_letter_is_the_same_text(policy, data, capsys):
    save("p.bz", unicodedata.normalize(policy, POLICY))
    save("trips.csv", unicodedata.normalize(data, TRIPS))
    assert total(capsys) == "40"


def test_compiled_sql_is_utf8_whatever_the_locale():
    assert "'Malmö'" in run("compile", "-p", "p.bz", env={**os.environ, "PYTHONIOENCODING": "ascii"}).stdout
