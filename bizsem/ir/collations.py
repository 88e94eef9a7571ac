"""What the names of collations mean. Vendors' names differ enough that a name alone says whose it is.

Only equality and the order of the letters a to z are modelled. Every name gives a collation, but one that is not
recognised has `is_modelled` false, and callers must not take its flags for the vendor's.
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace

# Only such a name is ever sent to an engine, and then in quotes.
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:@=;-]{0,62}")
DEFAULT_NAMES = ("default", "database_default", "using_nls_comp")  # each stands for whatever applies anyway

# The languages whose letters from a to z compare as in English. Czech, Danish, Turkish and others have rules for those.
_LANGUAGE = r"(und|en|de|fr|es|it|nl|pt|ja|ko|zh|ru|el|he|ar)"
_MYSQL = re.compile(r"(utf\d+\w{0,3}|ucs2|latin\d|ascii|cp\d+|gb\w+?|big5|[su]jis|euckr)_(?P<rest>(\w+_)?(ci|cs|bin))")
_MYSQL_RULES = re.compile(
    r"((general|unicode|unicode_520|0900|uca1400|swedish|chinese)_)?(nopad_)?(a[is]_)?(ci|cs|bin)"
)
_TSQL = re.compile(r"(?P<language>\w+?)_((?P<case>c[is])_(?P<accent>a[is])(_ks|_ws|_vss|_sc)*|bin2?)(_utf8)?")
_TSQL_LANGUAGE = re.compile(
    r"(sql_)?(latin1_general|cyrillic_general|french|modern_spanish|chinese_prc|japanese|arabic|hebrew|greek)"
    r"(_cp\d+|_\d+)?"
)
_POSTGRES_LOCALE = re.compile(rf"{_LANGUAGE}(_[a-z]{{2}}(\.utf-?8)?|(-[a-z]{{2}})?-x-icu)")
_ICU_STRENGTH = re.compile(
    rf"{_LANGUAGE}?([_-][a-z]{{2}})?(-u-ks-level(?P<level>[12])|@colstrength=(?P<strength>primary|secondary))"
)
_SNOWFLAKE = re.compile(rf"(?P<locale>{_LANGUAGE}(_[a-z]{{2}})?)(-(c[is]|a[is]|rtrim))*|(utf8-)?(upper|lower|rtrim)")
_SPARK = re.compile(r"(utf8_(binary|lcase)|unicode(_c[is])?(_a[is])?)(_rtrim)?")


@dataclass(frozen=True)
class Collation:
    name: str
    dialect: str = ""  # whose name it is, if that shows
    is_modelled: bool = True
    ignores_case: bool = False
    ignores_accents: bool = False
    ignores_trailing_spaces: bool = False
    is_alphabetical: bool = False  # it sorts a before B, though it may tell a from A

    @property
    def folds(self) -> bool:
        """Whether two different texts can be equal."""
        return self.ignores_case or self.ignores_accents or self.ignores_trailing_spaces

    @property
    def is_binary(self) -> bool:
        return not (self.folds or self.is_alphabetical)

    def acts_like(self, other: Collation) -> bool:
        return self.is_modelled and replace(self, name=other.name, dialect=other.dialect) == other

    def fold(self, value: str, pads: bool = True) -> str:
        """Two texts are equal if this makes them the same. Without `pads`, trailing spaces count."""
        if self.ignores_accents:
            value = "".join(c for c in unicodedata.normalize("NFD", value) if not unicodedata.combining(c))
        if pads and self.ignores_trailing_spaces:
            value = value.rstrip(" ")
        return value.lower() if self.ignores_case else value


BINARY = Collation("binary")
_CITEXT = Collation("citext", "postgres", ignores_case=True)
_NAMED = {
    **dict.fromkeys(("binary", "bin", "utf8", "case_sensitive", "cs", "c.utf8", "c.utf-8"), BINARY),
    **dict.fromkeys(("c", "posix", "ucs_basic", "pg_c_utf8"), Collation("", "postgres")),
    **dict.fromkeys(("nocase", "case_insensitive", "ci", "und:ci", "binary_ci"), Collation("", ignores_case=True)),
    **dict.fromkeys(
        ("nocase.noaccent", "noaccent.nocase", "binary_ai"), Collation("", ignores_case=True, ignores_accents=True)
    ),
    "noaccent": Collation("", ignores_accents=True),
    "rtrim": Collation("", ignores_trailing_spaces=True),
    "citext": _CITEXT,
}


def collation_named(name: str) -> Collation:
    """One that is not modelled is taken to ignore all that any collation does, so that keys stay distinct under it."""
    folded = name.lower()
    for reader in (_NAMED.get, _of_mysql, _of_spark, _of_tsql, _of_postgres, _of_snowflake):
        if found := reader(folded):
            return replace(found, name=name)
    return _unmodelled(name, "")


def is_citext(collation: Collation | None) -> bool:
    """PostgreSQL's citext is a type, but all that sets it apart from text is how it compares."""
    return collation is not None and collation.name.lower() == _CITEXT.name


def _unmodelled(name: str, dialect: str) -> Collation:
    return Collation(name, dialect, False, ignores_case=True, ignores_accents=True, ignores_trailing_spaces=True)


def _of_mysql(name: str) -> Collation | None:
    match = _MYSQL.fullmatch(name)
    if not match or re.fullmatch(r"latin1_general(_\d+)?_bin", name):  # the second is SQL Server's
        return None
    if not _MYSQL_RULES.fullmatch(match["rest"]):
        return _unmodelled(name, "mysql")
    parts = name.split("_")
    return Collation(
        name,
        "mysql",
        ignores_case="ci" in parts,
        ignores_accents="ai" in parts or ("ci" in parts and "as" not in parts),
        ignores_trailing_spaces="0900" not in parts and "nopad" not in parts,
        is_alphabetical="cs" in parts,
    )


def _of_tsql(name: str) -> Collation | None:
    if not (match := _TSQL.fullmatch(name)):
        return None
    if match["case"] and not _TSQL_LANGUAGE.fullmatch(match["language"]):
        return _unmodelled(name, "tsql")
    return Collation(
        name,
        "tsql",
        ignores_case=match["case"] == "ci",
        ignores_accents=match["accent"] == "ai",
        ignores_trailing_spaces=True,
        is_alphabetical=match["case"] == "cs",
    )


def _of_postgres(name: str) -> Collation | None:
    """A collation that is not deterministic goes by its ICU locale, since its own name says nothing."""
    if _POSTGRES_LOCALE.fullmatch(name):
        return Collation(name, "postgres", is_alphabetical=True)
    if re.fullmatch(r"[a-z]{2,3}(_[a-z]{2}(\.[\w-]+)?|(-\w+)*-x-icu)", name):
        return _unmodelled(name, "postgres")
    if match := _ICU_STRENGTH.fullmatch(name):
        is_primary = match["level"] == "1" or match["strength"] == "primary"
        return Collation(name, ignores_case=True, ignores_accents=is_primary)
    return None


def _of_snowflake(name: str) -> Collation | None:
    if not (match := _SNOWFLAKE.fullmatch(name)):
        return None
    parts = set(name.split("-"))
    ignores_case = bool(parts & {"ci", "upper", "lower"})
    return Collation(
        name,
        ignores_case=ignores_case,
        ignores_accents="ai" in parts,
        ignores_trailing_spaces="rtrim" in parts,
        is_alphabetical=bool(match["locale"]) and not ignores_case,
    )


def _of_spark(name: str) -> Collation | None:
    if not _SPARK.fullmatch(name):
        return None
    parts = set(name.split("_"))
    ignores_case = bool(parts & {"ci", "lcase"})
    return Collation(
        name,
        "spark",
        ignores_case=ignores_case,
        ignores_accents="ai" in parts,
        ignores_trailing_spaces="rtrim" in parts,
        is_alphabetical="unicode" in parts and not ignores_case,
    )
