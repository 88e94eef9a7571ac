"""Whatever a policy file holds, compiling it gives a policy or a message."""

import random
import re

import pytest
from support import BILLING, ROOT, SHOP, V1, write

from bizsem.base.diagnostics import PolicyError, UsageError
from bizsem.ir.evaluate import outcome, violations
from bizsem.language.compile import Overrides, load, select

SHIPPED = {
    "commerce": (ROOT / "policies" / "commerce.bz", V1),
    "shop": (SHOP / "shop.bz", SHOP / "v1.bz", SHOP / "v2.bz"),
    "billing": (BILLING / "billing.bz", BILLING / "v1.bz", BILLING / "v2.bz"),
}
TOKEN = re.compile(r'"[^"\n]*"|[0-9][-0-9_]*|\w+|\s+|.')
VALUES = ["null", "true", "0", "-1", "0.5", '""', "2026-02-28", "2026-03-01 10:00", ":cutoff", "total", "(1/0)"]
MARKS = ["", "[]", "()", "`a b`", "\x1b", *'{}()[],.:="`#\\']
TABLE = "table t { id int }\n"


def in_one_file(name):
    return re.sub(r"(?m)^(use |#).*", "", "\n".join(path.read_text("utf-8") for path in SHIPPED[name]))


def mutated(rng, text):
    """Mostly swaps a word for another, since that gets past the parser."""
    tokens = TOKEN.findall(text)
    words = [index for index, token in enumerate(tokens) if token[0].isalnum() or token[0] == '"']
    at, roll = rng.choice(words), rng.random()
    if roll < 0.1:
        lines = text.split("\n")
        lines[rng.randrange(len(lines))] = rng.choice(["", rng.choice(lines)])
        return "\n".join(lines)
    if roll < 0.4:
        path = rng.choice(list(re.finditer(r"\b[a-z]+(\.[a-z_]+)+", text)))
        other = rng.choice([*VALUES, path[0].rpartition(".")[0]])
        return text[: path.start()] + other + text[path.end() :]
    tokens[at] = rng.choice(MARKS) if roll < 0.5 else rng.choice(VALUES) if roll < 0.6 else tokens[rng.choice(words)]
    return "".join(tokens)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHIPPED)
def test_mutated_policies_give_a_definition_or_a_message(name, tmp_path):
    rng, text, accepted, refused = random.Random(name), in_one_file(name), 0, 0
    for _ in range(100):
        try:
            definition = select(load(write(tmp_path, "p.bz", mutated(rng, text))), Overrides())
        except (PolicyError, UsageError) as error:
            assert "error: " in str(error) and "\x1b" not in str(error)
            refused += 1
        else:
            empty = {table: [] for table in definition.schema.tables}
            list(violations(definition.schema, empty))
            assert outcome(definition, empty).contributions == ()
            accepted += 1
    assert accepted and refused


def doubling(line, count):
    return "".join(line.format(n + 1, n) + "\n" for n in range(count))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 2_000_001, "larger than the limit of 2,000,000 bytes"),
        ('rule "r" ' + "(" * 5000 + "true" + ")" * 5000, "nested more than 100 levels"),
        ('rule "r" ' + "not " * 3000 + "true", "nested more than 100 levels"),
        ('rule "r" 0 < ' + "1 + " * 3000 + "1", "nested more than 100 levels"),
        ('rule "r" 0 < ' + "9" * 5000, "longer than the limit of 76 characters"),
        ("let h0 = 1\n" + doubling("let h{0} = h{1} + h{1}", 40) + 'rule "r" h40 > 0', "limit of 20,000 parts"),
        ("let h0 = 1\n" + doubling("let h{0} = h{1}", 500) + 'rule "r" h500 > 0', "limit of 100 levels"),
        (TABLE + "metric m0 { count r in t }\n" + doubling("metric m{0} = m{1} + m{1}", 60), "limit of 20,000 parts"),
        (TABLE + "metric m0 { count r in t }\n" + doubling("metric m{0} = m{1} + 1", 150), "limit of 100 levels"),
        (f'use "{"x" * 5000}.bz"', "cannot read"),
        (f"use {'x' * 5000}", "no profile called"),
        ('use "a\\u0000.bz"', "cannot read"),
    ],
    ids=lambda value: value[:24],
)
def test_limits(text, message, tmp_path):
    with pytest.raises(PolicyError, match=message):
        load(write(tmp_path, "p.bz", text))


def test_at_most_two_hundred_files(tmp_path):
    for number in range(201):
        write(tmp_path, f"{number}.bz", f'use "{number - 1}.bz"' if number else TABLE)
    assert len(load(tmp_path / "199.bz").files) == 200
    with pytest.raises(PolicyError, match="at most 200 files"):
        load(tmp_path / "200.bz")


def test_a_file_used_along_two_paths_counts_once(tmp_path):
    write(tmp_path, "t.bz", TABLE)
    write(tmp_path, "a.bz", 'use "./t.bz"')
    assert len(load(write(tmp_path, "p.bz", 'use "a.bz" use "t.bz"')).files) == 3


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_and_line_ends_change_nothing(encoding, newline, tmp_path):
    path = tmp_path / "p.bz"
    text = '# für März\ntable t {\n  city text in ["Köln"]\n  key int\n}\n'
    path.write_bytes(text.replace("\n", newline).encode(encoding))
    columns = load(path).schema.tables["t"].columns
    assert (columns["city"].type.values, columns["key"].span.line, columns["key"].span.column) == (("Köln",), 4, 3)
