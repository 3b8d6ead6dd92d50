import copy
import pickle

import numpy as np
import pytest

from mdem_ref.base.errors import DataError
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from tests.methods.auto_mdem.rows import as_objects, mixed, model
from tests.stored import STORED


@pytest.mark.parametrize("half_life", [None, 50])
def test_a_loaded_model_goes_on_exactly_where_it_stopped(tmp_path, half_life):
    X, y = mixed(400)
    table, original = as_objects(X), AutoMDEM(half_life=half_life, sample_size=40, classes=range(3))
    original.test_then_train(table[:207], y[:207])
    assert original.to_state()["learned"]["waiting"]["y"]
    original.save(tmp_path / "model.json")
    copies = [AutoMDEM.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(original))]
    probabilities = original.predict_proba(table)
    expected = original.test_then_train(table[207:], y[207:])
    for loaded in copies:
        np.testing.assert_allclose(loaded.predict_proba(table), probabilities, atol=1e-12)
        assert (loaded.test_then_train(table[207:], y[207:]) == expected).all()
        assert loaded.to_state() == original.to_state()


def test_models_with_nothing_learned_or_no_comoments_round_trip():
    wide = AutoMDEM().fit(np.random.default_rng(0).normal(size=(4, 600)), [0, 1, 0, 1])
    for original in AutoMDEM(half_life=9), AutoMDEM().partial_fit([[1]], [None]), wide:
        assert AutoMDEM.from_state(original.to_state()).to_state() == original.to_state()


def test_a_file_of_format_1_still_opens():
    """Never write that file anew. Its model has streamed 60 rows, of which some still wait."""
    loaded = AutoMDEM.load(STORED / "0.1.0/auto-mdem-v1.json")
    assert (loaded.half_life, loaded.sample_size) == (100, 20)
    rows = [[-1, 0.5, 500, "d"], [2, 3, None, "b"], [5, 9, 504, "c"]]
    assert loaded.predict(rows).tolist() == ["x", "y", "z"]
    surest = loaded.predict_proba(rows).max(axis=1)
    np.testing.assert_allclose(surest, [0.9935, 0.8674, 0.9755], atol=1e-3)
    assert loaded.partial_fit(rows, ["x", "y", "w"]).classes_.tolist() == ["w", "x", "y", "z"]


STATE = model().fit(*mixed(30)).to_state()


@pytest.mark.parametrize(
    "damage",
    [
        lambda learned: learned.pop("margins"),
        lambda learned: learned.update(rows=2),
        lambda learned: learned["sample"]["X"].pop(),
        lambda learned: learned["sample"]["X"].__setitem__(3, 4.0),
        lambda learned: learned["sample"]["y"].__setitem__(0, 3),
        lambda learned: learned["sample"]["weights"].__setitem__(0, 0.0),
        lambda learned: learned["margins"].update(weight=[0, 0, 0]),
        lambda learned: learned["comoments"]["covariance"].append(1.0),
        lambda learned: learned["comoments"]["mean"].__setitem__(0, None),
    ],
)
def test_a_damaged_state_is_refused(damage):
    state = copy.deepcopy(STATE)
    damage(state["learned"])
    with pytest.raises(DataError, match="damaged"):
        AutoMDEM.from_state(state)
