import numpy as np
import pytest

from mdem_ref.evaluation.splits import Folds, JavaRandom
from tests.examples import make_examples
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances


@pytest.mark.weka
@pytest.mark.parametrize("seed", [0, 1, -7, 2**40])
def test_draws_equal_javas(seed):
    # Half of the draws below 2**30 + 1 are discarded, and a power of two has its own rule.
    bounds = [*range(1, 5000), *[2**30 + 1] * 50, 2**30, 2**31 - 1]
    java, ours = java_class("java.util.Random")(seed), JavaRandom(seed)
    for _ in range(2):
        assert ours.next_ints(np.array(bounds)).tolist() == [java.nextInt(b) for b in bounds]


@pytest.mark.weka
@pytest.mark.parametrize("stratify", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_folds_equal_wekas_row_for_row(seed, stratify):
    generator = np.random.default_rng(seed)
    rows = int(generator.integers(2, 150))
    count = rows if seed == 0 else int(generator.integers(2, min(rows, 12) + 1))
    y = generator.integers(-1, 5, rows)
    data = to_instances(make_examples(np.arange(rows), y))
    random = java_class("java.util.Random")(seed)
    data.randomize(random)
    if stratify:
        data.stratify(count)
    for fold, (train, test) in enumerate(Folds(y, count, seed, stratify)):
        assert train.tolist() == list(data.trainCV(count, fold, random).attributeToDoubleArray(0))
        assert test.tolist() == list(data.testCV(count, fold).attributeToDoubleArray(0))


def test_a_fold_is_the_same_whenever_it_is_made():
    y = np.arange(53) % 3
    in_order = list(Folds(y, 5))
    assert np.array_equal(Folds(y, 5)[3][0], in_order[3][0])
    assert sorted(np.concatenate([test for _, test in in_order])) == list(range(53))
    assert all(sorted([*train, *test]) == list(range(53)) for train, test in in_order)
