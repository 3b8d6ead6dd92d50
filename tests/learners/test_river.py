"""River's classifiers as learners, against River's own loops."""

import json
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import DataError, DataWarning, compare, read_dataset, stream
from mdem_ref.base.labels import Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.evaluation.prequential.run import run_stream
from mdem_ref.learners.registry import create_learner
from tests.streams import in_chunks, make_stream, untimed

pytest.importorskip("river")

from river import (
    compose,
    ensemble,
    evaluate,
    forest,
    linear_model,
    metrics,
    multiclass,
    preprocessing,
    tree,
)

from mdem_ref.learners.river import RiverLearner


def as_rivers(path):
    frame = read_dataset(path).frame
    for *values, label in frame.itertuples(index=False):
        known = {name: v for name, v in zip(frame, values, strict=False) if v == v}
        yield known, list(frame.iloc[:, -1].cat.categories).index(label)


@pytest.mark.parametrize("delay", [0, 20])
@pytest.mark.parametrize("name", ["vote", "diabetes"])
def test_the_accuracy_is_that_of_rivers_own_evaluation(arff_folder, name, delay):
    path = arff_folder / f"{name}.arff"
    rows = list(as_rivers(path))
    nominal = list(read_dataset(path).frame.columns[:-1]) if name == "vote" else None
    model = forest.ARFClassifier(n_models=3, seed=1, nominal_attributes=nominal)
    # River's delay counts the row itself, and it scores no row that got no answer.
    found = evaluate.progressive_val_score(rows, model, metrics.Accuracy(), delay=delay + 1)
    table = stream(path, "river:ARFClassifier n_models=3", warm_up=0, delay=delay).table
    assert table["accuracy"].iloc[-1] == pytest.approx(
        100 * found.cm.total_true_positives / len(rows)
    )


@pytest.mark.parametrize(
    "name",
    ["HoeffdingTreeClassifier", "BaggingClassifier n_models=2", "KNNClassifier", "Perceptron"],
)
@pytest.mark.filterwarnings("ignore:River's .* takes no weights")
def test_awkward_rows_in_any_chunks_give_one_result(name):
    data, design = make_stream(200), Prequential(delay=3, attribute_noise=0.1)
    lineup = design.lineup(f"river:{name}")[-1:]
    whole, cut = (run_stream(each, lineup, design).rows[0] for each in ([data], in_chunks(data, 7)))
    assert untimed(whole.records) == untimed(cut.records)
    assert whole["accuracy"] > 42


def test_every_seed_is_set_unless_one_is_typed():
    assert create_learner("river:KNNClassifier").model.engine.seed == 1
    assert create_learner("river.forest.arfclassifier seed=7").model.seed == 7


def test_weights_are_passed_on_or_warned_of():
    data = make_stream(60)
    model = create_learner("river:HoeffdingTreeClassifier").fit(data)._model
    assert model.summary["total_observed_weight"] == pytest.approx(data.weights[data.y >= 0].sum())
    with pytest.warns(DataWarning, match="GaussianNB takes no weights"):
        create_learner("river:GaussianNB").fit(data)


@pytest.mark.parametrize("classes", [2, 3])
def test_weights_reach_the_end_of_a_pipeline(classes):
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(50, 1)), np.arange(50) % classes, random.random(50) * 5
    schema = Schema("s", (Attribute("x"),), Attribute("y", "nominal", tuple("abc"[:classes])), 1)
    rows = Examples(schema, X, y, weights)
    pipeline = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    direct = pipeline.clone() if classes == 2 else multiclass.OneVsRestClassifier(pipeline.clone())
    for (x,), label, weight in zip(X.tolist(), y.tolist(), weights.tolist(), strict=True):
        direct.learn_one({"x": x}, label, w=weight)
    found = RiverLearner(pipeline).fit(rows).predict_rows(rows).scores[0, 1]
    assert found == pytest.approx(direct.predict_proba_one({"x": X[0, 0]})[1])


def test_weights_reach_the_members_of_a_bag():
    data, bag = make_stream(60, awkward=False), create_learner("river:BaggingClassifier")
    once, thrice = (bag.fit(replace(data, weights=np.full(60, w)))._model[0] for w in (1.0, 3.0))
    assert thrice.summary["total_observed_weight"] == 3 * once.summary["total_observed_weight"]


def test_a_model_for_counts_names_negative_numbers():
    with pytest.raises(DataError, match="takes no negative numbers"):
        create_learner("river:MultinomialNB").fit(make_stream(20, awkward=False))


def test_compare_takes_names_and_objects(mdem, arff_folder):
    done = mdem("compare", arff_folder / "iris.arff", "-l", "river:GaussianNB", "--format", "json")
    assert json.loads(done.stdout)[-1]["accuracy"] > 93
    scaled = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    encoded = compose.SelectType(str) | preprocessing.OneHotEncoder() | linear_model.Perceptron()
    trees = ensemble.VotingClassifier([tree.HoeffdingTreeClassifier()] * 2)
    learners = [scaled, RiverLearner(encoded), trees]
    table = compare(arff_folder / "vote.arff", learners, folds=3, metrics=["accuracy", "auc"]).table
    assert (table["accuracy"][1:] > 85).all()
    assert np.isnan(table["auc"]).tolist() == [False, False, False, True]
    assert (
        compare(arff_folder / "vote.arff", trees, folds=3).table["accuracy"][1]
        == table["accuracy"][3]
    )
    assert not scaled["LogisticRegression"].weights  # Only its clones have learned.


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("river:ARFClasifier", "Did you mean 'ARFClassifier'"),
        ("ARFClassifier", "Did you mean 'river:ARFClassifier'"),
        ("river:ARFClassifier models=3", "Did you mean 'n_models'"),
        ("river:ARFClassifier n_models=many", "cannot use 'many' as its n_models"),
        ("river:ARFClassifier n_models", "cannot use '' as its n_models"),
        ("river:VotingClassifier", "Use it in Python"),
    ],
)
def test_a_bad_spec_is_named(spec, cause):
    with pytest.raises(DataError, match=cause):
        create_learner(spec)
