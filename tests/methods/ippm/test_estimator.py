import pickle

import numpy as np
import pandas as pd
import pytest

from mdem_ref import IPPM, DataError
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from tests.kernel_paths import forced
from tests.random_rows import awkward_rows


@pytest.mark.parametrize("memory", ["local", "global"])
def test_numba_changes_no_bit(memory):
    X, y, _, options = awkward_rows(0, 1500)
    scores = []
    for path in "plain", "compiled":
        with forced(path):
            scores.append(IPPM(memory=memory, **options).judge(X, y).scores.tobytes())
    assert scores[0] == scores[1]


def test_a_window_longer_than_the_stream_takes_no_memory():
    ippm = IPPM(2_000_000_000, horizon=5)
    ippm.filter([[1], [2]], ["a", "b"])
    assert len(pickle.dumps(ippm)) < 10_000


def test_a_series_is_matched_by_name():
    X, y, _, _ = awkward_rows(0)
    frame, singly = pd.DataFrame(X, columns=list("abcde")), IPPM(min_class=1)
    keep = [singly.filter_one(row.iloc[:: (-1) ** i], y[i]) for i, row in frame.iterrows()]
    assert keep == IPPM(min_class=1).filter(frame, y).tolist()


def test_too_many_labels_are_refused_and_change_nothing():
    ippm = IPPM()
    ippm.filter([[0, "a"]], [0])
    state = ippm.to_state()
    with pytest.raises(DataError, match="limit of 100,000,000"):
        ippm.filter([[1, f"id{n}"] for n in range(12_000)], [0] * 12_000)
    assert ippm.to_state() == state


@pytest.mark.parametrize(
    "wrong",
    [{"window": 0}, {"window": 2.5}, {"memory": "lokal"}, {"admit": None}, {"neighbours": 0},
     {"bins": True}, {"horizon": 10**9}, {"min_class": -1}],
)  # fmt: skip
def test_bad_parameters(wrong):
    with pytest.raises(DataError, match=next(iter(wrong))):
        IPPM(**wrong)


def test_it_finds_flipped_labels_in_electricity(public_data):
    rows = load_examples(public_data / "electricity.arff", ReadOptions())
    flipped = np.random.default_rng(1).random(len(rows)) < 0.3
    purged = ~IPPM(nominal=rows.schema.nominal).filter(rows.X, rows.y ^ flipped)
    assert 2 * (purged & flipped).sum() / (purged.sum() + flipped.sum()) >= 0.67
