"""`bizsem compile`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from bizsem.app import api
from bizsem.app.cli import flags
from bizsem.language.compile import Overrides, select
from bizsem.sql.dialects import DIALECTS
from bizsem.sql.generation import metric_sql, rules_sql


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-p", "--policy", required=True, metavar="FILE", help="the policy to compile")
    parser.add_argument("--dialect", default="duckdb", metavar="NAME", help=f"one of {', '.join(DIALECTS)} (the first)")
    parser.add_argument("--rules", action="store_true", help="print SQL that counts the rows breaking each rule")
    flags.add_request(parser)


def run(options: Namespace) -> int:
    policy = api.load_policy(options.policy)
    if options.rules:
        sql = rules_sql(policy.schema, options.dialect)
    else:
        sql = metric_sql(select(policy, Overrides(**flags.request(options))), options.dialect)
    flags.print_source(sql)
    return 0
