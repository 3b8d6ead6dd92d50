import json

import numpy as np
import pytest

from mdem_ref import AutoIPPM, DataError
from tests.methods.auto_ippm.streams import awkward
from tests.stored import STORED


def test_a_filter_restored_at_any_point_goes_on_exactly():
    X, y = awkward(900, 0)
    whole = AutoIPPM(200, classes=list("abc"))
    expected = whole.judge(X, y)
    auto = AutoIPPM(200, classes=list("abc"))
    for start in range(0, 900, 3):
        auto = AutoIPPM.from_state(json.loads(json.dumps(auto.to_state())))
        verdicts = auto.judge(X[start : start + 3], y[start : start + 3])
        assert np.array_equal(verdicts.keep, expected.keep[start : start + 3])
        assert np.array_equal(verdicts.scores, expected.scores[start : start + 3])
    assert auto.to_state() == whole.to_state()


def test_a_file_of_format_1_opens_and_goes_on():
    """Never write these files again: they stand for those that users have."""
    auto = AutoIPPM.load(STORED / "0.1.0/auto-ippm-v1.json")
    then = json.loads((STORED / "0.1.0/auto-ippm-v1-next-rows.json").read_text())
    assert (auto.window, auto.noise_rate_) == (100, then["noise_rate"])
    verdicts = auto.judge(then["X"], then["y"])
    assert np.flatnonzero(~verdicts.keep).tolist() == then["purged"]
    assert verdicts.scores[-1] == pytest.approx(then["last_scores"])


def leaves(state, path=()):
    for key, value in state.items():
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [(*path, key)]


@pytest.mark.parametrize("damage", ["remove", "text", "shorten"])
def test_damage_anywhere_is_refused(damage):
    text = (STORED / "0.1.0/auto-ippm-v1.json").read_text()
    for *parents, key in leaves(json.loads(text)["state"]["learned"]):
        state = json.loads(text)["state"]
        holder = state["learned"]
        for parent in parents:
            holder = holder[parent]
        if damage == "remove":
            del holder[key]
        elif damage == "text":
            holder[key] = "text"
        else:
            holder[key] = holder[key][:-1] if isinstance(holder[key], list) else -99
        with pytest.raises(DataError, match="damaged"):
            AutoIPPM.from_state(state)
