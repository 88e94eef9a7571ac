"""A study's protocol, read from TOML with every fault located. Nothing here touches a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bizsem.base.diagnostics import UsageError, suggest
from bizsem.engines import Limits, Target, target_of
from bizsem.research.study import keys
from bizsem.warehouse.project.document import Document, KeyPath
from bizsem.warehouse.project.tables import Keys, TableReader, flag, text, zone

FORMAT = 1
LEDGER_ARMS = ("snapshot", "generic", "obligation-guided", "equal-weight", "current-obligation")
_, GENERIC, GUIDED, EQUAL, CURRENT = LEDGER_ARMS
FULL_CHECK, JUDGE = "full-check", "judge"
STRATA, PREFIXES, LEAVE_ONE_OUT = ANALYSES = ("strata", "prefixes", "leave-one-out")
FOLDER, COMMAND, ENDPOINT = "folder", "command", "endpoint"


@dataclass(frozen=True)
class Producer:
    """Of queries or, as the judge, of opinions. It has exactly one of a folder, a command and an endpoint."""

    name: str
    folder: str | None = None
    command: tuple[str, ...] | None = None
    files: tuple[str, ...] = ()
    endpoint: str | None = None
    model: str = ""
    key_env: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    retries: int = 3
    timeout: float = 300
    parallel: int = 1
    about: str | None = None

    @property
    def kind(self) -> str:
        return FOLDER if self.folder else COMMAND if self.command else ENDPOINT


@dataclass(frozen=True)
class Protocol:
    """The defaults are part of format 1: a registered protocol means them for good."""

    families: tuple[str, ...]
    producers: tuple[Producer, ...]
    primary: tuple[str, ...]
    seed: int
    title: str = "Study"
    arms: tuple[str, ...] = (*LEDGER_ARMS, FULL_CHECK)
    budget: int = 8
    weight: float = 10
    dialect: str = "duckdb"
    session_zone: str = "UTC"
    timeout: float = 10
    memory: int = 2048
    candidates: int | None = None
    random: int = 300
    resamples: int = 10_000
    secondary: tuple[str, ...] = ()
    notes: str | None = None
    declaration: bool = True
    judge: Producer | None = None

    @property
    def target(self) -> Target:
        return target_of(self.dialect, None)

    @property
    def limits(self) -> Limits:
        return Limits(self.timeout, self.memory)


_TOP: Keys = {
    "title": text,
    "seed": keys.whole(0, 2**31 - 1),
    "families": keys.some_texts,
    "arms": keys.some_of((*LEDGER_ARMS, FULL_CHECK, JUDGE)),
    "budget": keys.whole(1, 1000),
    "weight": keys.number(1, 10**6),
    "dialect": keys.dialect,
    "session_zone": zone,
    "timeout": keys.number(0.1, 3600),
    "memory": keys.whole(64, 2**20),
}
_TABLES: dict[str, Keys] = {
    "pools": {"candidates": keys.whole(1, 100_000), "random": keys.whole(0, 10_000)},
    "analysis": {
        "primary": keys.some_of((*LEDGER_ARMS, FULL_CHECK, JUDGE)),
        "resamples": keys.whole(100, 100_000),
        "secondary": keys.some_of(ANALYSES, may_be_empty=True),
    },
    "prompt": {"notes": text, "declaration": flag},
}
_ASKED: Keys = {"timeout": keys.number(0.1, 86_400), "parallel": keys.whole(1, 64)}
_KINDS: dict[str, Keys] = {
    FOLDER: {FOLDER: text},
    COMMAND: {COMMAND: keys.words, "files": keys.some_texts, **_ASKED},
    ENDPOINT: {
        ENDPOINT: keys.address,
        "model": text,
        "key_env": keys.variable,
        "temperature": keys.number(0, 2),
        "max_tokens": keys.whole(1, 10**6),
        "max_completion_tokens": keys.whole(1, 10**6),
        "retries": keys.whole(0, 20),
        **_ASKED,
    },
}
_SECRETS = ("key", "api_key", "apikey", "token", "password")


def read_protocol(document: Document) -> Protocol:
    """Raises UsageError."""
    reader = _Reader(document)
    protocol = reader.protocol()
    if protocol is None or reader.faults:
        raise UsageError(*sorted(reader.faults, key=lambda fault: fault.span.start if fault.span else 0))
    return protocol


class _Reader(TableReader):
    def protocol(self) -> Protocol | None:
        content = self.document.content
        if "format" in content and (type(content["format"]) is not int or content["format"] != FORMAT):
            self.at_value(("format",), f"this bizsem reads protocols of format {FORMAT}")
            return None
        values = self.read(content, (), _TOP, ("format", "producer", JUDGE, *_TABLES))
        for name, readers in _TABLES.items():
            values |= self.read(self._table(name), (name,), readers)
        values |= {"producers": self._producers(), JUDGE: self._judge()}
        self._require(content, (), {"format": FORMAT, "seed": 1, "families": '"families"'})
        if isinstance(analysis := content.get("analysis", {}), dict) and "primary" not in analysis:
            hint = f'under [analysis], write primary = ["{GUIDED}", "{GENERIC}"]'
            self.at_key(("analysis",) * ("analysis" in content), "the primary comparison is not stated", hint)
        if self.faults:
            return None
        values.setdefault("arms", (*Protocol.arms, *[JUDGE] * (JUDGE in content)))
        self._cross_check(protocol := Protocol(**values))
        return protocol

    def _require(self, table: Mapping[str, Any], path: KeyPath, examples: Mapping[str, object]) -> None:
        for name in (name for name in examples if name not in table):
            self.at_key(path, f"{name} is not stated", f"add {name} = {examples[name]}{'' if path else ' at the top'}")

    def _table(self, name: str) -> dict[str, Any]:
        if isinstance(table := self.document.content.get(name, {}), dict):
            return table
        self.at_key((name,), f"{name} must be one table", f"start it with [{name}]")
        return {}

    def unknown_key(self, path: KeyPath, name: str, known: list[str]) -> None:
        if name.lower() in _SECRETS:
            hint = 'write key_env = "NAME_OF_A_VARIABLE"'
            self.without_line((*path, name), "a protocol is published, so it takes no key", hint)
        else:
            self.at_key((*path, name), f"there is no key {name} here", _where(name, known))

    def _producers(self) -> tuple[Producer, ...]:
        tables, seen = self.document.content.get("producer"), set()
        if not (isinstance(tables, list) and tables and all(isinstance(each, dict) for each in tables)):
            path = ("producer",) * ("producer" in self.document.content)
            self.at_key(path, "a study needs producers", "start each with [[producer]], and give it a name")
            return ()
        producers = []
        for at, table in enumerate(tables):
            self._require(table, ("producer", at), {"name": '"mine"'})
            producers.append(self._producer(table, ("producer", at), list(_KINDS), {"name": keys.name}))
            if (name := str(table.get("name", at)).lower()) in seen:
                self.at_value(("producer", at, "name"), f"two producers are called {name}")
            seen.add(name)
        return tuple(filter(None, producers))

    def _judge(self) -> Producer | None:
        if JUDGE not in self.document.content:
            return None
        return self._producer(self._table(JUDGE), (JUDGE,), [COMMAND, ENDPOINT], {})

    def _producer(self, table: Mapping[str, Any], path: KeyPath, kinds: list[str], readers: Keys) -> Producer | None:
        given = [kind for kind in kinds if kind in table]
        if len(given) != 1:
            self.at_key((*path, *given[1:2]), f"a {path[0]} needs exactly one of {', '.join(kinds)}")
            return None
        self._require(table, path, {"model": '"its-name"'} if given == [ENDPOINT] else {})
        if "max_tokens" in table and "max_completion_tokens" in table:
            self.at_key((*path, "max_completion_tokens"), "the limit on tokens is stated twice", "keep one of the two")
        values = self.read(table, path, {**readers, "about": text, **_KINDS[given[0]]})
        return Producer(values.pop("name", JUDGE), **values)

    def _cross_check(self, protocol: Protocol) -> None:
        primary = ("analysis", "primary")
        if len(protocol.primary) != 2:
            self.at_value(primary, "primary must name two arms", "the study tests the first against the second")
        for arm in (arm for arm in protocol.primary if arm not in protocol.arms):
            self.at_value(primary, f"{arm} is not among this study's arms", item=arm)
        if JUDGE in protocol.arms and protocol.judge is None:
            self.at_value(("arms",), "the judge arm needs a [judge] table", item=JUDGE)
        if protocol.judge and JUDGE not in protocol.arms:
            self.at_key((JUDGE,), "there is a judge, but arms leaves it out", f'add "{JUDGE}" to arms')
        if protocol.candidates is not None and protocol.candidates < protocol.budget - 1:
            message = f"a budget of {protocol.budget} needs at least {protocol.budget - 1} candidates"
            self.at_value(("pools", "candidates"), message)


def _where(name: str, known: list[str]) -> str | None:
    homes = {key: f"under [{table}]" for table, readers in _TABLES.items() for key in readers}
    homes |= {key: f"to a producer with {kind} = …" for kind, readers in _KINDS.items() for key in readers}
    homes |= dict.fromkeys(("format", *_TOP), "at the top, above the first table")
    return f"it belongs {homes[name]}" if name in homes else suggest(name, known, "keys")
