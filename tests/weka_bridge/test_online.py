from dataclasses import replace

import numpy as np
import pytest

from mdem_ref.base.errors import DataWarning
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.learners.online import Refitting, start_online
from mdem_ref.learners.registry import create_learner
from tests.streams import make_stream
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances

pytestmark = pytest.mark.weka


def follow(spec, data, window):
    model = start_online(create_learner(spec), data.schema, window, 100)
    return model.test_then_train(data, np.ones(len(data), bool)).codes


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
    assert isinstance(start_online(create_learner(spec), make_stream().schema, 9, 9), Refitting)


def test_nb_warns_of_attributes_that_its_rounding_hides(recwarn):
    data = make_stream(300, awkward=False)
    with_clock = np.column_stack([np.arange(300) * 1e-6, data.X[:, 1:]])
    follow("NB", replace(data, matrix=with_clock), 40)
    assert not recwarn
    small = replace(data, matrix=data.X * np.where(np.arange(data.X.shape[1]) == 1, 1e-4, 1))
    with pytest.warns(DataWarning, match=f"so far in '{data.schema.attributes[1].name}'. Mult"):
        follow("NB", small, 40)
