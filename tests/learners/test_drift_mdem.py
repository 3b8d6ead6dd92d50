"""mdem-drift in the registry and the commands."""

import numpy as np
import pytest

from mdem_ref import DataError, DriftMDEM
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.registry import create_learner, default_learners, find_learner


@pytest.fixture(scope="module")
def rows(arff_folder):
    """The concept changes after 500 of these."""
    return load_examples(arff_folder / "drift.arff", ReadOptions()).take(np.arange(1500, 2200))


def test_it_is_a_default_of_streams_and_needs_order():
    assert "mdem-drift" in default_learners("stream")
    assert "mdem-drift" not in default_learners("compare")
    assert find_learner("mdem-drift")[0].needs_order


def test_the_online_model_gives_probabilities_and_changes(rows):
    online = create_learner("mdem-drift").start(rows.schema, 300)
    answer = online.test_then_train(rows, np.ones(len(rows), bool))
    direct = DriftMDEM(window=300, **rows.schema.declared)
    assert answer.is_probability
    assert answer.scores.tolist() == direct.test_then_train_proba(rows.X, rows.y).tolist()
    [change] = online.changes
    assert 500 < change < 600


def test_typed_options_win_over_the_jobs_window(rows):
    estimator = create_learner("mdem-drift window=50 delay=9").start(rows.schema, 300).estimator
    assert (estimator.window, estimator.delay) == (50, 9)
    with pytest.raises(DataError, match="window must be"):
        create_learner("mdem-drift window=0")


def test_train_then_predict(mdem, arff_folder, tmp_path):
    data, model = arff_folder / "iris.arff", tmp_path / "model.json"
    mdem("train", data, "-l", "mdem-drift", "-o", model, "--force")  # Sorted by class.
    header, *lines = mdem("predict", model, data, "--scores").stdout.splitlines()
    rows = load_examples(data, ReadOptions())
    fitted = create_learner("mdem-drift").fit(rows).predict_rows(rows)
    assert header.startswith("predicted,probability_")
    found = [[float(cell) for cell in line.split(",")[1:]] for line in lines]
    assert found == pytest.approx(fitted.scores)
    assert DriftMDEM.load(model).window == 1000
