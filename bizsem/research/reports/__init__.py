"""Families, studies and scores in words."""
