"""`bizsem fmt`."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bizsem.app.cli.flags import print_source
from bizsem.base.diagnostics import BizsemError, Source, one_line, usage_error
from bizsem.base.files import STANDARD_INPUT_FILE, UnreadableFile, decode, normalize, read_limited
from bizsem.language.compile.loader import MOST_BYTES
from bizsem.language.formatter import format_source
from bizsem.language.formatter.files import format_file, policies_in

_STANDARD_INPUT = "-"
_EXIT_CODES = """exit codes:
  0  every file is now formatted
  1  with --check, a file is not formatted
  2  a file cannot be read, parsed or written; the others are still done"""


def configure(parser: ArgumentParser) -> None:
    parser.epilog = _EXIT_CODES
    parser.add_argument(
        "paths", nargs="+", metavar="FILE", help="policy files, folders of them, or - for standard input"
    )
    parser.add_argument("--check", action="store_true", help="write nothing; list the files that would change")


def run(options: Namespace) -> int:
    if options.paths == [_STANDARD_INPUT]:
        return _format_standard_input(options.check)
    if _STANDARD_INPUT in options.paths or "" in options.paths:
        raise usage_error("give the names of files and folders, or - alone")
    paths = {os.path.realpath(path): path for name in options.paths for path in policies_in(Path(name))}
    code = 0
    for path in paths.values():
        try:
            if format_file(path, MOST_BYTES, write=not options.check):
                print(one_line(f"{'would format' if options.check else 'formatted'} {path}"))
                code = max(code, int(options.check))
        except BizsemError as error:
            print(error, file=sys.stderr)
            code = 2
    return code


def read_standard_input(most_bytes: int) -> Source:
    try:
        if sys.stdin is None:
            raise UnreadableFile("it is closed")
        data = read_limited(sys.stdin.buffer, most_bytes)
        return Source("<stdin>", normalize(decode(data, STANDARD_INPUT_FILE)))
    except UnreadableFile as error:
        raise usage_error(f"cannot read standard input: {error}") from None


def _format_standard_input(check: bool) -> int:
    source = read_standard_input(MOST_BYTES)
    text = format_source(source)
    if not check:
        print_source(text)
    elif text != source.text:
        print(f"would format {source.name}")
        return 1
    return 0
