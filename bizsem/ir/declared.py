"""The type that a warehouse gives a column, where that says more than the policy's type.

The policy's type says which values a column holds. The declared type says how a query computes with them. It is one
of a closed list, so that an engine is given our own spelling of it and never a user's text.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum


class TypeName(StrEnum):
    CHAR = "CHAR"
    VARCHAR = "VARCHAR"
    ENUM = "ENUM"  # it sorts in the order of its list
    TINYINT = "TINYINT"
    UNSIGNED_TINYINT = "TINYINT UNSIGNED"
    UNSIGNED_SMALLINT = "SMALLINT UNSIGNED"
    UNSIGNED_INT = "INT UNSIGNED"
    UNSIGNED_BIGINT = "BIGINT UNSIGNED"
    REAL = "REAL"  # four bytes
    MONEY = "MONEY"
    SMALLMONEY = "SMALLMONEY"
    DATETIME = "DATETIME"
    SMALLDATETIME = "SMALLDATETIME"
    DATE = "DATE"  # Oracle's, which has a time of day


UNSIGNED = (TypeName.UNSIGNED_TINYINT, TypeName.UNSIGNED_SMALLINT, TypeName.UNSIGNED_INT, TypeName.UNSIGNED_BIGINT)
_SIZED = (TypeName.CHAR, TypeName.VARCHAR)
# The policy's types that each can be declared for, by how their SQL types start.
_HOLDERS = {
    **dict.fromkeys((*_SIZED, TypeName.ENUM), ("VARCHAR",)),
    **dict.fromkeys((TypeName.TINYINT, *UNSIGNED), ("SMALLINT", "INTEGER", "BIGINT")),
    **dict.fromkeys((TypeName.MONEY, TypeName.SMALLMONEY), ("DECIMAL",)),
    **dict.fromkeys((TypeName.DATETIME, TypeName.SMALLDATETIME, TypeName.DATE), ("TIMESTAMP",)),
    TypeName.REAL: ("DOUBLE",),
}
_CAPACITIES = {
    TypeName.TINYINT: (-128, 127),
    TypeName.UNSIGNED_TINYINT: (0, 2**8 - 1),
    TypeName.UNSIGNED_SMALLINT: (0, 2**16 - 1),
    TypeName.UNSIGNED_INT: (0, 2**32 - 1),
    TypeName.UNSIGNED_BIGINT: (0, 2**64 - 1),
    TypeName.MONEY: (-922_337_203_685_477, 922_337_203_685_477),
    TypeName.SMALLMONEY: (-214_748, 214_748),
}
_SPELLING = re.compile(r"(?P<name>[A-Z ]+?) ?(\((?P<length>[1-9][0-9]{0,4})\))?")
SPELLINGS = tuple(f"{name}(n)" if name in _SIZED else str(name) for name in TypeName)


@dataclass(frozen=True)
class DeclaredType:
    name: TypeName
    length: int | None = None  # of CHAR and VARCHAR

    def __str__(self) -> str:
        return f"{self.name}({self.length})" if self.length else str(self.name)

    @property
    def capacity(self) -> tuple[int, int] | None:
        return _CAPACITIES.get(self.name)

    def suits(self, sql_type: str) -> bool:
        """Whether a policy's column with this SQL type can be declared so."""
        return sql_type.partition("(")[0] in _HOLDERS[self.name]


def declared_type(text: str) -> DeclaredType | None:
    """None unless the text is one of `SPELLINGS`, in any case."""
    match = _SPELLING.fullmatch(" ".join(text.upper().split()))
    if not match or match["name"] not in list(TypeName):
        return None
    name = TypeName(match["name"])
    if (name in _SIZED) != bool(match["length"]):
        return None
    return DeclaredType(name, int(match["length"]) if match["length"] else None)
