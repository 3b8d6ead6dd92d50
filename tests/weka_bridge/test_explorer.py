"""Drives the real Explorer, on a virtual screen, as a user would."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from mdem_ref import IPPM, DataError, audit, read_dataset
from mdem_ref.io.options import ReadOptions
from weka_bridge.installation import data_to_open

pytestmark = pytest.mark.weka
needs_x11 = pytest.mark.skipif(sys.platform in ("win32", "darwin"), reason="concerns X11")
READ_CLIPBOARD = "import tkinter; print(tkinter.Tk().clipboard_get())"


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    pytest.importorskip("tkinter", reason="needs tkinter to read the clipboard")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


class User:
    """Clicks and types. Each step is tried again until Weka's log shows that it worked."""

    def __init__(self, env, log):
        self.env, self.log, self.pause = env, log, 0.3

    def do(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.env, check=True, timeout=120)
        time.sleep(self.pause)

    def click(self, x, y):
        self.do("mousemove", x, y, "click", 1)

    def choose(self, button, *path):
        self.click(*button)
        self.do("key", "Home")
        for name in path:
            self.do("type", name)
            self.do("key", "Right")
            time.sleep(1)  # Until then, the tree takes further letters as part of the same name.
        self.do("key", "alt+c")

    def until_logged(self, pattern, steps=lambda: None):
        for attempt in range(1, 9):
            steps()
            for _ in range(20 * attempt):
                if self.log.exists() and (found := re.search(pattern, self.log.read_text())):
                    return found
                time.sleep(0.1)
            self.pause *= 1.5
        pytest.fail(f"Weka never logged {pattern}")


def test_the_classifiers_from_the_menu_match_compare_and_the_filters_apply(
    mdem, display, arff_folder, tmp_path
):
    data = arff_folder / "diabetes.arff"
    env = os.environ | {"DISPLAY": display, "WEKA_HOME": str(tmp_path)}
    user = User(env, tmp_path / "weka.log")

    def classify(name):
        def steps():
            user.click(140, 11)
            user.choose((50, 52), "misc", name)
            user.click(70, 283)

        user.until_logged(rf"Finished weka\.classifiers\.misc\.{name}", steps)
        user.click(600, 400)
        user.do("key", "ctrl+a", "ctrl+c", "sleep", 0.5)
        return subprocess.check_output([sys.executable, "-c", READ_CLIPBOARD], env=env, text=True)

    def apply(name, logged):
        def steps():
            user.click(398, 325)  # Closes a refusal's window, if one is open.
            user.do("search", "--onlyvisible", "--name", "Weka Explorer", "windowfocus")
            user.click(50, 11)
            user.choose((50, 98), "filters", "supervised", "instance", name)
            user.click(680, 98)
            user.do("sleep", 1, "mousemove", 398, 325, "click", 1)

        return int(user.until_logged(logged, steps)[1])

    command = [sys.executable, "-m", "mdem_ref", "weka", "explorer", data]
    with subprocess.Popen(command, env=env) as explorer:
        try:
            user.until_logged("Base relation is now")
            user.do("search", "--sync", "--onlyvisible", "--name", "Weka Explorer", "windowfocus")
            outputs = classify("AutoMDEM"), classify("MDEM")
            refused = apply("IPPM", r"IPPM would remove (\d+) of the 268 rows")
            kept = apply("LabelAudit", r"instance\.LabelAudit.* \((\d+) instances")
            user.until_logged("Estimated noise rate")
        finally:
            explorer.send_signal(signal.SIGTERM)

    options = "-l", "mdem-auto", "-l", "mdem1", "--metric", "auc", "--format", "json"
    table = json.loads(mdem("compare", data, *options).stdout)
    for row, output in zip(table[1:], outputs, strict=True):
        assert f"{row['accuracy']:.4f} %" in re.search("Correctly.*", output)[0]
        *_, roc_area, _ = re.search(r"Weighted Avg\..*", output)[0].split()
        assert roc_area == f"{row['auc']:.3f}"
    frame = read_dataset(data).frame
    purged = frame["class"][~IPPM().filter(frame.iloc[:, :-1], frame["class"])]
    result, log = audit(frame), user.log.read_text()
    assert refused == purged.value_counts().max()
    assert kept == result.keep.sum()
    assert f"Estimated noise rate: {result.noise_rate:.1%}" in log
    for label, stays in frame.assign(stays=result.keep).groupby("class")["stays"]:
        assert f"{(~stays).sum()} of the {len(stays)} rows of the class '{label}'" in log


def test_the_experimenter_opens_with_the_package_installed(display, tmp_path):
    env = os.environ | {"DISPLAY": display, "WEKA_HOME": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-m", "mdem_ref", "weka", "experimenter"], env=env
    ) as run:
        try:
            User(env, None).do("search", "--sync", "--onlyvisible", "--name", "Weka Experiment")
        finally:
            run.send_signal(signal.SIGTERM)
    assert (tmp_path / "packages/mdem-ref/Description.props").is_file()


@needs_x11
def test_no_display_gets_a_message_and_installs_nothing(mdem, tmp_path):
    done = mdem("weka", "explorer", env={"DISPLAY": "", "WEKA_HOME": str(tmp_path)}, code=2)
    assert "needs a graphical display" in done.stderr
    assert not list(tmp_path.iterdir())


@needs_x11
def test_a_display_that_does_not_work_gets_a_message(mdem, tmp_path):
    done = mdem("weka", "explorer", env={"DISPLAY": "none", "WEKA_HOME": str(tmp_path)}, code=2)
    assert "needs a graphical display" in done.stderr


def test_an_arff_file_opens_as_it_is_unless_options_change_it(arff_folder):
    iris = arff_folder / "iris.arff"
    assert data_to_open(str(iris), ReadOptions()) == iris
    assert data_to_open(str(iris), ReadOptions(ignore=("1",))).X.shape == (150, 3)
    with pytest.raises(DataError, match="no such file"):
        data_to_open("absent.arff", ReadOptions())
