"""Commands that have commands of their own."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from bizsem.app.cli.arguments import add_encoding
from bizsem.app.cli.flags import add_scheduler


class Subcommands:
    """Each has a summary, a function that adds its flags, and one that runs it."""

    def __init__(self, **named: tuple[str, Callable[[ArgumentParser], None], Callable[[Namespace], int]]) -> None:
        self._named = named

    def configure(self, parser: ArgumentParser) -> None:
        commands = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
        for name, (summary, configure, _) in self._named.items():
            description = f"{summary[0].upper()}{summary[1:]}."
            command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
            configure(command)
            add_encoding(command)
        # argparse cannot intermix flags and positional arguments above a subcommand.
        parser.parse_intermixed_args = parser.parse_args  # type: ignore[method-assign]

    def run(self, options: Namespace) -> int:
        return self._named[options.subcommand][2](options)


def add_executor(parser: ArgumentParser) -> None:
    where = parser.add_argument_group("where the work runs").add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="local processes (one for each core)")
    add_scheduler(where)
