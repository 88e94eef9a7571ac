"""Which reading of a metric's choices a query follows."""
