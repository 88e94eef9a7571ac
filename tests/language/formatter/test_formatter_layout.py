"""Each case in layouts.txt is an input and its formatted form."""

from pathlib import Path

import pytest
from support import ROOT

from bizsem.base.diagnostics import Source
from bizsem.language.formatter import canonical, format_source

CASES = dict(
    case.split("\n", 1) for case in Path(__file__).with_name("layouts.txt").read_text("utf-8").split("=== ")[1:]
)
SHIPPED = sorted([*ROOT.glob("policies/*.bz"), *ROOT.glob("examples/*/*.bz")])


def formatted(text):
    return format_source(Source("p.bz", text))


@pytest.mark.parametrize("name", CASES)
def test_layout(name):
    given, expected = CASES[name].split("--- becomes\n")
    assert formatted(given) == expected
    assert formatted(expected) == expected


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_shipped_policies_are_formatted(path):
    assert formatted(path.read_text("utf-8")) == path.read_text("utf-8")


def test_a_line_breaks_only_past_120_columns():
    fits = "let a = " + "x" * 108 + " + 1\n"
    assert formatted(fits) == fits
    assert formatted(fits.replace("1", "12")) == "let a =\n  " + "x" * 108 + " + 12\n"


@pytest.mark.parametrize(
    "deepest", ["(" * 99 + "1" + ")" * 99, "f(" * 96 + "1" + ")" * 96, "(1 + " * 96 + "1" + ")" * 96, "1 + " * 96 + "1"]
)
def test_the_deepest_expression_that_parses_is_formatted(deepest):
    assert "".join(formatted(f"let a = {deepest}").split()) == f"leta={deepest}".replace(" ", "")


@pytest.mark.parametrize("faulty", ["let a = 2  # why\n", "let a = 1\n", "let a =  # why\n  1\n", "let a = (\n"])
def test_a_faulty_layout_is_never_returned(monkeypatch, faulty):
    monkeypatch.setattr(canonical, "render", lambda document: faulty)
    with pytest.raises(canonical.MeaningChanged):
        formatted("let a=1 # why")
