"""Precision, recall and average precision of one class, against scikit-learn's."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs

import mdem_ref
from mdem_ref.base.errors import DataError
from mdem_ref.base.schema import Schema
from mdem_ref.batch.scoring import Scorer
from mdem_ref.evaluation.metrics import CLASS_METRICS, USUAL_METRICS, choose_metrics
from mdem_ref.evaluation.tally import Tally
from mdem_ref.learners.protocol import likeliest
from tests.experiments.helpers import write_job


def expected(is_positive, is_predicted, scores, weights=None):
    pair = is_positive, is_predicted
    return {
        "precision": theirs.precision_score(*pair, sample_weight=weights, zero_division=0),
        "recall": theirs.recall_score(*pair, sample_weight=weights),
        "average_precision": theirs.average_precision_score(
            is_positive, scores, sample_weight=weights
        ),
    }


def table(sizes, seed=0):
    y = np.repeat(list(sizes), list(sizes.values()))
    x = np.random.default_rng(seed).normal(1.5 * (y == "b"))
    return pd.DataFrame({"x": x.round(3), "class": y})


@pytest.mark.parametrize("positive", [None, "a", "c"])
def test_with_weights_and_ties_whole_and_in_chunks(positive):
    random = np.random.default_rng(0)
    y, weights = random.choice(3, 500, p=[0.6, 0.1, 0.3]), random.integers(0, 9, 500) / 4
    made = likeliest((random.random((500, 3)) + 0.3 * np.eye(3)[y]).round(1))
    code = "abc".index(positive or "b")
    right = expected(y == code, made.codes == code, made.scores[:, code], weights)
    rows = Schema().encode(made.scores, np.array(list("abc"))[y], weights, learn=True)
    tally, chosen = (
        Tally.of(rows, made, np.arange(500)),
        choose_metrics(list(right), None, positive),
    )
    assert {each.key: each.value(tally) for each in chosen[:3]} == pytest.approx(right)
    scorer = Scorer(list("abc"), chosen)
    for part in np.array_split(np.arange(500), 250):
        scorer.add(y[part], weights[part], made.take(part))
    assert {key: scorer.scores().figures[key] for key in right} == pytest.approx(right)


def test_a_long_file_is_scored_in_bounded_memory():
    random = np.random.default_rng(0)
    y = 1 * (random.random(700_000) < 0.002)
    chances = 1 / (1 + np.exp(5 - random.normal(3 * y)))
    scorer = Scorer(["a", "b"], USUAL_METRICS, np.array([99, 1]))
    for part in np.array_split(np.arange(len(y)), 9):
        made = likeliest(np.column_stack([1 - chances[part], chances[part]]))
        scorer.add(y[part], np.ones(len(part)), made)
        assert not scorer._answers
        assert sum(each.shape[1] for each in scorer._curves[1]._parts) <= 200_000
    right = theirs.average_precision_score(y, chances)
    assert scorer.scores().figures["average_precision"] == pytest.approx(right, abs=1e-4)


def test_compare_adds_them_where_a_class_is_rare():
    found = mdem_ref.compare(table({"a": 90, "b": 20}), "mdem-auto", folds=3, predictions=True)
    made = found.predictions.query("learner == 'mdem-auto'")
    right = expected(made.actual == "b", made.predicted == "b", made.probability_b)
    assert found.table.iloc[1][list(right)].to_dict() == pytest.approx(right)
    assert found.table.positive.tolist() == ["b", "b"]
    assert "recall" not in mdem_ref.compare(table({"a": 40, "b": 20}), "mdem1").table


class Eager:
    """Finds most of 'b', at the price of false alarms. It gives no scores."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[1 * (np.asarray(X)[:, 0] > 1.2)]


@pytest.mark.parametrize(
    ("sizes", "learner", "metric"),
    [
        ({"a": 380, "b": 20}, "mdem1", "average_precision"),
        ({"a": 380, "b": 20}, Eager(), "macro_f1"),
        ({"a": 380, "b": 20, "c": 2}, Eager(), "macro_f1"),
    ],
)
def test_naming_the_majority_is_not_best_unless_accuracy_is_asked_for(sizes, learner, metric):
    found = mdem_ref.compare(table(sizes), [learner])
    assert (found.standings.metric.key, list(found.table.best)) == (metric, [False, True])
    asked = mdem_ref.compare(table(sizes), [learner], metrics=USUAL_METRICS).table
    assert (list(asked.best), list(asked.accuracy)) == ([True, False], list(found.table.accuracy))


def test_every_fold_has_the_same_positive_class():
    rows, asked = table({"a": 31, "b": 29}), {"stratify": False, "metrics": "recall", "folds": 6}
    default, named = (mdem_ref.compare(rows, "mdem1", positive=p, **asked) for p in (None, "b"))
    assert default.folds.recall.equals(named.folds.recall)
    assert default.rows[1].by_part["recall"] == named.rows[1].by_part["recall"]
    with pytest.raises(DataError, match="positive: there is no class 'c'"):
        mdem_ref.compare(rows, "mdem1", metrics="average_precision", positive="c")


def test_the_commands_name_the_class_that_was_rare_in_training(mdem, tmp_path):
    table({"a": 190, "b": 20}).to_csv(tmp_path / "old.csv", index=False)
    table({"a": 5, "b": 20}, 1).to_csv(tmp_path / "new.csv", index=False)

    def said(words):
        done = mdem(*words.split(), cwd=tmp_path)
        return done.stdout + done.stderr

    assert "The positive class is 'b'." in said("compare old.csv -l mdem1")
    assert "Recall" in said("compare old.csv -l mdem1 --columns recall")
    assert "The positive class is 'a'." in said("stream new.csv -l mdem1 --positive a")
    trained, scored = said("train old.csv -l mdem2 -o m"), said("predict m new.csv")
    for metric in CLASS_METRICS:
        assert f"{metric.name} of 'b' 0." in trained
        assert f"{metric.title} of 'b': " in scored
    assert "Recall of 'a': " in said("predict m new.csv --positive a")
    assert "Weighted precision-recall area: " in said("predict m new.csv --metric prc")


@pytest.mark.weka
@pytest.mark.parametrize(
    ("sizes", "metric"),
    [({"a": 50, "b": 10}, "average precision"), ({"a": 40, "b": 10, "c": 10}, "macro F1")],
)
def test_the_best_learner_for_a_rare_class_is_not_the_most_accurate(mdem, tmp_path, sizes, metric):
    table(sizes).to_csv(tmp_path / "rows.csv", index=False)
    done = mdem("train", "rows.csv", "-l", "best", "-o", "m", cwd=tmp_path)
    assert f"Chosen by {metric}:" in done.stdout


@pytest.mark.parametrize(
    "command", ["curve rows.csv -l mdem1 --at 1", "stream rows.csv -l mdem1", "report out"]
)
def test_nor_is_it_best_in_a_curve_a_stream_or_a_report(mdem, tmp_path, command):
    table({"a": 380, "b": 20}).sample(frac=1, random_state=0).to_csv(
        tmp_path / "rows.csv", index=False
    )
    if command.startswith("report"):
        job = write_job(tmp_path, ["rows.csv"], learners=["mdem1"], folds=2)
        mdem("run", job, "-o", tmp_path / "out", "-j", "1")

    def best(*more):
        words = *command.split(), "--format", "json", *more
        rows = pd.DataFrame(json.loads(mdem(*words, cwd=tmp_path).stdout))
        return rows[rows.best].learner.tolist(), rows.learner[rows.macro_f1.idxmax()]

    chosen, by_f1 = best()
    assert chosen == [by_f1] != ["majority"]
    assert best("--metric", "accuracy") == (["majority"], by_f1)
