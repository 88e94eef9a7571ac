"""Which dialect a query is written in, and which engine runs it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from bizsem.base.diagnostics import did_you_mean, usage_error
from bizsem.base.values import listed
from bizsem.sql.dialects import dialect_named

TITLES = {"duckdb": "DuckDB", "sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL", "spark": "Spark"}
_LOCAL = ("duckdb", "sqlite", "spark")
_SCHEMES = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql", "sc": "spark"}
URL_FORMS = {
    "postgres": "postgresql://USER@HOST:5432/DATABASE",
    "mysql": "mysql://USER@HOST:3306/DATABASE",
    "spark": "sc://HOST:15002",
}
# Other dialects that an engine reads. A Databricks cluster is reached through Spark Connect.
_ALSO_READS = {"spark": ("databricks",)}


@dataclass(frozen=True)
class Target:
    dialect: str = "duckdb"
    engine: str = "duckdb"  # or sqlite, postgres, mysql, spark
    address: str | None = field(default=None, repr=False)  # a server's URL, which may hold a password

    @property
    def is_translated(self) -> bool:
        return self.engine == "duckdb" != self.dialect


def target_of(dialect: str | None, engine: str | None) -> Target:
    """From the flags. Raises UsageError, which never repeats a URL."""
    written = None if dialect is None else dialect_named(dialect).name
    if engine is None:
        return Target(written or "duckdb", "sqlite" if written == "sqlite" else "duckdb")
    name, address = _engine_at(engine.strip())
    if name != "duckdb" and written not in (None, name, *_ALSO_READS.get(name, ())):
        raise usage_error(
            f"the engine {name} does not read the dialect {written}",
            f"drop --dialect if the SQL is {name}'s, or drop --engine to have it translated",
        )
    return Target(written or name, name, address)


def _engine_at(text: str) -> tuple[str, str | None]:
    if text.lower() in _LOCAL:
        return text.lower(), None
    choices = f"pass {listed([*_LOCAL, *URL_FORMS.values()], 'or')}"
    # The part after a plus names a driver, as in SQLAlchemy's URLs.
    url = re.fullmatch(r"([a-z]+)(?:\+\w+)?://(.*)", text, re.I | re.S)
    if url and (name := _SCHEMES.get(url[1].lower())):
        address = f"{url[1].lower()}://{url[2]}"
        _refuse_malformed(name, address)
        return name, address
    if url:
        raise usage_error(f"there is no engine for {url[1]}:// URLs", f"{choices}; other dialects are translated")
    if name := _SCHEMES.get(text.lower()):
        raise usage_error(f"the engine {text} needs a server's URL", f"pass {URL_FORMS[name]}")
    if re.fullmatch(r"[a-z]{1,12}", text, re.I):
        raise usage_error(f"there is no engine {text}", did_you_mean(text, _LOCAL) or choices)
    raise usage_error("the engine is neither a name nor a URL" if text else "the engine is empty", choices)


def _refuse_malformed(name: str, address: str) -> None:
    """With a bare @, / or ? in a password, a driver would take a part of it for the host and print it."""
    authority, rest = re.split(r"(?=[/?#]|\Z)", address.partition("://")[2], maxsplit=1)
    hosts = authority.rpartition("@")[2].split(",") if name == "postgres" else [authority.rpartition("@")[2]]
    try:
        for host in hosts:
            _ = urlsplit(f"//{host}").port
        stray = "@" in (rest if "@" not in authority and ":" in authority else rest.partition("?")[0])
        is_sound = address.isprintable() and authority.count("@") <= 1 and not (stray and name != "spark")
    except ValueError:
        is_sound = False
    if not is_sound or (name == "spark" and "@" in authority):
        hint = f"write {URL_FORMS[name]}; in a name or a password, write @ as %40, / as %2F, ? as %3F and # as %23"
        raise usage_error("the engine's URL is malformed", hint)
