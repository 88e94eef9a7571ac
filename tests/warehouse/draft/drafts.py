"""Helpers for the tests of `bizsem init`."""

import re

from bizsem.base.diagnostics import Source
from bizsem.ir.policy import PolicyFile
from bizsem.language.compile import compile_files
from bizsem.warehouse.draft import draft_from_ddl
from bizsem.warehouse.draft.drafting import STARTER_HEADING


def from_ddl(ddl, dialect=None, tables=()):
    return draft_from_ddl(Source("schema.sql", ddl), dialect, tables).text


def lines(draft):
    """Those above the starter metric, without their alignment."""
    return [" ".join(line.split()) for line in draft.partition(STARTER_HEADING)[0].splitlines() if line]


def uncommented(draft):
    tables, _, starter = draft.partition(STARTER_HEADING + "\n\n")
    return tables + re.sub("(?m)^# ?", "", starter)


def compiled(text):
    return compile_files([PolicyFile(Source("draft.bz", text), ())])
