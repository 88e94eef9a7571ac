"""The typed relational IR that every back end reads: bags, NULL and three-valued logic.

Start with `nodes`, which gives the semantics, and `build`. `schema` says which ledgers are legal, `policy` is what the
compiler produces, `definition` is what a query is held to, and `evaluate` computes all of it on one ledger.
"""
