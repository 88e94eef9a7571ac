"""Titles are passed over, rows of data never are, and unlike amounts are not added up."""

import random

import pytest
from stores import cells

from bizsem.base.diagnostics import UsageError

TABLE = "id,town,day,v\n8,Lund,2026-03-01,5\n9,Ystad,2026-03-02,6\n"


def values(folder, text):
    (folder / "t.csv").write_text(text, encoding="utf-8")
    return cells(folder, "int")


@pytest.mark.slow
@pytest.mark.parametrize(
    "title",
    [
        "Fares 2026",
        "Fares, March,,",
        "2026-03-31",
        "01.03.2026,31.03.2026",
        "Exported,2026-03-31,,\nRows,2,,",
        "Account,12345\nTown,Lund\nBranch,7",
        "Period,2026-01-01,2026-03-31",
        "Filter:,town,is,Lund",
        "# id,v\n# 2 rows",
        ",Place,,Money",
        "id,town,day,v",
    ],
)
def test_a_title_is_passed_over(title, tmp_path):
    assert values(tmp_path, f"{title}\n\n{TABLE}") == [5, 6]


@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("1,Lund,2026-02-01,100", 1),
        ("Fares\n1,,,100", 2),
        ("v\n100", 2),
        ("town,v\nLund,100", 2),
        ("town;day\nLund;2026-02-01", 2),
        ("nr,betrag\n1,100", 2),
        ("Ort,Tag,Betrag\nLund,2026-02-01,100", 2),
        ("Lund,2026-02-01,100\nLund,2026-02-02,100", 1),
        ("1;Lund;2026-02-01;1,5", 1),
        ("Fares\nYstad,100", 2),
    ],
)
def test_data_above_the_header_is_refused(above, line, tmp_path):
    with pytest.raises(UsageError, match=f"t.csv:{line}: this looks like a row of data"):
        values(tmp_path, f"{above}\n{TABLE}")


@pytest.mark.parametrize(
    "text",
    [
        "Kalmar,100\ntown,v,remark\nLund,5,late\nYstad,6\nLund,7,\n",
        "#1001,100\norder,v\n#1002,5\n",
    ],
)
def test_a_row_that_only_starts_like_a_title_is_refused(text, tmp_path):
    with pytest.raises(UsageError, match="1: this looks like a row of data"):
        values(tmp_path, text)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_joined_exports_lose_no_row(seed, tmp_path):
    draw, text = random.Random(seed), ""
    for number in (1, 2):
        row = {"id": str(number), "town": "Lund", "day": "2026-03-01", "v": str(number)}
        names = ["v", *draw.sample(["id", "town", "day"], draw.randint(1, 3))]
        draw.shuffle(names)
        delimiter = draw.choice(",,;")
        text += f"{delimiter.join(names)}\n{delimiter.join(row[name] for name in names)}\n"
    try:
        outcome = values(tmp_path, text)
    except UsageError:
        outcome = "refused"
    assert outcome in ([1, 2], "refused")


def test_a_total_is_known_by_its_sum(tmp_path):
    assert values(tmp_path, "id,firm,v\n1,Shell,5\n2,Esso,6\n3,Total,7\n") == [5, 6, 7]
    with pytest.raises(UsageError, match=r"t\.csv:4: the row 'Total' looks like a row of totals"):
        values(tmp_path, "id,firm,v\n1,Shell,5\n2,Esso,6\n4,Total,11\n")


@pytest.mark.parametrize("amounts", [("$5", "$6", "£7"), ("5 €", "6", "€4", "¥7"), ("5", "7¢")])
def test_mixed_currency_signs_are_refused(amounts, tmp_path):
    rows = "".join(f"{number},{amount}\n" for number, amount in enumerate(amounts))
    with pytest.raises(UsageError, match=f"t.csv:{len(amounts) + 1}: .*currency sign"):
        values(tmp_path, f"id,v\n{rows}")


def test_one_currency_sign_is_dropped(tmp_path):
    assert values(tmp_path, "id,v\n1,€5\n2,6\n3,7 €\n4,$0\n") == [5, 6, 7, 0]
