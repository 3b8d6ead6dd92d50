"""Properties that hold on every stream."""

import json
import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from mdem_ref import AutoIPPM, DataError
from tests.methods.auto_ippm.streams import awkward, flip, plane


def noisy_plane(rows):
    X, true = plane(rows)
    return X, flip(true, 0.2)[0]


@pytest.mark.parametrize(("seed", "calls"), [(0, 900), (1, 2), (2, 7), (3, 60), (4, 300)])
def test_any_chunking_gives_the_same_to_the_last_bit(seed, calls):
    X, y = awkward(900, seed)
    whole, pieces = AutoIPPM(200), AutoIPPM(200)
    expected = whole.judge(X, y)
    assert not expected.keep.all()
    cuts = np.random.default_rng(seed).choice(np.arange(1, 900), calls - 1, replace=False)
    for start, stop in pairwise([0, *sorted(cuts), 900]):
        verdicts = pieces.judge(X[start:stop], y[start:stop])
        columns = [list(whole.classes_).index(label) for label in pieces.classes_]
        assert verdicts.keep.tolist() == expected.keep[start:stop].tolist()
        assert list(verdicts.suggested) == list(expected.suggested[start:stop])
        assert np.array_equal(verdicts.scores, expected.scores[start:stop, columns])
    assert pieces.to_state() == whole.to_state()


def test_many_attributes_and_classes_chunk_to_the_last_bit_too():
    random = np.random.default_rng(0)
    y = random.integers(12, size=300)
    X = random.normal(size=(12, 150))[y] + random.normal(size=(300, 150))
    auto = AutoIPPM(classes=range(12))
    scores = [auto.judge(X[row : row + 1], y[row : row + 1]).scores[0] for row in range(300)]
    assert np.array_equal(scores, AutoIPPM(classes=range(12)).judge(X, y).scores)


@pytest.mark.parametrize("row", [333, 700, 1234])
def test_a_score_sees_neither_its_own_label_nor_a_later_row(row):
    X, y = noisy_plane(1500)
    before = AutoIPPM().judge(X, y).scores
    X[row + 1 :], y[row:] = -X[row + 1 :], 1 - y[row:]
    after = AutoIPPM().judge(X, y).scores
    assert np.array_equal(before[: row + 1], after[: row + 1])
    assert not np.array_equal(before[row + 1], after[row + 1])


def test_units_and_the_names_of_classes_do_not_matter():
    X, y = noisy_plane(1000)
    rescaled = np.exp(9 * X) * [1e-200, 1, 1e200, 7]
    renamed = np.array(["yes", "no"])[y]
    assert np.array_equal(AutoIPPM().filter(rescaled, renamed), AutoIPPM().filter(X, y))


def test_frames_lists_and_codes_agree():
    X, y = awkward(600, 0)
    expected = AutoIPPM().filter(X, y)
    frame = pd.DataFrame(X).astype({0: float, 1: "category", 2: float, 3: "category"})
    assert np.array_equal(AutoIPPM().filter(frame, pd.Series(y)), expected)
    for column in (1, 3):
        frame[column] = frame[column].cat.codes.replace(-1, np.nan)
    declared = AutoIPPM(classes=["c", "unused", "a", "b"], nominal={1: 9, 3: 2})
    assert np.array_equal(declared.filter(frame.to_numpy(float), y), expected)


def test_rows_without_a_label_are_kept():
    X, y = awkward(900, 0)
    unlabelled = np.array([label is None for label in y])
    verdicts = AutoIPPM().judge(X, y)
    assert verdicts.keep[unlabelled].all()
    assert set(verdicts.suggested[unlabelled]) == {None}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("window", [1, 7, 10**5])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.empty((0, 2)), []),
        ([[1.0]], ["a"]),
        (np.ones((80, 2)), ["a"] * 80),
        (np.ones((80, 2)), [None] * 80),
        (np.full((80, 2), np.nan), [0, 1] * 40),
        ([[1e308], [-1e308]] * 40, [0, 1] * 40),
        (np.arange(80.0)[:, None], range(80)),
    ],
)
def test_degenerate_streams_are_kept_whole(X, y, window):
    auto = AutoIPPM(window)
    verdicts = auto.judge(X, y)
    assert verdicts.keep.tolist() == [True] * len(y)
    assert np.isfinite(verdicts.scores).all()
    assert auto.noise_rate_ == 0
    assert AutoIPPM.from_state(auto.to_state()).to_state() == auto.to_state()


def test_too_many_classes_are_refused_and_change_nothing():
    auto = AutoIPPM()
    auto.filter(*noisy_plane(100))
    before = auto.to_state()
    with pytest.raises(DataError, match="at most 1,000 classes"):
        auto.filter(np.ones((1001, 4)), range(1001))
    assert auto.to_state() == before


@pytest.mark.parametrize("window", [0, -1, 2.5, "9", None])
def test_a_bad_window_is_refused(window):
    with pytest.raises(DataError, match="window must be a whole number"):
        AutoIPPM(window)


@pytest.mark.parametrize(
    ("window", "width", "classes", "cause"),
    [
        (5000, 9998, 2, "window of at most 2,000"),
        (10, 10_001, 2, "at most 10,000 attributes"),
        (1000, 5000, 500, "at most 200 classes"),
    ],
)
def test_sizes_past_the_limits_are_refused(window, width, classes, cause):
    with pytest.raises(DataError, match=cause):
        AutoIPPM(window, classes=range(classes)).filter(np.ones((1, width)), [0])


_SCRIPT = """
import json, sys
import numpy as np
from mdem_ref import AutoIPPM
from mdem_ref.runtime.kernels import expect_work
expect_work(10**9)
verdicts = AutoIPPM(200).judge(*json.load(sys.stdin))
heavy = [name for name in ("pandas", "scipy", "numba") if name in sys.modules]
print(json.dumps([verdicts.keep.tolist(), verdicts.scores.tolist(), heavy]))
"""


def test_numpy_alone_gives_the_same_as_numba():
    pytest.importorskip("numba")

    def run(no_numba):
        done = subprocess.run(
            [sys.executable, "-c", _SCRIPT],
            input=json.dumps(awkward(900, 0)),
            env=os.environ | {"MDEM_NO_NUMBA": no_numba},
            capture_output=True,
            text=True,
            check=True,
        )
        return json.loads(done.stdout)

    *plain, plain_imports = run("1")
    *compiled, compiled_imports = run("0")
    assert plain == compiled
    assert plain_imports == []
    assert "numba" in compiled_imports
