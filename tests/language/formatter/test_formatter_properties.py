"""Policies with random white space and comments between any two tokens."""

import random
import re
from pathlib import Path

import pytest
from support import BILLING, ROOT, SHOP, V2

from bizsem.base.diagnostics import Source
from bizsem.language.formatter import format_source
from bizsem.language.syntax import parse

LAYOUTS = Path(__file__).with_name("layouts.txt").read_text("utf-8")
POLICIES = {
    "commerce": (ROOT / "policies" / "commerce.bz").read_text("utf-8"),
    "shop": (SHOP / "shop.bz").read_text("utf-8"),
    "billing": (BILLING / "billing.bz").read_text("utf-8") + V2.read_text("utf-8"),
    "reference": "".join(
        re.findall(r"```bz\n(.*?)```", (ROOT / "docs" / "reference" / "language.md").read_text("utf-8"), re.S)
    ),
    "layouts": "".join(re.findall(r"--- becomes\n(.*?)(?:^=== |\Z)", LAYOUTS, re.S | re.M)),
}
QUOTED = r'"(?:[^"\\\n]|\\.)*"|`[^`\n]+`'
# A comment cannot stand inside a keyword of two words, or between a word and the bracket that makes it a keyword.
GLUED = (
    r"\b(?:known on|valid from|foreign key|as of|(?:key|unique|count|latest|earliest) ?\(|rows \{"
    r'|(?:zone|collate|declared) "[^"]*")'
)
MOMENT = r"\d{4}-[\dQ][-\d]*(?:\.\.[-\d]+| \d\d:[:\d]+)?"
TOKEN = re.compile(rf"(\s*)({GLUED}|{QUOTED}|#.*|{MOMENT}|\d[\d_]*\.\d+|:?\w+|\.\.|[<>!]=|<>|\S)")
SPACES = [" ", " ", "  ", "\t", "\n", "\n      ", "\u00a0"]
COMMENTS = ["#{}\n", " # {} \n", "\n# {}\n", '\n\n  # "{} }} `\n\n', " # {0}\n\n\n ## {0} (\n", "\n\n\n"]


def scrambled(text, pick, comment_share):
    pieces = []
    for number, (space, token) in enumerate(TOKEN.findall(text)):
        if token in ("key", "unique"):  # the one place where a line break means something
            gap = "\n" if "\n" in space else " "
        elif pick.random() < comment_share:
            gap = pick.choice(COMMENTS).format(number)
        else:
            gap = pick.choice(SPACES)
        pieces += [] if token[0] == "#" else [gap, token]
    return "".join(pieces)


def shape(text):
    def of(node):
        return node.kind, node.text if node.kind.isupper() else [of(child) for child in node]

    return [of(node) for node in parse(Source("p.bz", text))]


def comments(text):
    return [found.strip() for found in re.findall(rf"{QUOTED}|#.*", text) if found[0] == "#"]


def formatted(text):
    return format_source(Source("p.bz", text))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", POLICIES)
def test_meaning_and_comments_stay_and_a_second_run_changes_nothing(name, seed):
    given = scrambled(POLICIES[name], random.Random(seed), comment_share=(0.03, 0.2, 1)[seed % 3])
    once = formatted(given)
    assert shape(once) == shape(POLICIES[name])
    assert comments(once) == comments(given) != []
    assert formatted(once) == once
    assert not re.search(r"[ \t]\n|\n\n\n|\A\n|\n\n\Z", once)


@pytest.mark.parametrize("name", POLICIES)
def test_white_space_has_no_say_in_the_layout(name):
    one, other = (scrambled(POLICIES[name], random.Random(seed), comment_share=0) for seed in (1, 2))
    assert one != other
    assert formatted(one) == formatted(other)
