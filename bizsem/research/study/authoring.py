"""Write new families: one from stated changes, or many from a metric's choices."""

from __future__ import annotations

import contextlib
import json
import os
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, permutations, zip_longest
from pathlib import Path

from bizsem.base.diagnostics import Source, suggest, usage_error
from bizsem.base.files import os_reason, shipped, write_output
from bizsem.ir.policy import Metric, Policy, PolicyFile, Request, Settings, spell_revision
from bizsem.language.compile import Overrides, compile_files, load
from bizsem.language.compile.selection import select_metric, select_request
from bizsem.research.study.families import (
    COINCIDING,
    COMBINED,
    MOST_FAMILIES,
    SEPARATING,
    Family,
    family_of,
    save_snapshot,
    snapshot_path,
)
from bizsem.research.study.readings import valid_readings
from bizsem.research.study.snapshots import Search

_MOST_FAILURES_IN_A_ROW = 12


@dataclass(frozen=True)
class Base:
    """The policy, metric and request that new families build on."""

    path: Path
    policy: Policy
    metric: Metric
    request: Request

    @classmethod
    def of(cls, name: str, overrides: Overrides) -> Base:
        """`name` is a file, or a profile that ships with bizsem."""
        profile = {path.stem: path for path in shipped("policies").glob("*.bz")}.get(name)
        path = profile if profile and not Path(name).is_file() else Path(name)
        policy = load(path)
        metric = select_metric(policy, overrides.metric)
        if not metric.choices:
            raise usage_error(f"{metric.name} has no choices, so its revisions cannot differ")
        return cls(path, policy, metric, select_request(policy.request, overrides))

    def readings(self) -> list[Settings]:
        return valid_readings(self.policy, self.metric, self.request)

    def spelled(self, settings: Settings, unlike: Settings | None = None) -> dict[str, str]:
        choices = self.metric.choices
        return {
            n: choices[n].spell(settings[n]) for n in choices if n in settings and settings[n] != (unlike or {}).get(n)
        }

    def draft(self, path: Path, old: Mapping[str, str], changes: Mapping[str, str]) -> DraftedFamily:
        """Raises PolicyError, which points into the text, if a value is wrong."""
        taken = {revision.id for revision in self.policy.revisions if revision.metric == self.metric.name}
        first = next(id_ for id_ in count(1) if not taken & {id_, id_ + 1})
        header = f"revision {_name(self.metric.name)}"
        parts = [
            f"use {self._target(path)}",
            _block(f"{header} {first}", old),
            _block(f"{header} {first + 1} replaces {spell_revision(first)}", changes),
            _block("request", _spelled_request(self.request)),
        ]
        source, files = Source(str(path), "\n\n".join(parts) + "\n"), self.policy.files
        policy = compile_files([*files, PolicyFile(source, (len(files) - 1,))])
        return DraftedFamily(path, source.text, family_of(path.stem, policy))

    def _target(self, path: Path) -> str:
        if self.path.resolve().parent == shipped("policies").resolve() and not self.policy.revisions:
            return self.path.stem
        try:
            target = Path(os.path.relpath(self.path.resolve(), os.path.realpath(path.parent)))
        except ValueError:  # on another drive
            target = self.path.resolve()
        return json.dumps(target.as_posix(), ensure_ascii=False)


@dataclass(frozen=True)
class DraftedFamily:
    path: Path
    text: str
    family: Family

    def save(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise usage_error(f"cannot make the folder {self.path.parent}: {os_reason(error)}") from None
        write_output(self.path, self.text)
        save_snapshot(self.path, self.family)


def save_all(drafts: Sequence[DraftedFamily]) -> None:
    """All or none. No draft takes the place of a file, so taking them back loses nothing."""
    try:
        for draft in drafts:
            draft.save()
    except BaseException:
        for path in (path for draft in drafts for path in (draft.path, snapshot_path(draft.path))):
            with contextlib.suppress(OSError):
                path.unlink()
        raise


def _name(name: str) -> str:
    return name if re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) else f"`{name}`"


def _block(header: str, settings: Mapping[str, str]) -> str:
    lines = "".join(f"  {_name(name)} = {value}\n" for name, value in settings.items())
    return f"{header} {{\n{lines}}}" if lines else f"{header} {{}}"


def _spelled_request(request: Request) -> dict[str, str]:
    by = request.by and f"[{', '.join(map(_name, request.by))}]"
    given = {"period": request.period, "cutoff": request.cutoff, "by": by}
    return {name: str(value) for name, value in given.items() if value}


def scaffold(base: Base, path: Path, old: Sequence[str], new: Sequence[str], declared: str) -> DraftedFamily:
    """`old` and `new` hold CHOICE=VALUE. Without `new`, the nearest other reading stands in."""
    if path.suffix != ".bz":
        raise usage_error(f"a family's file must end in .bz, and {path} does not")
    for taken in filter(os.path.lexists, (path, snapshot_path(path))):
        raise usage_error(f"{taken} already exists")
    readings = base.readings()
    before = base.spelled(readings[0]) | _assignments(base.metric, old)
    if not (changes := _assignments(base.metric, new)):
        others = [{n: v for n, v in base.spelled(each).items() if before.get(n) != v} for each in readings]
        changes = min(filter(None, others), key=len, default={})
    draft = base.draft(path, before, changes)
    return replace(draft, family=replace(draft.family, declared=declared))


def _assignments(metric: Metric, given: Sequence[str]) -> dict[str, str]:
    """A shell eats quotes and brackets, so sets and texts need none."""
    spelled = {}
    for name, equals, value in ([part.strip() for part in each.partition("=")] for each in given):
        if not (equals and value) or "\n" in value:
            raise usage_error(f"{name}{equals}{value} is not CHOICE=VALUE")
        if (choice := metric.choices.get(name)) is None:
            raise usage_error(f"{metric.name} has no choice {name}", suggest(name, metric.choices, "choices"))
        items = [item.strip() for item in value.strip("[]").split(",")] if choice.is_set else [value]
        is_text = choice.type.kind == "text" or any(isinstance(each, str) for each in choice.type.values or ())
        items = [choice.spell(item.strip("\"'")) if is_text else item for item in items]
        spelled[name] = f"[{', '.join(items)}]" if choice.is_set else items[0]
    return spelled


def generate(
    base: Base, folder: Path, wanted: int, coinciding: int | None, seed: int, progress: Callable[[str, int, int], None]
) -> list[DraftedFamily]:
    """Each choice in turn, then a combined change. A pair that the solver cannot use is passed over."""
    coinciding = (wanted + 1) // 2 if coinciding is None else coinciding
    if not 1 <= wanted <= MOST_FAMILIES:
        raise usage_error(f"the count must be between 1 and {MOST_FAMILIES:,}")
    if not 0 <= coinciding <= wanted:
        raise usage_error(f"the number of coinciding families must be between 0 and the count, {wanted}")
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.glob("*.snapshot.json"))):
        raise usage_error(f"{folder} {'already holds families' if folder.is_dir() else 'is not a folder'}")
    dice, kinds = random.Random(seed), [COINCIDING] * coinciding + [SEPARATING] * (wanted - coinciding)
    dice.shuffle(kinds)
    drafts: list[DraftedFamily] = []
    failures = dict.fromkeys([*base.metric.choices, COMBINED], 0)
    for axis, old, new in _in_turn(base.metric, base.readings(), dice):
        if kinds and failures[axis] < _MOST_FAILURES_IN_A_ROW:
            progress("Generating families", len(drafts), wanted)
            number = str(len(drafts) + 1).zfill(max(2, len(str(wanted))))
            path = folder / f"{number}-{re.sub('[^A-Za-z0-9_]', '_', axis)[:40]}.bz"
            if os.path.lexists(path):
                raise usage_error(f"{path} already exists")
            draft = _completed(base.draft(path, base.spelled(old), base.spelled(new, old)), kinds, seed)
            failures[axis] = 0 if draft else failures[axis] + 1
            drafts += [draft] if draft else []
    if kinds:
        hint = "ask for fewer, or for another number of coinciding ones"
        raise usage_error(f"found only {len(drafts)} of {wanted} families of {base.metric.name}", hint)
    return drafts


def _in_turn(metric: Metric, readings: list[Settings], dice: random.Random) -> Iterator[tuple[str, Settings, Settings]]:
    """A change comes in its other direction only when its axis has no new pair left."""
    axes: dict[str, list[tuple[int, int]]] = {axis: [] for axis in (*metric.choices, COMBINED)}
    for old, new in permutations(range(len(readings)), 2):
        changed = [name for name in metric.choices if readings[old][name] != readings[new][name]]
        axes[changed[0] if len(changed) == 1 else COMBINED].append((old, new))
    for pairs in axes.values():
        dice.shuffle(pairs)
        places = {pair: at for at, pair in enumerate(pairs)}
        pairs[:] = sorted(pairs, key=lambda pair: places[pair[::-1]] < places[pair])
    for turn in islice(zip_longest(*axes.values()), MOST_FAMILIES * _MOST_FAILURES_IN_A_ROW):
        yield from ((axis, readings[pair[0]], readings[pair[1]]) for axis, pair in zip(axes, turn, strict=True) if pair)


def _completed(draft: DraftedFamily, kinds: list[str], seed: int) -> DraftedFamily | None:
    """With a snapshot of the first kind that is still wanted and can be found, which it takes from `kinds`."""
    for kind in dict.fromkeys(kinds):
        family = replace(draft.family, declared=kind)
        search = Search(family, seed)
        if search.inseparable():
            return None
        if snapshot := search.snapshot():
            kinds.remove(kind)
            return replace(draft, family=replace(family, snapshot=snapshot))
    return None
