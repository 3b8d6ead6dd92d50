import copy
import re
import struct
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import compare, reference
from mdem_ref.evaluation.crossval.row_order import order_by_values
from mdem_ref.learners.tuning import TunedLearner
from tests.weka_bridge.plugin.helpers import (
    awkward_rows,
    in_batch,
    part,
    shuffled,
    singly,
    stored,
    trained,
)
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances
from weka_bridge.learners.learner import WekaLearner
from weka_bridge.learners.model_file import read_objects, write_objects
from weka_bridge.plugin import MDEM_CLASS

pytestmark = pytest.mark.weka


@pytest.mark.parametrize("scale", ["range", "none"])
@pytest.mark.parametrize("order", [1, 2, 3, 4, 6])
def test_agrees_with_the_reference(make, order, scale):
    rows = awkward_rows(order, 45)
    train, test = rows.take(slice(30)), rows.take(slice(30, None))
    exact = reference.MDEM(order, scale=scale, classes=range(4), nominal=rows.schema.nominal)
    exact.fit(train.X.tolist(), train.labels.tolist(), train.weights.tolist())
    model = trained(make(MDEM_CLASS, f"-M {order} -S {scale}"), to_instances(train))

    shares = np.array([model.distributionForInstance(row) for row in to_instances(test)])
    inverse = 1 / (np.array(exact.displacement(test.X.tolist())) + 1e-12 * (scale == "range"))
    assert shares == pytest.approx(inverse / inverse.sum(axis=1, keepdims=True), rel=1e-6)
    assert singly(model, to_instances(test)) == exact.predict(test.X.tolist())
    met, in_order = order_by_values(test), copy.deepcopy(exact).predict_evolving(test.X.tolist())
    answers = np.array(in_batch(model, to_instances(test)))
    assert list(answers[met]) == exact.predict_evolving(test.X[met].tolist())
    model.setKeepOrder(True)
    assert in_batch(model, to_instances(test)) == in_order


def test_it_meets_wekas_folds_in_the_order_that_python_does(make, arff_folder, read):
    data, ours = read("diabetes"), compare(arff_folder / "diabetes.arff", "mdem4", folds=2)
    figures = []
    for options in "-M 4", "-M 4 -O":
        weka = java_class("weka.classifiers.Evaluation")(data)
        weka.crossValidateModel(
            make(MDEM_CLASS, options), data, 2, java_class("java.util.Random")(1)
        )
        figures.append(weka.pctCorrect())
    assert figures[0] == pytest.approx(ours.table["accuracy"][1]) != figures[1]


def test_folds_in_time_order_keep_it(make, arff_folder):
    learners = {"Python": "mdem4", "Java": WekaLearner(make(MDEM_CLASS, "-M 4"))}
    learners["Tuned"] = TunedLearner({"4": learners["Java"]})
    table = compare(arff_folder / "diabetes.arff", learners, ordered=True, folds=2).table
    assert table["kappa"][1] == table["kappa"][2] == table["kappa"][3]


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_an_attributes_unit_does_not_matter(make, unit):
    rows = awkward_rows(0, 80)
    predictions = [
        in_batch(trained(make(MDEM_CLASS, "-M 4"), data), data)
        for data in map(
            to_instances, (rows, replace(rows, matrix=rows.X * [unit, 1, 1, unit, unit]))
        )
    ]
    assert predictions[0] == predictions[1]
    assert len(set(predictions[0])) > 1


@pytest.mark.parametrize(("unit", "message"), [(1e-150, "too narrow"), (1e150, "overflow")])
def test_unscaled_scores_beyond_floating_point_are_refused(make, unit, message):
    rows = awkward_rows(0, 80)
    data = to_instances(replace(rows, matrix=rows.X * [unit, 1, 1, 1, 1]))
    with pytest.raises(Exception, match=message):
        in_batch(trained(make(MDEM_CLASS, "-M 4 -S none"), data), data)


def test_updates_equal_one_batch(make, read):
    data = read("labor")
    model = trained(make(MDEM_CLASS, "-M 3"), part(data, 0, 0))
    assert list(model.distributionForInstance(data[0])) == [0, 0]
    for row in data:
        model.updateClassifier(row)
    assert stored(model) == stored(trained(make(MDEM_CLASS, "-M 3"), data))


def test_only_batches_evolve_and_the_model_stays_as_it_was(make, read):
    data = read("diabetes")
    model, frozen = (trained(make(MDEM_CLASS, o), part(data, 0, 60)) for o in ("-M 2", "-M 2 -F"))
    before = stored(model)
    assert in_batch(model, data) != singly(model, data) == in_batch(frozen, data)
    assert stored(model) == before


def test_the_command_line_gives_one_accuracy_however_it_is_asked(make, read, tmp_path):
    data = read("diabetes")
    train, test = part(data, 0, 100), part(data, 100, 668)
    files = {name: str(tmp_path / f"{name}.arff") for name in ("train", "test")}
    for name, rows in (("train", train), ("test", test)):
        java_class("weka.core.converters.ConverterUtils$DataSink").write(files[name], rows)
    truth = np.array(test.attributeToDoubleArray(8))
    model = trained(make(MDEM_CLASS, "-M 2"), train)
    right = (in_batch(model, test) == truth).sum()
    in_hundreds = [
        c for s in range(0, 668, 100) for c in in_batch(model, part(test, s, min(100, 668 - s)))
    ]
    assert right not in ((singly(model, test) == truth).sum(), (in_hundreds == truth).sum())

    def run(*options):
        evaluate = java_class("weka.classifiers.Evaluation").evaluateModel
        return str(evaluate(make(MDEM_CLASS), [*options, "-T", files["test"]]))

    saved = str(tmp_path / "mdem.model")
    training = ("-M", "2", "-t", files["train"])
    for report in (run(*training, "-d", saved), run(*training, "-v"), run("-l", saved)):
        assert int(re.findall(r"Correctly Classified Instances +(\d+)", report)[-1]) == right
    assert run(*training, "-p", "0").count("+") == 668 - right


def test_the_printout_gives_each_classs_moments(make, read):
    data = read("iris")
    text = str(trained(make(MDEM_CLASS, "-M 2 -num-decimal-places 4"), data))
    lengths = np.array(data.attributeToDoubleArray(0)).reshape(3, 50)
    title, means, variances = text.split("\n\n")[2].splitlines()
    assert title == "sepallength (range 3.6000)"
    assert means.split() == ["mean", *(f"{x:.4f}" for x in lengths.mean(axis=1))]
    assert variances.split() == ["variance", *(f"{x:.4f}" for x in lengths.var(axis=1))]


def test_the_printout_says_what_is_left_out(make):
    text = str(trained(make(MDEM_CLASS), to_instances(awkward_rows(1, 60))))
    assert "d (constant: left out)" in text
    assert "Class z is too small to be predicted." in text


def test_infinite_values_and_negative_weights_are_refused(make, read):
    data = shuffled(read("iris"))
    data[3].setWeight(-1)
    with pytest.raises(Exception, match=r"weight -1\.0"):
        trained(make(MDEM_CLASS), data)
    data[0].setValue(1, np.inf)
    with pytest.raises(Exception, match="'sepalwidth' has an infinite value"):
        trained(make(MDEM_CLASS), data)


@pytest.mark.parametrize("offset", [0, 1.7e15])
def test_a_saved_model_holds_no_row_and_loses_no_digit(make, offset):
    rows = awkward_rows(0, 60)
    X, numeric = (
        rows.X.copy(),
        [j for j in range(rows.schema.width) if j not in rows.schema.nominal],
    )
    X[:, numeric] = offset + np.random.default_rng(0).integers(0, 10**6, (60, len(numeric))) / 4
    X[0, numeric] = offset + 1234.25
    X[2, numeric], y = offset, np.arange(60) % 2
    data = to_instances(replace(rows, matrix=X, y=y, weights=np.ones(60)))
    model = trained(make(MDEM_CLASS, "-M 2"), data)
    content = write_objects([model])
    assert struct.pack(">d", offset + 1234.25) not in content
    (opened,) = read_objects(content, 1, also=["mdemref.*"])
    for row in data:
        expected = list(model.distributionForInstance(row))
        assert list(opened.distributionForInstance(row)) == pytest.approx(expected, rel=1e-11)
