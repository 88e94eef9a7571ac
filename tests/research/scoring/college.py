"""The example bank, and random databases for it that owe nothing to bizsem's search."""

import json
import random

from support import ROOT

BANK = ROOT / "examples" / "bank"
PAIRS = json.loads((BANK / "pairs.json").read_text(encoding="utf-8"))
SCHEMA = (BANK / "college" / "schema.sql").read_text(encoding="utf-8")
DATA = (BANK / "college" / "data.sql").read_text(encoding="utf-8")

NAMES = ["Ash", "Bay", "Cole", "Dale"]
DAYS = ["2020-06-30", "2021-01-01", "2021-12-31", "2022-01-01", "2023-01-01", "2020-07-01"]
MOMENTS = [
    *("2024-08-01 00:00:00", "2024-08-31 23:59:59", "2025-08-02 10:00:00", "2025-01-31 12:00:00"),
    *("2025-03-17 00:00:00", "2025-03-17 23:30:00", "2025-03-18 00:00:00", "2025-03-31 12:00:00"),
]


def random_rows(seed):
    """Few values for each column, so that ties, namesakes and boundaries are common. Tables are in load order."""
    generator = random.Random(seed)
    pick, rows = generator.choice, {}

    def some(values, least=1):
        return generator.sample(list(values), generator.randint(least, len(values)))

    def ids(table):
        return [row[0] for row in rows[table]]

    rows["departments"] = [
        (n, code, pick(["Computer Science", "Arts"]), pick(["North", "City"]), pick([None, 5, 2_000_000]))
        for n, code in enumerate(some(["CS", "MATH", "ART"]), 1)
    ]
    rows["instructors"] = [
        (
            n,
            pick(NAMES),
            pick(ids("departments")),
            pick([None, *range(1, n)]),
            pick(["professor", "associate"]),
            pick([50000, 100000, 120000]),
            pick([None, 0, 10]),
            pick(DAYS),
        )
        for n in range(1, generator.randint(2, 7))
    ]
    rows["students"] = [
        (
            n,
            pick(NAMES),
            f"{n}@{pick(['', 'old.'])}college.example",
            pick([None, "Leeds", "York", "YORK"]),
            pick([None, *ids("departments")]),
            pick([None, *ids("instructors")]),
            pick(["active", "active", "on_leave", "graduated", "withdrawn"]),
            pick(DAYS),
            pick([None, "2024-06-30", "2024-12-31"]),
        )
        for n in range(1, generator.randint(2, 7))
    ]
    rows["courses"] = [
        (n, pick(ids("departments")), code, pick(["Data", "Big Data", "Logic"]), pick([1, 5, 6]))
        for n, code in enumerate(some(["CS101", "MATH110", "CS410", "cs1"], 2), 1)
    ]
    rows["prerequisites"] = some([(a, b) for a in ids("courses") for b in ids("courses") if a != b], 0)
    rows["sections"] = [
        (
            n,
            pick(ids("courses")),
            pick([None, *ids("instructors")]),
            pick([2024, 2025]),
            pick(["spring", "summer", "fall"]),
            n,
            pick([None, "A1"]),
            pick([10, 20, 30]),
        )
        for n in range(1, generator.randint(2, 7))
    ]
    rows["enrollments"] = [
        (*pair, pick(MOMENTS), pick(["enrolled", "completed"]), pick([None, 0, 60, 95, 100]))
        for pair in some([(a, b) for a in ids("students") for b in ids("sections")], 0)
    ]
    rows["library_visits"] = [
        (pick(ids("students")), pick(MOMENTS), pick([None, 30])) for _ in range(generator.randint(0, 8))
    ]
    return rows


def inserts(tables):
    """A statement for each row, since a row may refer to an earlier one of its table."""
    cells = lambda row: ", ".join("NULL" if cell is None else repr(cell) for cell in row)  # noqa: E731
    return "".join(f"INSERT INTO {name} VALUES ({cells(row)});\n" for name, rows in tables.items() for row in rows)
