import errno
import json
import signal
import sys

import pytest

from mdem_ref import cli
from tests.experiments.helpers import started, wait_until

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


class Panic(BaseException):
    """As a library written in Rust raises."""


@pytest.fixture
def audit_fails(monkeypatch, arff_folder):
    """Makes the audit of iris.arff raise an error."""
    import mdem_ref

    def arrange(error, usual=mdem_ref.audit):
        def audit(source, **keywords):
            if source == "iris.arff":
                raise error
            return usual(source, **keywords)

        monkeypatch.setattr(mdem_ref, "audit", audit)

    monkeypatch.chdir(arff_folder)
    return arrange


@pytest.mark.parametrize("kind", [KeyError, EOFError, Panic, SystemExit])
def test_an_unforeseen_error_fails_its_file_alone(mdem, audit_fails, tmp_path, kind):
    audit_fails(kind("on purpose"))
    call = ("audit", "--summary", summary := tmp_path / "job.json", "iris.arff")
    assert kind.__name__ in mdem(*call, "vote.arff", code=1).stderr
    said = json.loads(summary.read_text())
    assert (said["exit_code"], [file["status"] for file in said["files"]]) == (
        1,
        ["failed", "done"],
    )
    mdem(*call, code=2)
    said = json.loads(summary.read_text())
    assert (said["exit_code"], said["files_done"], said["files_failed"]) == (2, 0, 1)


@pytest.mark.parametrize(
    ("error", "code"), [(KeyboardInterrupt(), 130), (BrokenPipeError(errno.EPIPE, "closed"), 141)]
)
def test_a_file_that_is_cut_short_is_not_done(mdem, audit_fails, tmp_path, error, code):
    audit_fails(error)
    mdem("audit", "iris.arff", "vote.arff", "--summary", tmp_path / "job.json", code=code)
    said = json.loads((tmp_path / "job.json").read_text())
    assert (said["exit_code"], [file["status"] for file in said["files"]]) == (code, ["failed"])


# Says when Weka is about to train, which then takes hours.
SLOW_WEKA = """
import pathlib
from mdem_ref.cli import main
from mdem_ref.runtime.files import replacing
from weka_bridge.learners.learner import WekaLearner

def fit(self, train, usual=WekaLearner.fit):
    usual(WekaLearner.find("weka.classifiers.rules.ZeroR", []), train)
    with replacing("half-written"):
        return usual(self, train)

WekaLearner.fit = fit
main()
"""


@pytest.mark.weka
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("call", "number"), [("train -o m.model", signal.SIGTERM), ("audit", signal.SIGINT)]
)
def test_a_signal_ends_wekas_work_with_a_summary(arff_folder, tmp_path, call, number):
    (tmp_path / "slow_weka.py").write_text(SLOW_WEKA)
    more = (arff_folder / "vote.arff", "-l", "MLP -N 99999999", "--summary", "job.json")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # It may be ignored here.
    try:
        with started("slow_weka", *call.split(), *more, env={}, cwd=tmp_path) as job:
            wait_until(lambda: list(tmp_path.glob(".*.part")))
            start = job.cpu_times().user
            wait_until(lambda: job.cpu_times().user > start + 0.5)
            job.send_signal(number)
            assert job.wait(60) == 130
    finally:
        signal.signal(signal.SIGINT, usual)
    said = json.loads((tmp_path / "job.json").read_text())
    assert (said["exit_code"], said["error"], said["files_done"]) == (130, "interrupted.", 0)
    assert not [*tmp_path.glob(".*.part"), *tmp_path.glob("m.model")]
