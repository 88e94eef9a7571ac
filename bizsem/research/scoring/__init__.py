"""Scoring a bank of gold and predicted queries on their databases, and confirming silent divergence."""
