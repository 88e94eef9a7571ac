"""One layout for policy files."""

from bizsem.language.formatter.canonical import format_source

__all__ = ["format_source"]
