"""Groups, first rows and row numbers are the same in plain Python, in the evaluator and in Z3."""

import pickle
import random
from functools import cmp_to_key
from itertools import product

import pytest
from inline import policy
from pinned import Pinned

from bizsem.ir import build, rewrite
from bizsem.ir.nodes import Direction, Fold, IsFirst, Op, RowNumber

SCHEMA = policy("table t { id int key, kept bool or null, s text or null, m int or null, n int or null }").schema
POOLS = {"kept": (None, False, True, True, True), "s": (None, "a", "a"), "m": (None, -1, 2), "n": (None, -3, 0, 4)}
ROW, OTHER = build.row_of("t", "row", 0), build.row_of("t", "other", 1)
DIRECTIONS = [Direction(*flags) for flags in product((False, True), repeat=2)]
KEYS = ["", "s", "sm"]


def cell(name, row=ROW):
    return SCHEMA.tables["t"].columns[name].of(row)


KEPT = build.rows_of(ROW, cell("kept"))


def random_rows(seed):
    rng = random.Random(seed)
    return [{"id": at, **{name: rng.choice(pool) for name, pool in POOLS.items()}} for at in range(seed % 7)]


def row_number(rows, row, keys, order):
    def compare(one, other):
        for name, (descending, nulls_first) in order:
            a, b = one[name], other[name]
            if a != b and None in (a, b):
                return -1 if (a is None) == nulls_first else 1
            if a != b:
                return -1 if (a > b) == descending else 1
        return one["id"] - other["id"]

    partition = [each for each in rows if each is row or (each["kept"] and all(each[k] == row[k] for k in keys))]
    return sorted(partition, key=cmp_to_key(compare)).index(row) + 1


@pytest.mark.parametrize("seed", range(14))
def test_groups(seed):
    rows = random_rows(seed)
    pinned = Pinned(SCHEMA, {"t": rows})
    for keys in KEYS:
        groups = build.groups(KEPT, [cell(name) for name in keys])
        values = {tuple(row[name] for name in keys) for row in rows if row["kept"]}
        assert pinned.expect(build.aggregate(Fold.COUNT, groups)) == [len(values)]
        if "m" in keys:
            assert pinned.expect(build.aggregate(Fold.SUM, groups, cell("m"))) == [sum(m or 0 for _, m in values)]

    # Its keys read an outer row.
    groups = build.groups(build.rows_of(OTHER), [build.eq(cell("m", OTHER), cell("m")), build.NULL])
    expected = [len({None if None in (a["m"], b["m"]) else a["m"] == b["m"] for b in rows}) for a in rows]
    assert pinned.expect(build.aggregate(Fold.COUNT, groups), ROW) == expected
    assert pinned.disagreements() == []


@pytest.mark.parametrize("seed", range(1, 14))
def test_first_rows_and_row_numbers(seed):
    rows, rng = random_rows(seed), random.Random(seed)
    pinned = Pinned(SCHEMA, {"t": rows})
    orders = [[], *([("n", each)] for each in DIRECTIONS), [(name, rng.choice(DIRECTIONS)) for name in "mn"]]
    for keys, order in product(KEYS, orders):
        window = build.window(KEPT, [cell(name) for name in keys], [(cell(name), way) for name, way in order])
        numbers = [row_number(rows, row, keys, order) for row in rows]
        assert pinned.expect(build.row_number(window, ROW), ROW) == numbers
        assert pinned.expect(build.is_first(window, ROW), ROW) == [number == 1 for number in numbers]

        firsts = build.exists(ROW, cell("kept"), build.is_first(window, ROW))
        partitions = {tuple(row[name] for name in keys) for row in rows if row["kept"]}
        assert pinned.expect(build.aggregate(Fold.COUNT, firsts.rows)) == [len(partitions)]
    assert pinned.disagreements() == []


def test_a_row_number_of_one_is_a_first_row():
    number = build.row_number(build.window(KEPT, [cell("s")]), ROW)
    assert isinstance(number, RowNumber)
    assert isinstance(build.eq(number, build.const(1)), IsFirst)
    assert isinstance(build.apply(Op.LE, number, build.const(1)), IsFirst)
    assert not isinstance(build.eq(number, build.const(2)), IsFirst)


def test_rewriting_moves_the_row_and_leaves_the_window_bound():
    window = build.window(KEPT, [cell("s")], [(cell("n"), Direction())])
    first = build.is_first(window, ROW)
    assert (window.free, first.free) == ((), (ROW,))
    assert rewrite.replace(first, {ROW: OTHER}) is build.is_first(window, OTHER)
    assert pickle.loads(pickle.dumps(first)) is first
