"""The few fields of manifest.json and catalog.json that a check needs. Others may be absent or of any shape."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bizsem.base.diagnostics import Source, suggest, usage_error
from bizsem.base.files import UnreadableFile, normalize_sql, read_json, read_own_text
from bizsem.base.values import listed

MOST_ARTIFACT_BYTES = 500_000_000
_WITHHELD = "--placeholder--"  # what Fusion writes for a template
_RELATIONS = ("source", "snapshot", "seed", "model")  # of two nodes for one relation, the later kind builds it


@dataclass(frozen=True)
class DbtNode:
    id: str
    kind: str
    name: str
    owner: str  # the package or, of a source table, its source
    version: str
    path: tuple[str, ...]  # the relation's name in the warehouse
    materialized: str
    parents: tuple[str, ...]
    file: str
    compiled: Source | None = field(repr=False)
    columns: Mapping[str, str] = field(repr=False)  # names and types, from the catalog
    entry: Mapping[str, Any] = field(repr=False)

    @property
    def label(self) -> str:
        if self.kind == "source":
            return f"{self.owner}.{self.name}"
        return f"{self.name}.v{self.version}" if self.version else self.name

    @property
    def is_ephemeral(self) -> bool:
        return self.materialized == "ephemeral"

    @property
    def template(self) -> str:
        """The text of its file, as dbt read it. Empty if the manifest does not have it."""
        return "" if self.withholds_template else _text(self.entry.get("raw_code") or self.entry.get("raw_sql"))

    @property
    def withholds_template(self) -> bool:
        return self.entry.get("raw_code") == _WITHHELD

    def __str__(self) -> str:
        return f"the {self.kind} {self.label}"

    def setting(self, name: str) -> Any:
        return mapping(self.entry.get("config")).get(name) or self.entry.get(name)


@dataclass(frozen=True)
class Macro:
    name: str
    owner: str  # its package
    file: str
    template: str = field(repr=False)
    calls: tuple[str, ...] = ()  # other macros' ids

    def __str__(self) -> str:
        return f"the macro {self.name}"


@dataclass(frozen=True)
class DbtProject:
    target: Path
    adapter: str
    nodes: Mapping[str, DbtNode]
    relations: Mapping[tuple[str, ...], DbtNode]  # by their names in lower case
    macros: Mapping[str, Macro]
    name: str  # of the root package, which older manifests do not state
    edited: Mapping[str, Source] = field(default_factory=dict)  # by a model's id: its file, read ahead or edited
    tests: Mapping[str, DbtNode] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def root(self) -> Path:
        """The project's folder, if it is here at all. The target is usually directly inside it."""
        above = self.target.resolve().parents
        return next((each for each in above[:2] if (each / "dbt_project.yml").is_file()), self.target.resolve().parent)

    def folder_of(self, package: str) -> Path | None:
        """None for a package that is not installed in the project's folder, as dbt's own are not."""
        installed = self.root / "dbt_packages" / package
        if package and installed.is_dir():
            return installed
        return self.root if package == self._root_package else None

    @cached_property
    def _root_package(self) -> str:
        """As the folder's own settings name it, since the folder may hold another project than the manifest's."""
        try:
            settings = read_own_text(self.root / "dbt_project.yml", MOST_ARTIFACT_BYTES)
        except UnreadableFile:
            settings = ""
        if named := re.search(r"""^name\s*:\s*['"]?(\w+)""", settings, re.M):
            return named[1]
        return self.name or next((node.owner for node in self.nodes.values() if node.kind == "model"), "")

    def with_nodes(self, changed: Mapping[str, DbtNode]) -> DbtProject:
        relations = {path: changed.get(node.id, node) for path, node in self.relations.items()}
        return replace(self, nodes={**self.nodes, **changed}, relations=relations)

    def is_built_in(self, macro: Macro) -> bool:
        return macro.owner in ("dbt", f"dbt_{self.adapter}")

    def macros_of(self, node: DbtNode) -> list[Macro]:
        """All that it calls, directly or not."""
        found: dict[str, Macro] = {}
        pending = list(_macros_called(node.entry))
        while pending:
            if (id_ := pending.pop()) in self.macros and id_ not in found:
                found[id_] = self.macros[id_]
                pending += found[id_].calls
        return [macro for macro in found.values() if not self.is_built_in(macro)]

    def model(self, selector: str) -> DbtNode:
        """By name, `package.name`, `name.v2`, unique id or file. A bare name means the latest version."""
        models = [node for node in self.nodes.values() if node.kind == "model"]
        found = [node for node in models if selector.replace("\\", "/") in _spellings(node)]
        if len(found) > 1:
            found = [node for node in found if node.version == _text(node.entry.get("latest_version"))] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise usage_error(f"several models are called {selector}", f"select {listed((n.id for n in found), 'or')}")
        other = next((node for node in self.nodes.values() if selector in _spellings(node)), None)
        if other:
            raise usage_error(f"{selector} is a {other.kind}, not a model", "select a model that reads it")
        hint = suggest(selector, sorted(node.label for node in models), "models")
        raise usage_error(f"{self.target / 'manifest.json'} has no model {selector}", hint)


def _spellings(node: DbtNode) -> set[str]:
    return {node.id, node.name, node.label, f"{node.owner}.{node.name}", f"{node.owner}.{node.label}", node.file}


def mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def folded(path: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.lower() for part in path)


def load_project(given: Path) -> DbtProject:
    """`given` is the target folder, the project's folder or the manifest itself."""
    places = (given, given / "manifest.json", given / "target" / "manifest.json")
    try:
        path = next((place for place in places if place.is_file()), None)
    except OSError:
        path = given
    if path is None:
        raise usage_error(f"there is no manifest.json in {given}", "run `dbt compile`, and name its target folder")
    manifest = _read(path, "dbt compile")
    if "catalog" in _text(mapping(manifest.get("metadata")).get("dbt_schema_version")).split("/"):
        raise usage_error(f"{path} is dbt's catalog, not its manifest", "name the target folder")
    _add_compiled_files(manifest, path.parent)
    beside = path.with_name("catalog.json")
    catalog = _entries(_read(beside, "dbt docs generate")) if beside.exists() else {}
    nodes = {
        id_: _node(id_, entry, mapping(catalog.get(id_)), path.parent)
        for id_, entry in _entries(manifest).items()
        if isinstance(entry, dict) and id_.partition(".")[0] in _RELATIONS
    }
    # The catalog may list a relation under only one of the nodes that name it, such as a source that a seed loads.
    listed_columns = {folded(node.path): node.columns for node in nodes.values() if node.columns}
    for id_, node in nodes.items():
        if not node.columns and not node.is_ephemeral and folded(node.path) in listed_columns:
            nodes[id_] = replace(node, columns=listed_columns[folded(node.path)])
    ranked = sorted(nodes.values(), key=lambda node: _RELATIONS.index(node.kind))
    relations = {folded(node.path): node for node in ranked if not node.is_ephemeral}
    macros = {id_: _macro(mapping(entry)) for id_, entry in mapping(manifest.get("macros")).items()}
    metadata = mapping(manifest.get("metadata"))
    adapter, name = _text(metadata.get("adapter_type")), _text(metadata.get("project_name"))
    tests = {
        id_: _node(id_, entry, {}, path.parent)
        for id_, entry in manifest["nodes"].items()
        if isinstance(entry, dict) and id_.startswith("test.")
    }
    return DbtProject(path.parent, adapter, nodes, relations, macros, name, tests=tests, metadata=metadata)


def _add_compiled_files(manifest: Mapping[str, Any], target: Path) -> None:
    """Fusion may leave SQL out of the manifest. A file counts only if the run that wrote the manifest compiled it."""
    metadata, results = mapping(manifest.get("metadata")), target / "run_results.json"
    if not _text(metadata.get("dbt_version")).startswith("2.") or not results.is_file():
        return
    run = mapping(read_json(results, MOST_ARTIFACT_BYTES, "`dbt compile` writes it again"))
    if mapping(run.get("metadata")).get("invocation_id") != metadata.get("invocation_id"):
        return
    for result in run.get("results") or ():
        entry = manifest["nodes"].get(mapping(result).get("unique_id"))
        if isinstance(entry, dict) and not entry.get("compiled_code") and entry.get("resource_type") == "model":
            folder, file = target / "compiled", _text(entry.get("original_file_path")).replace("\\", "/")
            for place in (folder / _text(entry.get("package_name")) / file, folder / file):
                if place.is_file() and place.resolve().is_relative_to(folder.resolve()):
                    with contextlib.suppress(UnreadableFile):
                        entry["compiled_code"] = read_own_text(place, MOST_ARTIFACT_BYTES)


def _macro(entry: Mapping[str, Any]) -> Macro:
    return Macro(
        name=_text(entry.get("name")),
        owner=_text(entry.get("package_name")),
        file=_text(entry.get("original_file_path")).replace("\\", "/"),
        template=_text(entry.get("macro_sql")),
        calls=tuple(_macros_called(entry)),
    )


def _macros_called(entry: Mapping[str, Any]) -> Iterator[str]:
    ids = mapping(entry.get("depends_on")).get("macros")
    return map(_text, ids if isinstance(ids, list) else ())


def _read(path: Path, command: str) -> Mapping[str, Any]:
    remedy = f"`{command}` writes it again"
    document = read_json(path, MOST_ARTIFACT_BYTES, remedy)
    if not isinstance(mapping(document).get("nodes"), dict):
        raise usage_error(f'{path} is not a file of dbt\'s: it has no "nodes"', remedy)
    return mapping(document)


def _entries(document: Mapping[str, Any]) -> dict[str, Any]:
    return {**mapping(document.get("sources")), **document["nodes"]}


def _node(id_: str, entry: Mapping[str, Any], cataloged: Mapping[str, Any], target: Path) -> DbtNode:
    def text(*keys: str) -> str:
        return next(filter(None, (_text(entry.get(key)) for key in keys)), "")

    name, file = text("name") or id_.rpartition(".")[2], text("original_file_path").replace("\\", "/")
    parents = mapping(entry.get("depends_on")).get("nodes")
    sql = normalize_sql(text("compiled_code", "compiled_sql").encode(errors="replace").decode())
    shown = str(target / "compiled" / text("package_name") / file) if file else name
    return DbtNode(
        id=id_,
        kind=id_.partition(".")[0],
        name=name,
        owner=text("source_name", "package_name"),
        version=text("version"),
        path=tuple(filter(None, (text("database"), text("schema"), text("identifier", "alias") or name))),
        materialized=_text(mapping(entry.get("config")).get("materialized")),
        parents=tuple(dict.fromkeys(map(_text, parents))) if isinstance(parents, list) else (),
        file=file,
        compiled=Source(shown, sql) if sql.strip() else None,
        columns=cataloged_types(cataloged),
        entry=entry,
    )


def _position(column: Mapping[str, Any]) -> float:
    index = _text(column.get("index"))
    return float(index) if re.fullmatch(r"[0-9]{1,9}(\.0*)?", index) else 0


def cataloged_types(entry: Mapping[str, Any]) -> dict[str, str]:
    """Of one relation in the catalog, in the order of its columns."""
    columns = mapping(entry.get("columns"))
    in_place = sorted(columns, key=lambda column: _position(mapping(columns[column])))
    return {column: _text(mapping(columns[column]).get("type")) for column in in_place}
