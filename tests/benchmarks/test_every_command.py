"""The benchmark of every command leaves none out."""

import importlib
import shlex

from command_cases import CASES

from bizsem.app.cli.arguments import COMMANDS, parse_arguments


def names_of(command):
    subcommands = getattr(importlib.import_module(f"bizsem.app.cli.{command}"), "_SUBCOMMANDS", None)
    return [f"{command} {name}" for name in subcommands._named] if subcommands else [command]


def test_every_command_has_a_case():
    assert {case.name for case in CASES} == {name for command in COMMANDS for name in names_of(command)}


def test_every_case_has_flags_that_exist():
    for case in CASES:
        parse_arguments(shlex.split(case.command.format(n=case.small)))
