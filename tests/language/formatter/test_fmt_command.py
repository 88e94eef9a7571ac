import os

import pytest
from support import run, write

from bizsem.app.cli import main
from bizsem.base.diagnostics import UsageError
from bizsem.language.formatter.files import format_file

UNTIDY, TIDY = 'let  a="é"#für\nlet b=1', 'let a = "é"  #für\nlet b = 1\n'


def test_check_lists_and_writes_nothing_and_then_fmt_writes(tmp_path, capsys):
    for folder in ("deep", ".git", "env"):
        (tmp_path / folder).mkdir()
    untidy = write(tmp_path / "deep", "a.bz", UNTIDY)
    others = [write(tmp_path, name, UNTIDY) for name in (".git/b.bz", "env/c.bz", "env/pyvenv.cfg", "notes.txt")]
    write(tmp_path, "tidy.bz", TIDY)
    assert main(["fmt", str(tmp_path), str(untidy), "--check"]) == 1
    assert (capsys.readouterr().out, untidy.read_text("utf-8")) == (f"would format {untidy}\n", UNTIDY)
    assert main(["fmt", str(tmp_path)]) == 0
    assert (capsys.readouterr().out, untidy.read_text("utf-8")) == (f"formatted {untidy}\n", TIDY)
    assert {other.read_text("utf-8") for other in others} == {UNTIDY}
    assert main(["fmt", "--check", str(tmp_path)]) == 0


def test_a_file_with_a_syntax_error_is_left_alone_and_the_rest_are_done(tmp_path, capsys):
    broken, untidy = write(tmp_path, "a.bz", "let  a=1\ntable t {"), write(tmp_path, "b.bz", UNTIDY)
    assert main(["fmt", str(tmp_path)]) == 2
    assert "a.bz:2:9: error: this { is never closed" in capsys.readouterr().err
    assert (broken.read_text("utf-8"), untidy.read_text("utf-8")) == ("let  a=1\ntable t {", TIDY)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encoding_and_line_ends_stay(tmp_path, encoding, newline):
    path = tmp_path / "a.bz"
    path.write_text(UNTIDY, encoding, newline=newline)
    named = {"utf-16-be": ["--encoding", "utf-16be"], "cp1252": ["--encoding", "cp1252"]}.get(encoding, [])
    assert main(["fmt", str(path), *named]) == 0
    assert path.read_bytes() == TIDY.replace("\n", newline).encode(encoding)
    assert main(["fmt", "--check", str(path), *named]) == 0


def test_bytes_that_would_be_lost_stop_the_rewrite(tmp_path, capsys):
    path = tmp_path / "a.bz"
    path.write_bytes(b"let  a=1 # \x81")
    assert main(["fmt", str(path)]) == 2
    assert "line 1 is not valid UTF-8" in capsys.readouterr().err
    assert path.read_bytes() == b"let  a=1 # \x81"


def test_a_file_never_grows_past_what_can_be_read(tmp_path):
    path = write(tmp_path, "a.bz", "let a=1+2")
    with pytest.raises(UsageError, match="would exceed the limit of 10 bytes"):
        format_file(path, 10, write=True)
    assert path.read_text("utf-8") == "let a=1+2"


def test_a_link_and_its_mode_stay(tmp_path):
    target, link = write(tmp_path, "a.txt", UNTIDY), tmp_path / "a.bz"
    target.chmod(0o640)
    link.symlink_to(target)
    assert main(["fmt", str(link)]) == 0
    assert (link.is_symlink(), target.stat().st_mode & 0o777, target.read_text("utf-8")) == (True, 0o640, TIDY)


def test_standard_input_comes_out_as_utf8_in_any_locale():
    done = run("fmt", "-", stdin=UNTIDY.encode(), env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout) == (0, TIDY)
    done = run("fmt", "-", "--check", stdin=UNTIDY.encode())
    assert (done.returncode, done.stdout) == (1, "would format <stdin>\n")


@pytest.mark.parametrize(
    ("names", "message"),
    [(["gone.bz"], "there is no such file"), (["."], "there are no .bz files in ."), (["-", "a.bz"], "- alone")],
)
def test_wrong_arguments(tmp_path, monkeypatch, capsys, names, message):
    monkeypatch.chdir(tmp_path)
    assert main(["fmt", *names]) == 2
    assert message in capsys.readouterr().err
