"""A small study, commands run in this process, and a forger's tools."""

import contextlib
import io
import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from bizsem.app.cli import main
from bizsem.base.pool import Crash
from bizsem.evidence.bundle import digest
from bizsem.research.study.log import file_digest, json_bytes

SMALL = Path(__file__).parent / "small"


class Inline:
    """Spares each command the start of new processes. Other tests run the real executors."""

    def run(self, function, items):
        for at, item in enumerate(items):
            try:
                yield at, function(item)
            except (LookupError, TypeError, RuntimeError) as error:
                yield at, Crash(repr(error))


def cli(*arguments):
    out, errors, inline = io.StringIO(), io.StringIO(), lambda *_: contextlib.nullcontext(Inline())
    with (
        mock.patch("bizsem.app.cli.study.open_executor", inline),
        mock.patch("bizsem.app.cli.family.open_executor", inline),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
    ):
        code = main(list(map(str, arguments)))
    return SimpleNamespace(code=code, out=out.getvalue(), errors=errors.getvalue())


def succeeded(*arguments):
    done = cli(*arguments)
    assert done.code == 0, done.out + done.errors
    return done.out


def as_json(*arguments):
    return json.loads(succeeded(*arguments, "--format", "json"))


def workspace(folder, *replacements, producers=None):
    """A copy of the small study's inputs. `producers` replaces the producers and the judge, on one family."""
    protocol = shutil.copytree(SMALL, folder / "inputs") / "protocol.toml"
    text = protocol.read_text(encoding="utf-8")
    if producers is not None:
        text = text.partition("[[producer]]")[0].replace('"families"', '"families/tax.bz"') + producers
        text = text.replace("budget = 4", 'budget = 4\narms = ["obligation-guided", "generic"]')
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    protocol.write_text(text, encoding="utf-8")
    return protocol


def registered(folder, *replacements, producers=None):
    succeeded("study", "register", workspace(folder, *replacements, producers=producers), "--out", folder / "study")
    return folder / "study"


def stored(study, path):
    return json.loads((study / path).read_bytes())


@contextlib.contextmanager
def edited(study, path):
    yield (document := stored(study, path))
    (study / path).write_bytes(json_bytes(document))


def entries_of(study):
    return [json.loads(line) for line in (study / "log.jsonl").read_bytes().splitlines()]


def write_log(study, entries):
    (study / "log.jsonl").write_bytes("".join(json.dumps(entry) + "\n" for entry in entries).encode())


def reseal(study, entries=None):
    """Write the whole log again, so that every digest in it fits."""
    entries, previous = entries or entries_of(study), None
    for entry in entries:
        entry["files"] = {p: file_digest((study / p).read_bytes()) for p in entry["files"] if (study / p).exists()}
    for entry in entries:
        if step := {"freeze-queries": "query", "freeze-labels": "labels"}.get(entry["step"]):
            files = {path: sealed for each in entries if each["step"] == step for path, sealed in each["files"].items()}
            entry["details"]["digest"] = digest(files)
        del entry["digest"]
        entry["previous"] = previous
        entry["digest"] = previous = digest(entry)
    write_log(study, entries)


def findings(study, *flags):
    """Each kind of finding with its messages."""
    done, found = cli("study", "audit", study, "--format", "json", *flags), {}
    for each in json.loads(done.out or done.errors)["findings"]:
        found[each["finding"]] = found.get(each["finding"], "") + each["message"] + "\n"
    assert (done.code == 1) == bool(found)
    return found
