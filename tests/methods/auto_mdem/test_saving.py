import copy
import gzip
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from mdem_ref.base.errors import DataError
from mdem_ref.methods.auto_mdem.blend import LeaveOneOutBlend
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from tests.methods.auto_mdem.rows import as_objects, mixed, model
from tests.release.samples import mixed_rows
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


def _insects(seed, count):
    """X, y and the weights of the release's made-up rows."""
    lines = mixed_rows(seed, count).splitlines()[-count:]
    cells = np.array([line.split(",") for line in lines], object)
    cells[cells == "?"] = None
    frame = pd.DataFrame(cells[:, :2].astype(float), columns=["length", "mass"])
    frame["colour"] = pd.Categorical(cells[:, 2], ["red", "green", "blue"])
    classes = pd.Categorical(cells[:, 3], ["ant", "bee", "fly"])
    return frame, classes, [float(cell.strip("{}")) for cell in cells[:, 4]]


def test_a_model_with_trees_of_release_0_2_keeps_all_that_it_learned(tmp_path):
    """It answers as today's method does from the same rows, and after an update and a merge too."""
    path = tmp_path / "model.json"
    path.write_bytes(gzip.decompress((STORED / "0.2.0/mdem-auto-trees.json.gz").read_bytes()))
    rows, later = _insects(3, 2250), _insects(4, 200)
    old, new = AutoMDEM.load(path), AutoMDEM().fit(*rows)
    expected = new.predict_proba(later[0])
    assert "booster" in new._blend().experts or "forest" in new._blend().experts
    np.testing.assert_allclose(old.predict_proba(later[0]), expected, rtol=0, atol=1e-9)

    old.save(path)
    expected = new.partial_fit(*later).predict_proba(later[0])
    updated = AutoMDEM.load(path).partial_fit(*later)
    merged = AutoMDEM().fit(*later).merge(old)
    for each in updated, merged:
        np.testing.assert_allclose(each.predict_proba(later[0]), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("rows", "held"), [(300, 300), (2300, 0)])
def test_the_file_alone_predicts_and_builds_nothing(tmp_path, monkeypatch, rows, held):
    X, y = mixed(rows, gaps=0)
    X[:, 1], y = np.random.default_rng(1).random(rows), y + 3 * (np.sin(4 * X[:, 0]) > 0)
    original, path = AutoMDEM(nominal={3: 4}).fit(X, y), tmp_path / "model.json"
    original.save(path)
    assert original.rows_held == held
    assert not any(repr(value) in path.read_text() for value in X[:50, 0].tolist())
    (tmp_path / "model.json.state").rename(tmp_path / "aside")

    with monkeypatch.context() as patch:
        patch.delattr(LeaveOneOutBlend, "__init__")
        loaded, probe = AutoMDEM.load(path), mixed(100, 1)[0]
        for each in loaded, pickle.loads(pickle.dumps(loaded)):
            found = each.predict_proba(probe)
            np.testing.assert_allclose(found, original.predict_proba(probe), rtol=0, atol=1e-12)
    for learn in (
        lambda: loaded.partial_fit(X, y),
        lambda: loaded.merge(original),
        lambda: original.merge(loaded),
    ):
        with pytest.raises(DataError, match=r"model\.json\.state"):
            learn()

    (tmp_path / "aside").rename(tmp_path / "model.json.state")
    for each in loaded, original:
        each.partial_fit(X[:9] * np.array([2, 1, 1, 1]), y[:9])
    assert loaded.to_state() == original.to_state()


FITTED = STORED / "fitted-auto-mdem.json"


def test_stored_predictors_keep_their_answers():
    """Never write that file anew. Between them, its predictors have every kind of expert."""
    stored, experts = json.loads(FITTED.read_text()), set()
    for case in stored["cases"]:
        blend = LeaveOneOutBlend.from_state(case["predictor"])
        found = blend.probabilities(np.array(stored["rows"], float))
        np.testing.assert_allclose(found, case["probabilities"], rtol=0, atol=1e-10)
        experts.update(blend.experts)
    assert len(experts) == 6


@pytest.mark.parametrize(
    "damage",
    [
        lambda trees: trees._column.__setitem__(0, -1),
        lambda trees: trees._column.__setitem__(0, 99),
        lambda trees: trees._column.__setitem__(slice(None), trees._column[::-1]),
        lambda trees: trees._column.__setitem__(0, -2),
        lambda trees: (trees._low.fill(9), trees._high.fill(0)),  # It spills into the column.
        lambda trees: setattr(trees, "_values", trees._values[:-1]),
        lambda trees: setattr(trees, "_values", trees._values.repeat(99, axis=1)),
        lambda trees: trees._first.__setitem__(0, 99),
        lambda trees: trees._first.__setitem__(0, -1),
        lambda trees: trees.sizes.__setitem__(0, 1),
    ],
)
def test_damaged_trees_are_refused_before_a_row_goes_down_them(damage):
    stored = json.loads(FITTED.read_text())
    blend = LeaveOneOutBlend.from_state(stored["cases"][1]["predictor"])
    damage(blend.forest._trees)
    with pytest.raises(ValueError, match="its trees"):
        blend.probabilities(np.array(stored["rows"], float))


STATE = model().fit(*mixed(30)).to_state()


@pytest.mark.parametrize(
    "damage",
    [
        lambda learned: learned.pop("margins"),
        lambda learned: learned["predictor"].update(width=7),
        lambda learned: learned["predictor"]["weights"].update(data="AAAA"),
        lambda learned: learned["predictor"]["low"].update(shape=[9]),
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
