"""Whatever `eval` accepts as legal lies inside what a proof covers, and it is read as it is stored."""

import random
from datetime import date, datetime, timedelta
from fractions import Fraction

import duckdb
import pytest
from support import definition, write

from bizsem.base.diagnostics import UsageError
from bizsem.base.values import exact, format_value
from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger_sql import literal
from bizsem.smt.solver import Answer, Solver
from bizsem.smt.universe import Universe
from bizsem.warehouse.data import DataOptions, evaluate_data

YEARS = (date(2020, 1, 1), date(2030, 1, 1))


def number(pick):
    return exact(
        Fraction(pick.randint(-999, 9999), 10 ** pick.choice((0, 0, 1, 2, 2, 3, 7, 11))) * pick.choice((1, 1, 100))
    )


def whole(pick):
    return pick.randint(-9, 99) * pick.choice((1, 1, 1, 1000, 10**9))


def moment(pick):
    unit = pick.choice((60_000_000, 60_000_000, 1_000_000, 10_000, 1000, 1))
    return datetime(pick.choice((1899, 2026, 2026, 9000)), 3, 1) + timedelta(microseconds=pick.randrange(10**5) * unit)


def text(pick):
    return "".join(pick.choices("abé€", k=pick.randint(1, 4)))


def identifier(pick):
    return f"123e4567-e89b-12d3-a456-{pick.getrandbits(48):012x}"


# Policy types, how to draw values that may or may not fit them, and a type that stores any of those.
KINDS = [
    (["decimal", "decimal(6, 2)", "decimal(30, 7)", "decimal in -5..500"], number, "DECIMAL(38, 11)"),
    (["float", "float(2)", "float in 0..50"], number, "DOUBLE"),
    (["smallint", "int", "bigint", "decimal(4, 0)", "int in 0..50"], whole, "BIGINT"),
    (["timestamp", "timestamp(0)", "timestamptz(3)", 'timestamp("minute")', 'timestamp("1/300")'], moment, "TIMESTAMP"),
    (["timestamp(2) in 2026-01-01..2026-03-01", "timestamp in 2026-01-01..2026-03-01"], moment, "TIMESTAMP"),
    (["text", "text(2)", 'text in ["a", "b", "é"]'], text, "VARCHAR"),
    (["date", "date in 2000-01-01..2030-12-31"], lambda pick: moment(pick).date(), "DATE"),
    (["bool"], lambda pick: pick.random() < 0.5, "BOOLEAN"),
    (["uuid"], identifier, "UUID"),
]
COLUMNS = [(policy_type, draw, stored) for policy_types, draw, stored in KINDS for policy_type in policy_types]


def store(folder, rows, stored_types, as_csv):
    if as_csv:
        lines = (",".join("" if cell is None else format_value(cell) for cell in row.values()) for row in rows)
        write(folder, "t.csv", "\n".join([",".join(stored_types), *lines]) + "\n")
        return
    selects = []
    for row in rows:
        spelled = {name: None if cell is None else format_value(cell) for name, cell in row.items()}
        selects.append(", ".join(f"{literal(spelled[name])}::{stored_types[name]} AS {name}" for name in row))
    with duckdb.connect() as database:
        database.sql(" UNION ALL ".join(f"SELECT {each}" for each in selects)).write_parquet(str(folder / "t.parquet"))


def is_in_a_proofs_universe(schema, rows):
    universe = Universe(schema, {"t": len(rows)}, YEARS, exhaustive=True)
    terms, pins = universe.terms, []
    for row, slot in zip(rows, universe.slots["t"], strict=True):
        for name, value in row.items():
            cell = slot.cell(name)
            if value is None:
                pins.append(cell.null)
            else:
                pins += [terms.no(cell.null), terms.eq(cell.value, universe.constant(value).value)]
    solver = Solver(terms, effort=0)
    solver.require(*pins, *(holds for _, holds in universe.assumptions))
    return solver.check() == Answer.SAT


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(COLUMNS)))
def test_eval_accepts_just_what_is_legal_and_proofs_cover_it(seed, tmp_path):
    """Each seed takes one type in turn, and draws a neighbour for it."""
    pick, accepted = random.Random(seed), 0
    for attempt in range(24):
        if attempt >= 4 and accepted:
            break
        columns = {"id": ("int key", lambda _: 1, "INTEGER"), "a": COLUMNS[seed], "b": pick.choice(COLUMNS)}
        declared = f"id int key\n a {columns['a'][0]}\n b {columns['b'][0]} or null"
        row = {name: draw(pick) for name, (_, draw, _) in columns.items()}
        rows = [row if pick.random() < 0.4 else row | {"b": None}]
        folder = tmp_path / str(attempt)
        folder.mkdir()
        store(folder, rows, {name: column[2] for name, column in columns.items()}, as_csv=attempt % 2)
        policy = f"table t {{ {declared} }}\nmetric m {{ add r in t amount 1 by a = r.a, b = r.b }}"
        reading = definition(write(folder, "p.bz", policy), by="a,b")
        try:
            found = evaluate_data(reading, DataOptions(folder, decimal="point"))
        except UsageError:
            assert not is_legal(reading.schema, {"t": rows}), (declared, rows)
            continue
        assert (not found.rules.broken) == is_legal(reading.schema, {"t": rows}), (declared, rows)
        if not found.rules.broken:
            accepted += 1
            assert list(found.outcome.values) == [(rows[0]["a"], rows[0]["b"])], declared
            assert is_in_a_proofs_universe(reading.schema, rows), (declared, rows)
    assert accepted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column_type", "texts", "total", "broken"),
    [
        ("float", ["0.0042", "1e-12", "12.5"], "12.504200000001", []),
        ("decimal", ["0.33333333333333333333", "123456789012345"], "123456789012345.33333333333333333333", []),
        ("decimal(12, 2)", ["1.0005", "2"], "3.0005", ["t.v has at most 2 decimal places"]),
        ("decimal(3, 2)", ["10.5", "2"], "12.5", ["t.v fits its type, which holds -9.99..9.99"]),
        ("smallint", ["40000"], "40000", ["t.v fits its type, which holds -32768..32767"]),
    ],
)
def test_numbers_are_never_rounded(column_type, texts, total, broken, tmp_path):
    write(tmp_path, "t.csv", "id,v\n" + "".join(f"{at},{each}\n" for at, each in enumerate(texts)))
    policy = write(tmp_path, "p.bz", f"table t {{ id int key, v {column_type} }}\nmetric m {{ add r in t amount r.v }}")
    found = evaluate_data(definition(policy), DataOptions(tmp_path))
    assert (found.outcome.values, [rule.name for rule in found.rules.broken]) == ({(): Fraction(total)}, broken)
