"""Policy files to the IR: `use`, name resolution and type checking."""

from bizsem.language.compile.policy import compile_files, load
from bizsem.language.compile.selection import Overrides, select

__all__ = ["Overrides", "compile_files", "load", "select"]
