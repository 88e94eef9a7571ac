"""Policy text to syntax trees."""

from bizsem.language.syntax.cached import parse
from bizsem.language.syntax.tree import MOST_NESTING, Syntax

__all__ = ["MOST_NESTING", "Syntax", "parse"]
