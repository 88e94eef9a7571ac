"""The search for a ledger on which a query and a definition differ."""
