"""Whether a query does something that a proof leaves out, so that ledgers built around it are still worth running.

This decides only how much more is tried after a proof. It errs towards trying more.
"""

from __future__ import annotations

from bizsem.base.diagnostics import QueryError
from bizsem.evidence.trials import RunnableQuery
from bizsem.ir import rewrite
from bizsem.ir.nodes import Apply, Call, Op
from bizsem.ir.schema import Schema
from bizsem.search.proof.attempts import lowered
from bizsem.sql.lowering import View
from bizsem.sql.lowering.folds import AGGREGATES
from bizsem.sql.lowering.values import Node, descendants

_FAILING_FUNCTIONS = ("error", "//", "%", "mod")
_ROOMY_TYPES = ("DATE", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR", "TEXT", "BOOLEAN", "HUGEINT")


def has_blind_spots(query: RunnableQuery, view: View, schema: Schema) -> bool:
    """`view` is the query as lowered."""
    if query.translated() is not query:  # another engine runs it, and the proof is about its translation
        return True
    if query.query.facts.uses_floats:
        return True
    for node in rewrite.walk(view.rows(), *(column.expr for column in view.columns)):
        if isinstance(node, Call):  # which may fail
            return True
        if isinstance(node, Apply) and node.op == Op.ARBITRARY:  # a tie, which a comparison has its own rules for
            return True
    suspects = list(filter(_may_fail, descendants(query.parse_tree(), stop_at=())))
    if any(node["class"] != "SUBQUERY" for node in suspects):
        return True
    return bool(suspects) and not _have_one_row_by_keys(suspects, query, schema)


def _have_one_row_by_keys(subqueries: list[Node], query: RunnableQuery, schema: Schema) -> bool:
    try:
        single_rows = lowered(query, schema).single_rows
    except QueryError:  # the proof was about the query without its LIMIT
        return False
    return all(node["query_location"] in single_rows for node in subqueries)


def _may_fail(node: Node) -> bool:
    """Otherwise than by an overflow in arithmetic."""
    match node.get("class"):
        case "FUNCTION":
            return node["function_name"].lower() in _FAILING_FUNCTIONS
        case "CAST":
            is_roomy = node["type_expr"]["type_name"].upper() in _ROOMY_TYPES
            return not is_roomy and node["child"]["class"] != "CONSTANT"
        case "SUBQUERY":
            return node["subquery_type"] == "SCALAR" and not _has_one_row(node["subquery"]["node"])
    return False


def _has_one_row(query: Node) -> bool:
    if (
        query["type"] != "SELECT_NODE"
        or query["group_expressions"]
        or query["aggregate_handling"] == "FORCE_AGGREGATES"
    ):
        return False
    calls = (node for node in descendants(query["select_list"]) if node.get("class") == "FUNCTION")
    return any(call["function_name"].lower() in AGGREGATES for call in calls)
