"""Each file in cases/ holds a policy and what compiling it gives.

A line `--- name.bz` starts another file, `--- select` a JSON object of overrides on each line, and
`--- expect` the output. Set BIZSEM_UPDATE_GOLDEN=1 to write the output again, then read the diff.
"""

import json
import os
import re
from pathlib import Path

import pytest

from bizsem.base.diagnostics import PolicyError, UsageError
from bizsem.base.values import format_value
from bizsem.language.compile import Overrides, load, select

CASES = sorted((Path(__file__).parent / "cases").glob("*.case"))
EXPECT = "--- expect\n"


def describe_table(table):
    yield f"table {table.name} = {'.'.join(table.path)}"
    for column in table.columns.values():
        facts = [column.sql_type, "or null" * column.nullable, column.zone]
        facts += ["..".join(map(format_value, column.declared or ())), "|".join(map(str, column.type.values or ()))]
        yield f"  {column.name}: {' '.join(filter(None, facts))}"
    facts = {"key": table.key, "unique": table.unique, "known on": table.known_on, "valid": table.validity}
    yield from (f"  ({name}) {fact}" for name, fact in facts.items() if fact)
    yield from (f"  (reference) {r.columns} to {r.target} as {r.name} with {r.inverse}" for r in table.references)
    yield from (f"  (row) {', '.join(map(format_value, row.values()))}" for row in table.fixed_rows or ())


def describe_selection(policy, overrides):
    try:
        found = select(policy, Overrides(**overrides))
    except (PolicyError, UsageError) as error:
        return f"{type(error).__name__}: {error}"
    settings = (f"\n  {name} = {found.metric.choices[name].spell(value)}" for name, value in found.settings.items())
    terms = " ".join(f"{'+' if term.sign > 0 else '-'}{term.table}" for term in found.terms)
    return f"{found.title} ({found.request}): {terms}{''.join(settings)}"


def output(selections):
    try:
        policy = load(Path("policy.bz"))
    except PolicyError as error:
        return f"{error}\n"
    if selections:
        return "".join(f"{line}\n{describe_selection(policy, json.loads(line))}\n" for line in selections.splitlines())
    return "".join(f"{line}\n" for table in policy.schema.tables.values() for line in describe_table(table))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(case, tmp_path, monkeypatch):
    given, _, expected = case.read_text("utf-8").partition(EXPECT)
    parts = ["policy.bz", *re.split(r"^--- (.+)\n", given, flags=re.MULTILINE)]
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    selections = files.pop("select", None)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    monkeypatch.chdir(tmp_path)
    # A shipped profile's line numbers are not what these cases are about.
    actual = re.sub(r"(?m)^(  <\w+>):\d+:\d+(.*)\n.*\n.*$", r"\1\2", output(selections))
    if os.environ.get("BIZSEM_UPDATE_GOLDEN"):
        case.write_text(given + EXPECT + actual, "utf-8")
    assert actual == expected
    assert actual.startswith(("table ", "{")) == case.stem.startswith(("accepts_", "selects_"))
