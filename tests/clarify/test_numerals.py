"""Numbers typed with separators."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write
from worlds import answering, call

from bizsem.base.diagnostics import UsageError
from bizsem.language.compile import load
from bizsem.search.readings.answers import read_answer, typed

POLICY = """table t { n int, u text }
metric m {
  choice whole int in 0..10_000_000  choice small int in 0..100  choice money decimal(9, 2)  choice rate decimal(12, 6)
  choice share decimal(4, 3)  choice tier int in [24, 24000]  choice sizes set of [0, 24, 100, 24000]  choice who text
  add r in t amount whole + small + money + rate + share + tier where r.n in sizes and r.u = who
}"""


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return write(tmp_path_factory.mktemp("numerals"), "p.bz", POLICY)


@pytest.fixture(scope="module")
def metric(policy):
    return load(policy, unfinished=True).metrics["m"]


@pytest.mark.parametrize(
    ("name", "text", "mark", "hint"),
    [
        ("whole", "24.000", "point", "write 24 or 24000"),
        ("whole", "24.500", "point", "write 24500"),
        ("whole", "1.000.000", "point", "write 1000000"),
        ("small", "24.000", "point", "write 24"),
        ("money", "-24.500", "point", "write -24.5 or -24500"),
        ("rate", "24.000", "point", "write 24 or 24000"),
        ("tier", "24.000", "point", "write 24 or 24000"),
        ("sizes", "100,24.000", "point", "write 24 or 24000"),
        ("whole", "24,000", "comma", "write 24 or 24000"),
        ("whole", "1,00,000", "comma", "write 100000"),
        ("money", "24,5", "comma", "write 24.5"),
        ("money", "1.234,56", "comma", "write 1234.56"),
        ("money", "1,234.56", "comma", "write 1234.56"),
        ("sizes", "24,000", "comma", "write 24 or 24000"),
        ("small", "1,2,3", "comma", "it is a whole number from 0 to 100, without separators"),
    ],
)
def test_a_separator_that_leaves_doubt_is_named(metric, name, text, mark, hint):
    with pytest.raises(UsageError) as refusal:
        read_answer(metric, name, text)
    problem = refusal.value.diagnostics[0]
    assert (f"a {mark}" in problem.message, problem.hint) == (True, hint)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("whole", "24_000", 24000),
        ("money", "24.50", Fraction(49, 2)),
        ("rate", "0.500", Fraction(1, 2)),
        ("rate", "1.125", Fraction(9, 8)),
        ("share", "1.500", Fraction(3, 2)),
        ("sizes", "24,100", (24, 100)),
        ("who", "24,000", "24,000"),
    ],
)
def test_what_is_plain_is_taken(metric, name, text, value):
    assert read_answer(metric, name, text) == {name: value}


@given(st.integers(-(10**7), 10**7), st.integers(0, 6))
def test_a_number_reads_back_as_it_is_spelled(metric, digits, places):
    number = Fraction(digits % 10 ** (places + 3), 10**places)
    assert read_answer(metric, "rate", typed(number)) == {"rate": number}


def test_a_script_is_refused_too(policy):
    code, _, errors = call("clarify", "-p", policy, *answering("whole=24,000"), "--format", "json")
    assert (code, "a comma" in errors) == (2, True)
