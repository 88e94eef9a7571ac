"""Policies as text: parsing, compiling to the IR, and formatting."""
