"""Accuracies, areas and costs beside those of Weka's own Evaluation, for each split."""

import numpy as np
import pytest

from mdem_ref import compare
from tests.real_weka import weka_read
from weka_bridge.jvm import java_class

pytestmark = [pytest.mark.weka, pytest.mark.filterwarnings("ignore:.*name no classes")]
LEARNERS = {
    "majority": "rules.ZeroR",
    "J48": "trees.J48",
    "NB": "bayes.NaiveBayes",
    "IBk": "lazy.IBk",
    "RandomTree": "trees.RandomTree",  # It notices the order of its training rows.
}
HEADER = ["@attribute a numeric", "@attribute n {q,p}", "@attribute c {z,y,x}"]


def weighted_rows(count, seed):
    """All have a label: Weka's areas take a row with none for a negative of every class."""
    generator = np.random.default_rng(seed)
    return [
        [
            f"{generator.normal(row % 3, 1):.2f}",
            generator.choice(list("pq?")),
            "xyz"[row % 3],
            f"{{{generator.choice([0.5, 1, 3])}}}",
        ]
        for row in range(count)
    ]


def write(path, rows, header=HEADER):
    path.write_text("\n".join(["@relation r", *header, "@data", *map(",".join, rows)]))
    return path


@pytest.fixture(params=["diabetes", "weighted"])
def path(request, arff_folder, tmp_path):
    if request.param == "weighted":
        return write(tmp_path / "weighted.arff", weighted_rows(125, 1))
    return arff_folder / "diabetes.arff"


def check(path, evaluate, **settings):
    data = weka_read(path)
    count = data.numClasses()
    costs = (1 + np.arange(count**2).reshape(count, count)) * (1 - np.eye(count))
    matrix = java_class("weka.classifiers.CostMatrix")(count)
    for (row, column), cost in np.ndenumerate(costs):
        matrix.setElement(row, column, cost)
    saved = path.parent / "m.cost" if path.stem == "weighted" else None
    if saved:
        saved.write_text(str(matrix.toMatlab()))
    table = compare(
        path, list(LEARNERS), metrics=["auc", "prc"], costs=saved or costs, **settings
    ).table
    for ours in table.itertuples():
        classifier = java_class(f"weka.classifiers.{LEARNERS[ours.learner]}")()
        weka = java_class("weka.classifiers.Evaluation")(data, matrix)
        evaluate(weka, classifier, java_class("weka.core.Instances")(data))
        theirs = (
            *(weka.pctCorrect(), weka.kappa(), weka.avgCost()),
            *(weka.weightedAreaUnderROC(), weka.weightedAreaUnderPRC()),
        )
        found = ours.accuracy, ours.kappa, ours.cost, ours.auc, ours.prc
        assert found == pytest.approx(theirs, abs=1e-9), ours.learner


def random(seed):
    return java_class("java.util.Random")(seed)


def test_folds(path):
    check(
        path,
        lambda weka, made, data: weka.crossValidateModel(made, data, 5, random(3)),
        folds=5,
        seed=3,
    )


@pytest.mark.parametrize("percent", [66, 50])  # Half of 125 rows is rounded up.
def test_the_percentage_split(path, percent):
    def evaluate(weka, classifier, data):
        data.randomize(random(7))
        size = int(java_class("java.lang.Math").round(data.numInstances() * percent / 100))
        rows = java_class("weka.core.Instances")
        classifier.buildClassifier(rows(data, 0, size))
        weka.evaluateModel(classifier, rows(data, size, data.numInstances() - size))

    check(path, evaluate, split=percent / 100, seed=7)


def test_a_test_set_whose_columns_and_labels_come_in_another_order(tmp_path):
    train, rows = write(tmp_path / "weighted.arff", weighted_rows(125, 1)), weighted_rows(70, 2)
    header = ["@attribute c {x,y,z}", "@attribute n {p,q}", "@attribute a numeric"]
    turned = write(tmp_path / "turned.arff", [[*row[2::-1], row[3]] for row in rows], header)

    def evaluate(weka, classifier, data):
        classifier.buildClassifier(data)
        weka.evaluateModel(classifier, weka_read(write(tmp_path / "test.arff", rows)))

    check(train, evaluate, test=turned)
