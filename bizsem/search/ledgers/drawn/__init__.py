"""Ledgers drawn from a few values for each column, with no solver and no model of the query."""

MOST_GROWN_ROWS = 120  # in one table
