"""Proofs that no legal ledger within a bound separates a query from its standard."""
