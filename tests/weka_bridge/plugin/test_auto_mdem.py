"""The Java AutoMDEM, against the Python one and inside Weka's own wrappers."""

import gzip
import re
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import AutoMDEM
from mdem_ref.base.labels import Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.registry import create_learner
from tests.release.samples import text_files
from tests.stored import STORED
from tests.weka_bridge.plugin.helpers import awkward_rows, part, stored, trained
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances, unlabelled_instances
from weka_bridge.learners.model_file import read_objects
from weka_bridge.plugin import AUTO_CLASS

pytestmark = pytest.mark.weka


def numbers(X, y):
    attributes = tuple(Attribute(f"x{j}") for j in range(X.shape[1]))
    schema = Schema("numbers", attributes, Attribute("class", "nominal", tuple("abc")), X.shape[1])
    return Examples(schema, X, np.asarray(y), np.ones(len(X)))


def probabilities(model, data):
    return np.array(model.distributionsForInstances(data))


def assert_as_python(make, rows, X, options="", **settings):
    ours = AutoMDEM(**settings, **rows.schema.declared).fit(rows.X, rows.labels, rows.weights)
    model = trained(make(AUTO_CLASS, options), to_instances(rows))
    theirs = probabilities(model, unlabelled_instances(rows.schema, X))
    np.testing.assert_allclose(theirs, ours.predict_proba(X), rtol=0, atol=1e-6)
    assert theirs.argmax(axis=1).tolist() == ours.predict(X).tolist()
    return model


def cross_validated(classifier, data):
    evaluation = java_class("weka.classifiers.Evaluation")(data)
    evaluation.crossValidateModel(classifier, data, 3, java_class("java.util.Random")(1))
    return evaluation


@pytest.mark.parametrize("count", [3, 4, 8, 60, 900])
@pytest.mark.parametrize("weight", [1, 1e-3, 50])
def test_agrees_with_python_on_awkward_rows(make, count, weight):
    rows = awkward_rows(count, count)
    rows = replace(rows, weights=rows.weights * weight)
    assert_as_python(make, rows, awkward_rows(1, 50).X)


@pytest.mark.parametrize(("count", "expert"), [(300, "Kernel"), (6000, "Booster")])
def test_agrees_with_python_when_values_are_missing_for_the_first_time(make, count, expert):
    rows = awkward_rows(0, count)
    rows.X[:, 0] = np.random.default_rng(0).normal(rows.y)
    rows.X[:, 1:3] = np.nan_to_num(rows.X[:, 1:3]) % 1000
    X = awkward_rows(1, 200).X
    X[:, 1] %= 1000
    X[::7, 2] = 3  # A label that training never had.
    assert expert in str(assert_as_python(make, rows, X))


@pytest.mark.parametrize(("count", "classes"), [(400, 2), (3000, 3)])
def test_agrees_with_python_on_timestamps_and_codes(make, count, classes):
    random = np.random.default_rng(0)
    time, shop = random.uniform(-2e10, 4e10, count + 200), random.zipf(1.2, count + 200) % 400
    score = np.sin(shop) + np.sin(time / 864e5 * 2 * np.pi) + random.normal(0, 0.5, len(time))
    X = np.column_stack([time, shop])
    X[random.random(X.shape) < [0, 0.05]] = np.nan
    X[count:, 0] = np.where(np.arange(200) % 9, 3 * time[count:], np.nan)
    shops = Attribute("shop", "nominal", tuple(map(str, range(400))))
    rows = numbers(X[:count], np.digitize(score[:count], [0, 1][: classes - 1]))
    schema = replace(rows.schema, attributes=(Attribute("time", "date"), shops))
    rows = replace(rows, schema=schema, weights=count / 400 * random.choice([0.3, 1, 2], count))
    model = trained(make(AUTO_CLASS), to_instances(rows))
    new = replace(numbers(X[count:], np.zeros(200, int)), schema=schema)
    ours = create_learner("mdem-auto").fit(rows).predict_rows(new).scores
    np.testing.assert_allclose(probabilities(model, to_instances(new)), ours, rtol=0, atol=1e-6)
    assert "Booster" in str(model)


@pytest.mark.parametrize("unit", [1e-290, 1e290])
def test_agrees_with_python_in_extreme_units(make, unit):
    rows = awkward_rows(0, 80)
    rows = replace(rows, matrix=rows.X * [unit, 1, 1, unit, unit])
    assert_as_python(make, rows, np.vstack([rows.X, [-1e299, 1e299, 0, 0, 0]]))


@pytest.mark.parametrize("kind", ["date", "numeric"])
def test_a_time_past_its_training_range_stops_counting_as_in_python(make, kind):
    random = np.random.default_rng(0)
    X = random.random((80, 2)) * [3e8, 1] + [1.7e12, 0]
    rows = numbers(X, 1 * (X[:, 1] + random.normal(0, 0.2, 80) > 0.7))
    schema = replace(rows.schema, attributes=(Attribute("time", kind), Attribute("x")))
    later, much_later = (unlabelled_instances(schema, X + np.array([by, 0])) for by in (1e9, 1e11))
    model = trained(make(AUTO_CLASS), to_instances(replace(rows, schema=schema)))
    assert np.array_equal(probabilities(model, later), probabilities(model, much_later))
    ours = AutoMDEM().fit(replace(rows, schema=schema), None).predict_proba(X + np.array([1e9, 0]))
    np.testing.assert_allclose(probabilities(model, later), ours, atol=1e-6)


def test_agrees_with_python_on_wide_rows_that_are_learned_in_several_blocks(make):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 900)
    rows = numbers(random.normal(0.05 * y[:, None], 1, (900, 600)), y)
    model = assert_as_python(make, rows, rows.X[:20] + 0.5, "-N 40", sample_size=40)
    assert "discriminant" not in str(model)
    assert "and 580 more" in str(model)


def test_an_exact_tie_goes_to_the_first_class_as_in_python(make):
    rows = numbers(np.array([[0.1], [0.2], [0.4], [0.5]]), [1, 1, 0, 0])
    model = assert_as_python(make, rows, np.array([[0.3], [np.nan]]))
    gap = unlabelled_instances(rows.schema, np.array([[np.nan]]))
    assert model.classifyInstance(gap[0]) == 0


@pytest.mark.parametrize(
    ("options", "settings"), [("", {}), ("-H 40 -N 30", {"half_life": 40, "sample_size": 30})]
)
def test_a_stream_is_predicted_as_by_test_then_train(make, options, settings):
    rows = awkward_rows(3, 300)
    data = to_instances(rows)
    model, predicted = trained(make(AUTO_CLASS, options), part(data, 0, 0)), []
    for row in data:
        predicted.append(np.argmax(model.distributionForInstance(row)))
        model.updateClassifier(row)
    ours = AutoMDEM(**settings, **rows.schema.declared)
    assert predicted == ours.test_then_train(rows.X, rows.labels, rows.weights).tolist()

    model.batchFinished()
    np.testing.assert_allclose(probabilities(model, data), ours.predict_proba(rows.X), atol=1e-6)


def test_updates_single_rows_sparse_rows_and_a_saved_model_all_give_the_same(make):
    data = to_instances(awkward_rows(0, 200))
    whole = trained(make(AUTO_CLASS), data)
    saved, expected = stored(whole), probabilities(whole, data)
    assert stored(whole) == saved
    assert np.array_equal([whole.distributionForInstance(row) for row in data], expected)

    updated = trained(make(AUTO_CLASS), part(data, 0, 0))
    assert not probabilities(updated, data).any()
    for row in data:
        updated.updateClassifier(java_class("weka.core.SparseInstance")(row))
    # The class filter of model files has to admit the rows that wait, too.
    for model in *read_objects(saved, 1), *read_objects(stored(updated), 1), updated:
        assert np.array_equal(probabilities(model, data), expected)


def test_a_model_with_trees_of_release_0_2_is_refitted_from_all_that_it_learned(tmp_path):
    (path := tmp_path / "large.arff").write_text(text_files()["large.arff"])
    rows = load_examples(path, ReadOptions())
    saved = gzip.decompress((STORED / "0.2.0/AutoMDEM-trees.model.gz").read_bytes())
    found = probabilities(read_objects(saved, 1)[0], to_instances(rows))
    ours = create_learner("mdem-auto").fit(rows).predict_rows(rows).scores
    np.testing.assert_allclose(found, ours, rtol=0, atol=1e-6)


@pytest.mark.parametrize("count", [300, 2100])
def test_the_printout_has_the_blend_and_leads_with_the_telling_attribute(make, count):
    X = np.random.default_rng(0).normal(size=(count, 3))
    text = str(trained(make(AUTO_CLASS), to_instances(numbers(X, 1 * (abs(X[:, 1]) > 0.7)))))
    votes = re.findall(r" (\d\.\d\d)\n", text)
    assert sum(map(float, votes)) == pytest.approx(1, abs=0.02)
    shares = re.findall(r"(x\d) +([\d.]+)%", text)
    assert shares[0][0] == "x1"
    assert float(shares[0][1]) > 60
    assert sum(float(share) for _, share in shares) == pytest.approx(100, abs=0.2)


@pytest.mark.parametrize(
    ("wrapper", "options"),
    [
        ("Vote", f"-B {AUTO_CLASS} -B weka.classifiers.trees.J48"),
        ("Bagging", f"-I 3 -num-slots 2 -W {AUTO_CLASS}"),
        ("AdaBoostM1", f"-I 3 -W {AUTO_CLASS}"),
    ],
)
def test_works_inside_an_ensemble(make, read, wrapper, options):
    ensemble = make(f"weka.classifiers.meta.{wrapper}", options)
    assert cross_validated(ensemble, read("diabetes")).pctCorrect() > 72  # The majority has 65.


def test_costs_move_its_answers_without_deciding_them(make, read):
    data, wrapper = read("diabetes"), "weka.classifiers.meta.CostSensitiveClassifier"
    options = f'-cost-matrix "[0 1; 5 0]" -W {AUTO_CLASS}'
    plain, reweighted, least_expected = (
        (np.array(cross_validated(each, data).confusionMatrix()) * [[0, 1], [5, 0]]).sum()
        for each in (make(AUTO_CLASS), make(wrapper, options), make(wrapper, f"-M {options}"))
    )
    all_positive = sum(row.classValue() == 0 for row in data)
    assert least_expected < 0.85 * all_positive
    assert least_expected < reweighted < min(plain, all_positive)


def test_the_experimenter_gets_its_figures(make, read):
    data, splitter = read("diabetes"), java_class("weka.experiment.ClassifierSplitEvaluator")()
    train, test = part(data, 0, 500), part(data, 500, 268)
    splitter.setClassifier(make(AUTO_CLASS))
    names, values = splitter.getResultNames(), splitter.getResult(train, test)
    figures = dict(zip(map(str, names), values, strict=True))
    predicted = probabilities(trained(make(AUTO_CLASS), train), test).argmax(axis=1)
    assert figures["Number_correct"] == (predicted == [row.classValue() for row in test]).sum()
    assert figures["Serialized_Model_Size"] > 0


def test_bad_rows_are_named(make):
    rows = awkward_rows(0, 20)
    with pytest.raises(Exception, match=r"weight -1\.0"):
        trained(make(AUTO_CLASS), to_instances(replace(rows, weights=-np.ones(20))))
    rows.X[:, 1] = np.inf
    with pytest.raises(Exception, match="'b' has an infinite value"):
        trained(make(AUTO_CLASS), to_instances(rows))
