import numpy as np
import pytest

from mdem_ref import MDEM
from mdem_ref.methods.mdem import moments
from tests.kernel_paths import each_path  # noqa: F401


@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("classes", [1, 3, 12])
def test_pooling_gives_the_same_bits_as_combining(order, classes):
    generator = np.random.default_rng(order)
    X, y = generator.normal(1000, 3, (200, 4)), generator.integers(classes, size=200)
    X[y == 0, 1], X[:, 2] = np.nan, np.nan
    sums = MDEM(order).fit(X, y, generator.random(200) + 0.5)._model.moments.sums
    moments.pool.choose(0)(sums)
    assert np.array_equal(sums[-1], moments._combined(sums[:-1]))
