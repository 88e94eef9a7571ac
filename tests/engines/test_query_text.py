"""SQL as people save it, paste it and qualify it."""

import codecs

import pytest
from support import write
from tiny import IN_PERIOD, POLICY, RIGHT, verdicts

import bizsem

ACCENTED = f"-- Umsätze\nSELECT sum(amount)\nFROM sales\nWHERE length('é€') = 2 AND {IN_PERIOD};\n"
FILES = {
    "utf-8": ACCENTED.encode(),
    "bom": ACCENTED.encode("utf-8-sig"),
    "crlf": ACCENTED.replace("\n", "\r\n").encode(),
    "cr": ACCENTED.replace("\n", "\r").encode(),
    "utf-16": ACCENTED.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + ACCENTED.encode("utf-16-be"),
    "fence in prose, crlf": f"Here's the query:\n```sql\n{ACCENTED}```\n".replace("\n", "\r\n").encode(),
}
TEXTS = {
    "semicolons": f";{RIGHT};;\n",
    "comment after the semicolon": f"{RIGHT}; -- it's done; really",
    "comment at the end": f"/* a; b */ {RIGHT} -- no line feed",
    "semicolon in text": f"{RIGHT} AND region NOT IN (';', $$;$$)",
    "fence": f"```sql\n{RIGHT};\n```\n",
    "bare fence": f"~~~\n{RIGHT}\n~~~",
    "unclosed fence": f"```SQL\n{RIGHT}",
    "inline fence": f"```sql {RIGHT}```",
    "fence in prose": f"Here's the query:\n\n```sql\n{RIGHT}\n```\nIt gives:\n```text\n100\n```\n",
    "fence in a comment": f"/* was:\n```sql\nSELECT 1\n```\n*/\n{RIGHT}",
    "no-break spaces": RIGHT.replace(" ", "\u00a0"),
    "no-break space in text": f"{RIGHT} AND '\u00a0' <> ' '",
    "wide text before edits": f"SELECT sum(amount) AS \"日本\" FROM main.sales WHERE '😀é' <> '' AND {IN_PERIOD}",
    "from first": f"FROM sales SELECT sum(amount) WHERE {IN_PERIOD}",
    "deep": f"{'SELECT * FROM (' * 95}{RIGHT}{')' * 95}",
    "recursive": f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) {RIGHT}",
    "recurring": f"WITH RECURSIVE n(i, j) USING KEY (i) AS (SELECT 1, 1 UNION FROM recurring.n WHERE false) {RIGHT}",
    "chained CTEs": f"WITH a AS (FROM sales), B AS (FROM a) SELECT sum(amount) FROM (FROM b) WHERE {IN_PERIOD}",
    "any qualifier": f'SELECT sum(Sales.Amount) FROM warehouse."Public" . SALES WHERE {IN_PERIOD}',
    "qualified column": f"SELECT sum(public.sales.amount) FROM public.sales WHERE {IN_PERIOD}",
    "CTE named as its table": f"WITH sales AS (FROM sales WHERE {IN_PERIOD}) SELECT sum(amount) FROM sales",
    "qualified past a CTE": f"WITH sales AS (SELECT 1) SELECT sum(amount) FROM main.sales s WHERE {IN_PERIOD}",
}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    report = bizsem.check([folder / name for name in FILES], POLICY, sql=TEXTS, ledgers=8)
    return dict(zip([*FILES, *TEXTS], report.results, strict=True))


@pytest.mark.parametrize("name", [*FILES, *TEXTS])
def test_a_right_query_agrees(checked, name):
    assert (checked[name].reason, checked[name].verdict) == (None, "agrees")


def test_tables_of_one_name_in_two_schemas(tmp_path):
    policy = write(
        tmp_path,
        "schemas.bz",
        """table shop.`Order Lines` as lines { id int key  `Net "Amount"` int in 1..100 }
           table old.`Order Lines` as old_lines { id int key }
           metric net { add l in lines amount l.`Net "Amount"` }""",
    )
    total = 'SELECT sum("Net ""Amount""") FROM '
    found = verdicts(
        {
            "right": total + 'shop."Order Lines"',
            "by table name": 'SELECT sum("Order Lines"."Net ""Amount""") FROM db.SHOP."order lines"',
            "other table": 'SELECT count(*) FROM old."Order Lines"',
            "bare": total + '"Order Lines"',
            "other schema": total + 'shp."Order Lines"',
        },
        policy,
    )
    assert (found["right"], found["by table name"], found["other table"]) == ("agrees", "agrees", "nonconforming")
    assert "ambiguous" in found["bare"]
    assert "did you mean shop.Order Lines?" in found["other schema"]
