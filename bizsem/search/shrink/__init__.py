"""From a ledger that shows a fault to a small, believable witness."""
