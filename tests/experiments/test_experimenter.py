"""Our files in Weka's own tester, and the real Experimenter's files in our report."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import DataError, compare, read_dataset
from mdem_ref.data.noise import Noise
from mdem_ref.experiments.experimenter import read_experimenter, results_arff
from tests.experiments.helpers import ARFF, write_job
from weka_bridge.jvm import java_class

NAMES = ["<script>", "a_b & 5%", "=1+1", "it's {a}, \\ ?", "?", "", "two\nlines", "数据"]


class Analyse:
    """Weka's tester, set up as the Analyse tab sets it up."""

    def __init__(self, path):
        text = java_class("java.io.StringReader")(path.read_text(encoding="utf-8"))
        self.data = java_class("weka.core.Instances")(text)
        self.tester = java_class("weka.experiment.PairedCorrectedTTester")()
        self.tester.setInstances(self.data)
        self.tester.setRunColumn(self.column("Key_Run"))
        if self.data.attribute("Key_Fold") is not None:
            self.tester.setFoldColumn(self.column("Key_Fold"))
        self.tester.setDatasetKeyColumns(self.columns("Key_Dataset"))
        scheme = ("Key_Scheme", "Key_Scheme_options", "Key_Scheme_version_ID")
        self.tester.setResultsetKeyColumns(self.columns(*scheme))

    def column(self, name):
        return self.data.attribute(name).index()

    def columns(self, *names):
        return java_class("weka.core.Range")(",".join(str(self.column(n) + 1) for n in names))

    def test(self, dataset, scheme, base):
        """The outcome and p-value. Schemes are counted in the file's order."""
        row = next(r for r in self.data if r.stringValue(self.column("Key_Dataset")) == dataset)
        self.tester.getNumResultsets()
        stats = self.tester.calculateStatistics(row, scheme, base, self.column("Percent_correct"))
        outcome = {1: "win", 0: "tie", -1: "loss"}[stats.differencesSignificance]
        return outcome, pytest.approx(stats.differencesProbability, abs=1e-9)


@pytest.fixture(scope="module")
def rows():
    return compare(ARFF / "iris.arff", ["mdem1", "mdem2"], folds=4).rows


@pytest.mark.weka
def test_wekas_tester_gives_our_marks_and_p_values(mdem, tmp_path):
    # On `apart`, every fold differs from the baseline's by the same amount. `MDEM1` never differs.
    rows = [f"{x + 1000 * (x % 2)},{'ab'[x % 2]}" for x in range(40)]
    (apart := tmp_path / "apart.csv").write_text("\n".join(["x,class", *rows]))
    done = mdem(
        *("compare", ARFF / "iris.arff", ARFF / "diabetes.arff", ARFF / "vote.arff", apart),
        *("-l", "mdem1", "-l", "MDEM1", "-l", "J48", "-l", "mdem3", "--folds", 5, "--repeats", 3),
        *("--filter", "none", "--filter", "local", "--format", "json", "--jobs", 1),
        *("--experimenter", tmp_path / "results.arff"),
    )
    weka, table = Analyse(tmp_path / "results.arff"), json.loads(done.stdout)
    tested = [(number % 9, row) for number, row in enumerate(table) if row["outcome"]]
    for scheme, row in tested:
        assert (row["outcome"], row["p_value"]) == weka.test(row["dataset"], scheme, 1)
    assert {row["outcome"] for _, row in tested} == {"win", "tie", "loss"}
    assert {row["p_value"] for _, row in tested} > {0, 1}


@pytest.mark.weka
def test_analyse_shows_no_figure_for_a_failed_or_partial_cell(rows, tmp_path):
    failed = [*rows[:-1], replace(rows[-1], error="bad")]
    noisy = [replace(row, noise=Noise.of(0.1)) for row in [*rows[:-1], replace(rows[-1], done=3)]]
    (path := tmp_path / "results.arff").write_text(results_arff(failed + noisy))
    weka = Analyse(path)
    table = str(weka.tester.multiResultsetFull(1, weka.column("Percent_correct")))
    lines = [line.partition("|") for line in table.splitlines() if line.lstrip("'")[:4] == "iris"]
    # To the right of the base, there is the baseline's figure and no other.
    assert [("noise" in left, right.split()) for left, _, right in lines] == [
        (noise, ["32.01", "*"]) for noise in (False, True)
    ]


@pytest.mark.weka
def test_names_stay_text(rows, tmp_path):
    renamed = [replace(rows[0], dataset=name, learner=name) for name in NAMES]
    (path := tmp_path / "results.arff").write_bytes(results_arff(renamed).encode())
    weka = Analyse(path)
    assert [str(r.stringValue(weka.column("Key_Dataset"))) for r in weka.data][::4] == NAMES
    cells = [cell for cell in read_experimenter(path).rows if cell.status == "done"]
    assert [(cell.dataset, cell.learner) for cell in cells] == list(zip(NAMES, NAMES, strict=True))


def test_our_file_gives_the_report_of_its_run(mdem, tmp_path):
    keys = {"learners": ["mdem1", "mdem2"], "filters": ["none", "local"], "noise": [0, 0.1]}
    mdem("run", write_job(tmp_path, ["labor"], folds=4, repeats=2, **keys), "-o", tmp_path)
    file = tmp_path / "results.arff"
    ours = json.loads(mdem("report", tmp_path, "--format=json", "--experimenter", file).stdout)
    theirs = json.loads(mdem("report", file, "--format=json").stdout)
    names = ("dataset", "learner", "filter", "noise", "accuracy", "seconds", "p_value", "mean_rank")
    for a, b in zip(ours, theirs, strict=True):
        assert [a[name] for name in names] == pytest.approx([b[name] for name in names])


def run_experimenter(folder, producer, datasets, schemes):
    """Weka's Experimenter, with the settings that its Setup tab makes."""
    evaluator = java_class("weka.experiment.ClassifierSplitEvaluator")()
    results = java_class(f"weka.experiment.{producer}ResultProducer")()
    results.setSplitEvaluator(evaluator)
    listener = java_class("weka.experiment.InstancesResultListener")()
    listener.setOutputFile(java_class("java.io.File")(str(path := folder / "weka.arff")))
    node, describe = map(
        java_class, ("weka.experiment.PropertyNode", "java.beans.PropertyDescriptor")
    )
    steps = (
        (evaluator, "splitEvaluator", results),
        (evaluator.getClassifier(), "classifier", evaluator),
    )
    make = java_class("weka.classifiers.AbstractClassifier").forName
    experiment = java_class("weka.experiment.Experiment")()
    experiment.setResultProducer(results)
    experiment.setResultListener(listener)
    experiment.setUsePropertyIterator(True)
    experiment.setPropertyPath(
        [node(value, describe(name, of.getClass()), of.getClass()) for value, name, of in steps]
    )
    classifiers = [make(f"weka.classifiers.{name}", options) for name, *options in schemes]
    experiment.setPropertyArray(java_class("weka.classifiers.Classifier")[:](classifiers))
    experiment.setRunUpper(2)
    for dataset in datasets:
        experiment.getDatasets().addElement(java_class("java.io.File")(str(dataset)))
    experiment.initialize()
    experiment.runExperiment(False)
    experiment.postProcess()
    return path


@pytest.mark.weka
@pytest.mark.parametrize("producer", ["CrossValidation", "RandomSplit"])
def test_a_file_of_the_real_experimenter(tmp_path, producer):
    datasets = [ARFF / "iris.arff", ARFF / "vote.arff"]
    schemes = [["trees.J48"], ["bayes.NaiveBayes"], ["lazy.IBk"], ["lazy.IBk", "-K", "9"]]
    path = run_experimenter(tmp_path, producer, datasets, schemes)
    (level,) = read_experimenter(path).levels(None, 0.05)
    assert [label[:10] for label in level.labels] == [
        "J48",
        "NaiveBayes",
        "IBk -K 1 -",
        "IBk -K 9 -",
    ]
    weka = Analyse(path)
    for scheme, label in list(enumerate(level.labels))[1:]:
        for cell in level.column(label):
            test = level.difference(cell)
            assert (test.outcome(0.05), test.p_value) == weka.test(cell.dataset, scheme, 0)
    if producer == "CrossValidation":
        ours = compare(datasets, ["J48"], repeats=2).table.query("learner == 'J48'")
        assert [cell["accuracy"] for cell in level.column("J48")] == pytest.approx(
            list(ours.accuracy)
        )


def test_a_file_cut_short_has_a_partial_cell(rows, tmp_path):
    (path := tmp_path / "r.arff").write_text("\n".join(results_arff(rows).splitlines()[:-1]))
    cell = read_experimenter(path).rows[-1]
    assert (cell.status, cell.done, cell.planned) == ("partial", 3, 4)
    assert math.isnan(cell["accuracy"])


def test_files_that_cannot_be_reported_on(rows, tmp_path):
    text = results_arff(rows)
    (path := tmp_path / "r.arff").write_text(text + text.splitlines()[-1])
    with pytest.raises(DataError, match="two results for one run and fold"):
        read_experimenter(path)
    shutil.copy(ARFF / "iris.arff", path)
    with pytest.raises(DataError, match="no column Key_Dataset"):
        read_experimenter(path)


@pytest.mark.weka
def test_the_f_measure_is_wekas_and_undefined_folds_are_not_averaged_away(mdem, tmp_path):
    # J48 never predicts the small class c, which is in six of the ten folds.
    generator = np.random.default_rng(5)
    centres = {"a": 0, "b": 2, "c": 2}
    lines = [f"{generator.normal(centres[y], 1):.2f},{y}" for y in "ab" * 80 + "c" * 6]
    (data := tmp_path / "rare.arff").write_text(
        "\n".join(
            ["@relation rare", "@attribute x numeric", "@attribute y {a,b,c}", "@data", *lines]
        )
    )
    theirs = run_experimenter(tmp_path, "CrossValidation", [data], [["trees.J48"]])
    ours = tmp_path / "ours.arff"
    mdem("compare", data, "-l", "J48", "--repeats", 2, "--experimenter", ours)
    wekas, exported = (read_dataset(path).frame for path in (theirs, ours))
    column = "Unweighted_macro_avg_F_measure"
    assert 0 < wekas[column].isna().sum() < 20
    for name in (column, "Weighted_avg_area_under_ROC", "Weighted_avg_area_under_PRC"):
        assert list(exported[name][20:]) == pytest.approx(list(wekas[name]), abs=1e-5, nan_ok=True)
    (row,) = read_experimenter(theirs).rows
    assert math.isnan(row["macro_f1"])
    assert "no value for some folds" in row.gaps["macro_f1"]
    folds = compare(data, "J48", repeats=2).folds.query("learner == 'J48'")
    assert read_experimenter(ours).rows[1]["macro_f1"] == pytest.approx(folds["macro_f1"].mean())


def test_our_file_keeps_what_the_names_stand_for_and_who_evolved(tmp_path):
    made = compare(ARFF / "iris.arff", ["a=mdem1", "b=mdem1 evolve=false"], folds=2).rows
    (path := tmp_path / "r.arff").write_text(results_arff(made))
    assert [(row.spec, row.evolves) for row in read_experimenter(path).rows] == [
        (None, None),
        ("mdem1", True),
        ("mdem1 evolve=false", False),
    ]
