import os
import subprocess
import sys
from pathlib import Path

import pytest

from mdem_ref import DataError
from mdem_ref.cli.output import check_outputs


def test_a_spreadsheets_file_becomes_arff_through_pipes(mdem):
    text = "Note;Größe;sick\na;1,5;1\nb;NA;0\n"
    done = mdem("convert", "-", "-", "--to", "arff", "--ignore", "Note", input=text)
    assert done.stdout.endswith(
        "@attribute Größe numeric\n@attribute sick {1,0}\n\n@data\n1.5,1\n?,0\n"
    )


def test_neither_an_input_nor_an_old_output_is_lost(mdem, tmp_path):
    source, output = tmp_path / "in.arff", tmp_path / "out.csv"
    source.write_text("@attribute a real\n@data\n" + "1\n" * 50_000 + "x\n")
    output.write_text("old")
    assert "replace an input" in mdem("convert", source, source, code=2).stderr
    assert "line 50003" in mdem("convert", source, output, code=2).stderr
    assert output.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_standard_output_may_not_add_to_an_input(tmp_path, monkeypatch):
    (source := tmp_path / "in.csv").write_text("a,b\n1,x\n")
    with source.open("a") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        with pytest.raises(DataError, match="standard output goes to this input"):
            check_outputs([str(source)], "-")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_message(mdem, arff_folder):
    done = mdem("convert", arff_folder / "drift.arff", "/dev/full", "--to", "csv", code=2)
    assert "/dev/full: No space left" in done.stderr


def test_a_closed_pipe_ends_in_silence(arff_folder):
    command = [sys.executable, "-m", "mdem_ref", "convert", arff_folder / "drift.arff", "-"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--to", "csv"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("format_name", ["csv", "arff"])
def test_a_terminal_is_shown_control_codes_and_does_not_get_them(tmp_path, format_name):
    (path := tmp_path / "a.arff").write_text(
        "% \x1b[2J\n@relation r\n@attribute c {'\x1b[31m','\x9b0m'}\n@data\n'\x1b[31m'\n'\x9b0m'\n",
        encoding="utf-8",
    )
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "mdem_ref", "convert", path, "-", "--to", format_name]
    subprocess.run(command, stdout=terminal, check=True)
    os.close(terminal)
    shown = os.read(screen, 9999).decode()
    os.close(screen)
    assert ("\x1b" in shown, "\x9b" in shown, "\\x9b0m" in shown) == (False, False, True)
