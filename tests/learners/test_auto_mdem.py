import numpy as np
import pytest

from mdem_ref.base.errors import DataError
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.registry import create_learner
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM


def test_it_is_the_estimator_with_the_options_as_typed(arff_folder):
    data = load_examples(arff_folder / "labor.arff", ReadOptions())
    model = create_learner("mdem-auto sample_size=20 half-life=30").fit(data)
    direct = AutoMDEM(sample_size=20, half_life=30, nominal=data.schema.nominal).fit(data.X, data.y)
    np.testing.assert_allclose(model.predict_rows(data).scores, direct.predict_proba(data.X))
    assert (model.predict_rows(data).codes == direct.predict(data.X)).all()


def test_on_a_stream_it_forgets_unless_told_not_to(arff_folder):
    data = load_examples(arff_folder / "drift.arff", ReadOptions()).take(slice(3000))
    scores = []
    for learner in map(create_learner, ["mdem-auto", "mdem-auto half_life=none"]):
        predicted = learner.start(data.schema, 400).test_then_train(data, np.ones(3000, bool))
        scores.append((predicted.codes == data.y)[2500:].mean())
    assert scores[0] > 0.9 > scores[1] + 0.1


@pytest.mark.parametrize("option", ["half_life=soon", "half_life=-1", "sample_size=1", "order=2"])
def test_bad_options_are_refused_before_any_work(option):
    with pytest.raises(DataError, match=option.partition("=")[0]):
        create_learner(f"mdem-auto {option}")
