"""Users' queries on real data: read-only, locked down and capped just as they are on ledgers.

`client` is the caller's side. The two sessions run in the worker process.
"""
