"""What only further learning needs is saved in MODEL.state, beside the model."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from mdem_ref import MDEM, DriftMDEM
from mdem_ref.base.errors import DataError, DataNote

X, Y = [[1.5], [2.5], [7.25], [8.25]], ["a", "a", "b", "b"]


class Hoarder(MDEM):
    """It keeps its rows, though it predicts without them."""

    _learning_only = ("rows",)

    def _learn(self, known, batch):
        super()._learn(known, batch)
        self.rows = (self.rows if known.width else []) + batch.X.ravel().tolist()

    def _learned_state(self):
        return super()._learned_state() | {"rows": self.rows}

    def _restore(self, learned):
        super()._restore(learned)
        self.rows = learned.get("rows")


@pytest.fixture
def path(tmp_path):
    Hoarder().fit(X, Y).save(tmp_path / "m.json")
    return tmp_path / "m.json"


def state_of(path):
    return Path(f"{path}.state")


def rows_after_learning(path):
    return Hoarder.load(path).partial_fit([[9.0]], ["b"]).rows


def test_the_rows_are_in_a_private_file_that_only_learning_reads(path):
    assert '"rows":[' not in path.read_text()
    assert "7.25" in state_of(path).read_text()
    assert os.name == "nt" or state_of(path).stat().st_mode & 0o777 == 0o600
    model = Hoarder.load(path)
    assert model.predict([[8]]).tolist() == ["b"]
    assert model.rows is None
    assert rows_after_learning(path) == [1.5, 2.5, 7.25, 8.25, 9.0]


def test_a_state_and_a_pickle_are_whole(path):
    state, pickled = Hoarder.load(path).to_state(), pickle.dumps(Hoarder.load(path))
    state_of(path).unlink()
    assert Hoarder.from_state(state).rows == pickle.loads(pickled).rows == [1.5, 2.5, 7.25, 8.25]


def test_a_model_alone_predicts_and_can_be_fitted_anew_but_learns_no_more(path):
    model = Hoarder.load(path.rename(path.with_name("new.json")))
    assert model.predict([[2]]).tolist() == ["a"]
    for learn in model.partial_fit, model.test_then_train:
        with pytest.raises(DataError, match=r"needs new\.json\.state beside it, which is missing"):
            learn(X, Y)
    with pytest.warns(DataNote, match="only to predict"):
        model.save(again := path.with_name("again.json"))
    shutil.copy(state_of(path), state_of(again))
    assert len(rows_after_learning(again)) == 5
    assert len(model.fit(X, Y).partial_fit(X, Y).rows) == 8


def test_the_state_of_another_model_or_a_damaged_one_is_refused(path):
    text = state_of(path).read_text()
    Hoarder().fit(X[::-1], Y).save(other := path.with_name("other.json"))
    shutil.copy(state_of(other), state_of(path))
    with pytest.raises(DataError, match="belongs to another model"):
        rows_after_learning(path)
    state_of(path).write_text(text.replace("7.25", "7.26"))
    with pytest.raises(DataError, match=r"m\.json\.state: the saved state is damaged"):
        rows_after_learning(path)


def test_saving_again_takes_the_state_along_from_any_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    model = Hoarder.load("m.json")
    monkeypatch.chdir(path.parent.parent)
    model.save(copy := path.with_name("copy.json"))
    Hoarder.load(path).save(path)
    assert len(rows_after_learning(copy)) == len(rows_after_learning(path)) == 5


@pytest.mark.parametrize("renames", range(3))
def test_a_kill_at_any_step_loses_nothing_even_twice(path, monkeypatch, renames):
    real = Path.replace

    def replace(source, target):
        if next(steps) == renames:
            raise KeyboardInterrupt
        return real(source, target)

    for _ in range(2):
        steps, model = iter(range(9)), Hoarder.load(path).partial_fit(X, Y)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            with pytest.raises(KeyboardInterrupt):
                model.save(path)
        assert len(rows_after_learning(path)) == len(model.rows) + 1 - 4 * (renames < 2)
    model.save(path)
    left = {each.name for each in path.parent.iterdir() if each.suffix != ".lock"}
    assert left == {"m.json", "m.json.state"}


def test_only_a_learning_state_is_replaced_or_removed(path):
    MDEM().fit(X, Y).save(path)
    assert not state_of(path).exists()
    state_of(path).write_text("mine")
    MDEM().fit(X, Y).save(path)
    with pytest.raises(DataError, match="would replace this file"):
        Hoarder().fit(X, Y).save(path)
    assert state_of(path).read_text() == "mine"


def test_a_device_gets_the_model_alone():
    with pytest.warns(DataNote, match="only to predict"):
        Hoarder().fit(X, Y).save(os.devnull)
    assert not state_of(os.devnull).exists()


def test_rows_held_counts_the_rows_that_can_be_found_in_the_state():
    values = np.random.default_rng(0).normal(size=(300, 1))
    model = DriftMDEM(window=50).fit(values, values[:, 0] > 0)
    parts = model.to_state()["learned"]  # A standardiser has columns' sorted values, not rows.
    text = str([part for name, part in parts.items() if "standardiser" not in name])
    assert model.rows_held == sum(repr(value) in text for value in values[:, 0].tolist()) >= 25
    assert MDEM().fit(X, Y).rows_held == DriftMDEM().rows_held == 0
