"""The IR as Z3 constraints over a ledger of bounded size.

`universe` makes the symbolic ledger, `encoder` turns IR into `terms` over it, and `solver` asks Z3. The headers of the
first two say what an `unsat` shows.
"""
