"""`bizsem family`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bizsem.app.cli import flags
from bizsem.app.cli.subcommands import Subcommands, add_executor
from bizsem.base.executors import open_executor
from bizsem.base.terminal import Line, aligned, progress_bar, show
from bizsem.language.compile import Overrides
from bizsem.research.reports.families import changes_in_words, families_report
from bizsem.research.study.authoring import Base, generate, save_all, scaffold
from bizsem.research.study.families import COINCIDING, KINDS, family_paths, snapshot_path
from bizsem.research.study.inspection import inspect_families


def _add_base(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", required=True, help="a file with the metric, or a shipped profile such as commerce")
    flags.add_request(parser, revision=False)


def _base(options: Namespace) -> Base:
    return Base.of(options.policy, Overrides(**flags.request(options)))


def _configure_new(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.bz", help="the family to write")
    for flag, meaning in (("--old", "a setting of the old revision"), ("--new", "a change that the new one makes")):
        parser.add_argument(
            flag, action="append", default=[], metavar="CHOICE=VALUE", help=f"{meaning}; repeat it for more"
        )
    parser.add_argument(
        "--snapshot", choices=KINDS, default=COINCIDING, help="what the revisions do on it (coinciding)"
    )
    _add_base(parser)


def _new(options: Namespace) -> int:
    draft = scaffold(_base(options), Path(options.file), options.old, options.new, options.snapshot)
    save_all([draft])
    written = f"Wrote {draft.path} and {snapshot_path(draft.path)}."
    show(map(Line, [written, changes_in_words(draft.family), "", f"Next: bizsem family check {draft.path}"]))
    return 0


def _configure_generate(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="a folder that holds no families yet")
    parser.add_argument("--count", type=int, default=32, metavar="N", help="how many families (32)")
    parser.add_argument("--coinciding", type=int, metavar="N", help="how many have a coinciding snapshot (half)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same families (0)")
    _add_base(parser)


def _generate(options: Namespace) -> int:
    with progress_bar("Generating families") as progress:
        drafts = generate(_base(options), Path(options.out), options.count, options.coinciding, options.seed, progress)
    save_all(drafts)
    show(map(Line, aligned([[str(d.path), str(d.family.declared), changes_in_words(d.family)] for d in drafts])))
    return 0


def _configure_check(parser: ArgumentParser) -> None:
    parser.epilog = "exits 0 if every family is valid, and 1 if not"
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a family, or a folder of them")
    parser.add_argument("--snapshot", choices=KINDS, help="declare this, and replace a snapshot that does not fit it")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for the snapshots that it writes (0)")
    add_executor(parser)
    flags.add_output(parser, verbose=False)


def _check(options: Namespace) -> int:
    paths = family_paths(map(Path, options.paths))
    with progress_bar("Reading families") as progress, open_executor(options.jobs, options.scheduler) as executor:
        inspections = inspect_families(executor, paths, options.snapshot, options.seed, progress)
    if options.format == "json":
        flags.print_json({"format": 1, "families": [each.to_json() for each in inspections]})
    else:
        show(families_report(inspections))
    return int(any(each.problem for each in inspections))


_SUBCOMMANDS = Subcommands(
    new=("write one family", _configure_new, _new),
    generate=("write many families from a metric's choices, with their snapshots", _configure_generate, _generate),
    check=("tell the revisions apart, and check or synthesize the snapshot", _configure_check, _check),
)
configure, run = _SUBCOMMANDS.configure, _SUBCOMMANDS.run
