from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mdem_ref import IPPM, reference
from tests.kernel_paths import each_path  # noqa: F401
from tests.random_rows import awkward_rows, cuts, worded_rows

RULES = list(enumerate(product(["local", "global"], ["all", "kept"], [None, 1, 2, 5, 12, 99])))


def settings(seed, memory, admit, neighbours):
    sizes = {"window": (9, 1, 14, 100)[seed % 7 % 4], "bins": 2 + seed % 3, "horizon": 3 + seed}
    return sizes | {
        "memory": memory,
        "admit": admit,
        "neighbours": neighbours,
        "min_class": seed % 3,
    }


@pytest.mark.parametrize(("seed", "rules"), RULES)
def test_verdicts_equal_the_reference_however_the_stream_is_cut(seed, rules):
    X, y, _, options = awkward_rows(seed, 45)
    X[:, 0] += 1e9
    options |= settings(seed, *rules)
    exact = reference.IPPM(**options).judge(X.tolist(), y.tolist())
    whole, in_pieces = IPPM(**options), IPPM(**options)
    verdicts = whole.judge(X, y)
    assert verdicts.keep.tolist() == exact.keep
    assert verdicts.suggested.tolist() == exact.suggested
    assert_allclose(verdicts.scores, np.array(exact.scores, float), rtol=1e-12)
    pieces = [in_pieces.judge(X[rows], y[rows]).scores for rows in cuts(seed, len(X))]
    assert np.vstack(pieces).tolist() == verdicts.scores.tolist()
    assert in_pieces.to_state() == whole.to_state()


@pytest.mark.parametrize(("seed", "rules"), RULES[::2])
def test_labels_and_classes_may_turn_up_late(seed, rules):
    X, y = worded_rows(seed)
    options = settings(seed, *rules)
    whole, singly = IPPM(**options), IPPM(**options)
    expected = reference.IPPM(**options).filter(X, y)
    assert whole.filter(X, y).tolist() == expected
    assert list(map(singly.filter_one, X, y)) == expected
    assert singly.to_state() == whole.to_state()
