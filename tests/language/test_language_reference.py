"""docs/reference/language.md describes what exists."""

import re
from datetime import date
from fractions import Fraction

from support import ROOT, definition, write

from bizsem.ir.evaluate import is_legal, outcome
from bizsem.ir.ledger import from_json
from bizsem.ir.nodes import ROUNDING_MODES
from bizsem.language.compile.literals import TYPE_NAMES
from bizsem.language.compile.typing_rules import FUNCTIONS

PAGE = (ROOT / "docs" / "reference" / "language.md").read_text("utf-8")
ORDER = {"id": 1, "buyer": None, "placed": "2026-04-01T05:59:59", "loaded": "2026-04-15", "status": "paid"}
TABLES = {
    "currencies": [{"code": "EUR", "per_unit": 100}, {"code": "JPY", "per_unit": 1}],
    "orders": [{**ORDER, "currency": "EUR", "price": "10.01"}],
    "refunds": [{"id": 1, "order_id": 1, "made": "2026-04-02", "amount": 2}],
    "rates": [{"currency": "EUR", "since": "2026-01-01", "rate": "1.5"}],
    "payments": [],
}


def test_the_examples_add_up_to_one_policy(tmp_path):
    path = write(tmp_path, "page.bz", "".join(re.findall(r"```bz\n(.*?)```", PAGE, re.DOTALL)))
    first, second = definition(path, revision=1), definition(path)
    ledger = from_json(first.schema, TABLES)
    assert is_legal(first.schema, ledger)
    march = (date(2026, 3, 1), "EUR")
    assert outcome(first, ledger).values == {march: Fraction("15.02")}
    assert outcome(second, ledger).values == {march: Fraction("12.02")}


def test_every_type_function_and_rounding_mode_is_listed():
    assert [name for name in (*TYPE_NAMES, *FUNCTIONS, *ROUNDING_MODES) if not re.search(f"`{name}[`(]", PAGE)] == []
