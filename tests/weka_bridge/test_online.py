from dataclasses import replace

import numpy as np
import pytest

from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.learners.online import Refitting
from mdem_ref.learners.registry import create_learner
from tests.streams import make_stream
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances

pytestmark = pytest.mark.weka


def follow(spec, data, window):
    learner = create_learner(spec)
    model = learner.start(data.schema, window) or Refitting(learner, window, 100)
    return model.test_then_train(data, np.ones(len(data), bool)).codes


def numeric_rows(X, y):
    schema = Schema("s", (Attribute("a"), Attribute("b")), Attribute("y", "nominal", ("n", "p")), 2)
    return Examples(schema, X, y, np.ones(len(y)))


def wekas_own_loop(spec, data):
    classifier, instances = create_learner(spec).new_classifier(), to_instances(data)
    classifier.buildClassifier(java_class("weka.core.Instances")(instances, 0))
    predicted = []
    for row in instances:
        predicted.append(int(classifier.classifyInstance(row)))
        classifier.updateClassifier(row)
    return predicted


@pytest.mark.parametrize(
    ("ours", "wekas", "first"),
    [("NB", "NaiveBayesUpdateable", 1), ("IBk -K 3", "IBk -K 3 -W 40", 41)],
)
def test_it_agrees_with_wekas_own_updates(ours, wekas, first):
    data = make_stream(300, awkward=False)
    X, numeric = data.X.copy(), [each.kind == "numeric" for each in data.schema.attributes]
    X[:2, numeric] = [[0], [1]]  # With these first, NB's units are the file's.
    data = replace(data, matrix=X)
    assert follow(ours, data, 40)[first:].tolist() == wekas_own_loop(wekas, data)[first:]


@pytest.mark.parametrize("spec", ["IBk", "KStar", "LWL"])
def test_a_lazy_learner_knows_its_window_and_nothing_else(spec):
    data = make_stream(90, awkward=False)
    predicted, learner = follow(spec, data, 20), create_learner(spec)
    assert predicted[0] == NO_LABEL
    for row in range(20, 90):
        fresh = learner.fit(data.take(slice(row - 20, row)))
        assert predicted[row] == fresh.predict_rows(data.take([row])).codes[0]


@pytest.mark.parametrize("spec", ["J48", "NB -D", "NB -K"])
def test_what_cannot_update_in_fixed_memory_is_refitted(spec):
    assert create_learner(spec).start(make_stream().schema, 9) is None


@pytest.mark.parametrize(
    "spec",
    ["NB", "HoeffdingTree", "SGD -E 50", "MultiClassClassifierUpdateable -W NaiveBayesUpdateable"],
)
def test_units_do_not_matter(spec):
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[:100, 1] = 0  # Its scale shows only later.
    y = (X.sum(axis=1) > 0).astype(int)
    expected = follow(spec, numeric_rows(X, y), 100)
    assert (expected == y)[200:].mean() > 0.85
    for units in (1e-6, 1e-3), (1e15, 1e-4):
        assert follow(spec, numeric_rows(X * units, y), 100).tolist() == expected.tolist()


def test_nb_gives_the_same_scores_however_the_stream_is_cut():
    data = make_stream(120)
    whole, pieces = (create_learner("NB").start(data.schema, 9) for _ in range(2))
    learn = np.arange(120) % 3 > 0
    found = [pieces.test_then_train(data.take([i]), learn[[i]]).scores for i in range(120)]
    assert np.vstack(found).tolist() == whole.test_then_train(data, learn).scores.tolist()


def test_ibk_chooses_its_k_on_each_window():
    data = make_stream(140, awkward=False)
    fitted = create_learner("IBk -K 3 -X").fit(data.take(slice(60, 100)))
    expected = fitted.predict_rows(data.take(slice(100, None))).codes
    assert follow("IBk -K 3 -X", data, 40)[100:].tolist() == expected.tolist()
