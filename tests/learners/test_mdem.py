import copy

import numpy as np
import pytest

from mdem_ref import MDEM
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.registry import create_learner
from tests.kernel_paths import each_path  # noqa: F401


@pytest.fixture(scope="module")
def diabetes(arff_folder):
    return load_examples(arff_folder / "diabetes.arff", ReadOptions())


def shares(displacements):
    return -displacements / displacements.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("order", [1, 4])
def test_evolving_scores_are_those_of_the_model_that_gave_the_codes(diabetes, order):
    train, test = diabetes.take(slice(400)), diabetes.take(slice(400, None))
    made = create_learner(f"mdem{order}").fit(train).predict_rows(test)
    model = MDEM(order).fit(train.X, train.y)
    assert (made.codes == copy.deepcopy(model).predict_evolving(test.X)).all()
    assert (made.codes == made.scores.argmax(axis=1)).all()
    for row, scores in zip(test.X[:, None], made.scores, strict=True):
        np.testing.assert_allclose(scores, shares(model.displacement(row))[0], rtol=1e-7)
        model.predict_evolving(row)


def test_on_a_stream_each_rows_scores_come_from_the_earlier_rows(diabetes):
    rows = diabetes.take(slice(60))
    made = create_learner("mdem2").start(rows.schema, 9).test_then_train(rows, np.ones(60, bool))
    for row in (20, 59):
        model = MDEM(2).fit(rows.X[:row], rows.y[:row])
        np.testing.assert_allclose(made.scores[row], shares(model.displacement(rows.X[[row]]))[0])
