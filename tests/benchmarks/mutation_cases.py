"""The requests that the benchmarks ask, each with its right queries."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import random_ledgers

from bizsem.language.compile import Overrides, load, select
from bizsem.sql.generation import metric_sql

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Case:
    name: str  # also its folder under right_queries
    policy: Path
    draw_ledger: object
    period: str | None = None
    by: str | None = None

    @cached_property
    def definition(self):
        return select(load(self.policy), Overrides(period=self.period, by=self.by))

    @cached_property
    def right_queries(self):
        files = sorted((Path(__file__).with_name("right_queries") / self.name).glob("*.sql"))
        return {**{file.stem: file.read_text() for file in files}, "compiled": metric_sql(self.definition, "duckdb")}


CASES = [
    Case("commerce_total", ROOT / "policies/v1.bz", random_ledgers.commerce),
    Case("commerce_grouped", ROOT / "policies/v2.bz", random_ledgers.commerce, "2026-Q1", "month,currency"),
    Case("shop_total", ROOT / "examples/shop/v2.bz", random_ledgers.shop),
    Case("shop_grouped", ROOT / "examples/shop/v1.bz", random_ledgers.shop, by="day,channel"),
    Case("billing_total", ROOT / "examples/billing/v2.bz", random_ledgers.billing),
    Case("billing_grouped", ROOT / "examples/billing/v1.bz", random_ledgers.billing, "2026-Q1", "month,region"),
]
