"""Policies and ledgers written inside a test."""

from bizsem.base.diagnostics import Source
from bizsem.ir.ledger import from_json
from bizsem.ir.policy import PolicyFile
from bizsem.language.compile import Overrides, compile_files, select


def policy(text):
    return compile_files([PolicyFile(Source("inline.bz", text), ())])


def define(text, **overrides):
    return select(policy(text), Overrides(**overrides))


def ledger(schema, **tables):
    """Rows are tuples in the order of the columns, with dates and decimals as text."""
    named = {
        name: [dict(zip(table.columns, row, strict=True)) for row in tables.pop(name, ())]
        for name, table in schema.tables.items()
    }
    assert not tables, tables
    return from_json(schema, named)
