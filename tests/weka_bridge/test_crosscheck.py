import json
import re
import subprocess
import sys

import pytest

from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.io.options import ReadOptions
from weka_bridge.crosscheck import checks
from weka_bridge.crosscheck.agreement import DataFile
from weka_bridge.crosscheck.schemes import ClassifierScheme, FilterScheme

pytestmark = pytest.mark.weka

# Runs the real command with faults planted in it.
PLANTED = """
import dataclasses, sys
import numpy as np
from mdem_ref import AutoMDEM
from mdem_ref.cli import main
from mdem_ref.data.selection import Selection
from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.learners.audit import LabelAudit
from mdem_ref.learners.filters import EstimatorFilter
from mdem_ref.methods.mdem.estimator import MDEM

def spoil(owner, name, change):
    sound = getattr(owner, name)
    setattr(owner, name, lambda self, rows, *a, **k: change(sound(self, rows, *a, **k), rows))

{}
main()
"""
# Row 7 of iris alone starts with these three values.
FAULTS = """
seventh = lambda X: (X[:, :3] == [4.6, 3.4, 1.4]).all(axis=1)
spoil(MDEM, "scored", lambda made, rows: (np.where(seventh(rows.X), 2, made[0]), made[1]))
spoil(EstimatorFilter, "keep", lambda keep, rows: keep ^ seventh(rows.X))
spoil(AutoMDEM, "predict_proba", lambda p, X: p + 2e-6 * seventh(X)[:, None])
shifted = lambda found, X: dataclasses.replace(found, p_wrong=found.p_wrong + 0.1 * seventh(X))
spoil(LabelAudit, "judge", lambda found, rows: shifted(found, rows.X))
"""


def planted(faults, *arguments):
    command = [sys.executable, "-c", PLANTED.format(faults), "weka", "crosscheck"]
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(r"iris: \d+ of \d+ checks failed\. With .*\n", done.stderr), done.stderr
    return done.stdout


def test_all_agree_and_the_users_packages_are_left_alone(mdem, arff_folder, tmp_path):
    awkward = tmp_path / "awkward.arff"
    lines = [
        f"{'?' if i % 11 == 0 else 'ab'[i % 3 % 2]},'no. {i}',2020-01-{1 + i % 28:02},"
        f"{'?' if i % 7 == 0 else i % 3 + i / 50},{{{1 + i % 4}}}"
        for i in range(60)
    ]
    awkward.write_text(
        "@relation r\n@attribute c {a,b}\n@attribute id string\n@attribute d date yyyy-MM-dd\n"
        "@attribute x numeric\n@data\n" + "\n".join(lines)
    )
    home = tmp_path / "home"
    options = ("--folds", 3, "--format", "json")
    records = []
    for data in ([arff_folder / "labor.arff"], [awkward, "--class", "c", "-l", "NB"]):
        done = mdem("weka", "crosscheck", *data, *options, env={"WEKA_HOME": str(home)})
        answers = sum(each["answers"] for each in json.loads(done.stdout))
        assert done.stderr.endswith(f"{data[0].stem}: all {answers:,} answers agree.\n")
        records += json.loads(done.stdout)
    assert len(records) == 2 * (1 + 2 + 2 + 8 + 4 + 2) + 8 + 1
    assert all(each["answers"] >= each["rows"] > 0 == each["differing"] for each in records)
    assert not home.exists()


def test_planted_predictions_and_verdicts_are_caught_and_the_row_is_named(arff_folder):
    options = ("--weka-rows", 0, "--folds", 2)
    text = " ".join(planted(FAULTS, arff_folder / "iris.arff", *options).split())
    first = "row 7 is the first to differ: Python says"
    assert f"iris, mdem1: {first} 'Iris-virginica', Java says 'Iris-setosa'." in text
    assert f"iris, global: {first} purge, Java says keep." in text
    assert re.search(f"iris, mdem-auto: {first} [\\d.]+, Java says [\\d.]+\\.", text)
    assert f"iris, audit: {first} 0.1" in text
    assert "answers agree" not in text


def test_faults_in_the_reader_and_a_metric_are_caught(arff_folder):
    faults = """
spoil(Selection, "examples", lambda e, _: dataclasses.replace(
    e, matrix=np.where(e.X == 7.9, 8, e.X)))
Confusion.kappa = 0.5
"""
    options = ("--scheme", "MDEM", "--folds", 2, "-l", "J48", "--format", "json")
    records = json.loads(planted(faults, arff_folder / "iris.arff", *options))
    problems = {(each["setting"], each["rows"]): each["problem"] for each in records}
    assert problems["reading", 150] == (
        "row 132 is the first to differ: for sepallength, Python reads 8.0 and Weka 7.9"
    )
    assert "our kappa is 0.5" in problems["J48", 150]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scheme", "J48"], "Choose from AutoMDEM"),
        (["-l", "mdem1"], "not a Weka classifier"),
        (["--weka-rows", 5], "Raise --weka-rows"),
    ],
)
def test_bad_calls(mdem, arff_folder, options, message):
    assert message in mdem("weka", "crosscheck", arff_folder / "iris.arff", *options, code=2).stderr


def test_one_entry_adds_a_scheme_and_a_file_is_reported_before_the_next(arff_folder):
    settings = {"NB": "", "NB -K": "-K", "NB -D": ""}  # The last pair is not the same learner.
    added = [
        ClassifierScheme(
            "NB", "weka.classifiers.bayes.NaiveBayes", settings, "", probabilities=True
        ),
        FilterScheme("All", "weka.filters.AllFilter", {"local": ""}, ""),
    ]
    files = [
        DataFile.read(str(arff_folder / f"{n}.arff"), ReadOptions()) for n in ("iris", "labor")
    ]
    steps = []
    results = checks.Crosscheck(CrossValidation(folds=2), added, [], 0).run(
        files, lambda *step: steps.append(step)
    )
    found = {(each.check, each.setting): each for each in next(results)}
    results.close()
    assert steps[-1] == (5, 10)
    assert [found["NB", spec].differing > 0 for spec in settings] == [0, 0, 1]
    assert "Python says purge, Java says keep" in found["All", "local"].problem
