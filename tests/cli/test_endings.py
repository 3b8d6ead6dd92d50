import errno
import sys

import pytest

from mdem_ref import cli

DATED = "@relation r\n@attribute day date yyyy\n@attribute x real\n@attribute c {a,b}\n@data\n"


def test_a_command_says_the_same_in_this_process_as_in_its_own(mdem, mdem_process):
    call = ("compare", "-", "-l", "mdem1", "--folds", 2, "--against", "nobody")
    rows = DATED + "2001,1,a\n2002,2,b\n2001,1,b\n" * 6
    apart = mdem_process(*call, input=rows, code=2)
    assert [line.split(":")[0] for line in apart.stderr.splitlines()] == ["Note", "Error"]
    for _ in range(2):
        assert mdem(*call, input=rows, code=2).stderr == apart.stderr


def test_a_report_quotes_its_own_command(mdem, arff_folder):
    page = mdem("compare", "iris.arff", "-l", "mdem1", "--format", "html", cwd=arff_folder).stdout
    assert "mdem compare iris.arff -l mdem1" in page


@pytest.mark.parametrize(
    ("platform", "filename", "code"),
    [("win32", None, 141), ("win32", "a?b.csv", 2), ("linux", None, 2)],
)
def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch, platform, filename, code):
    def app(prog_name):
        raise OSError(errno.EINVAL, "Invalid argument", filename)

    with monkeypatch.context() as patch:
        patch.setattr(cli, "build_app", lambda: app)
        patch.setattr(sys, "platform", platform)
        assert cli.run_command([]) == code
