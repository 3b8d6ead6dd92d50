import numpy as np
import pytest

from mdem_ref.data.noise import AttributeNoise
from tests.streams import in_chunks, make_stream


def counting_rows(rows):
    """Each value is its row's number, so it shows where it was taken from."""
    data = make_stream(rows)
    data.X[:] = np.arange(rows)[:, np.newaxis]
    return data


def test_values_come_from_the_last_thousand_earlier_rows():
    data = counting_rows(5000)
    noisy, scrambled = AttributeNoise(0.3, 1).apply(data)
    back = data.X - noisy.X
    assert scrambled.mean() == pytest.approx(0.3, abs=0.02)
    assert not back[~scrambled].any()
    assert (back[scrambled].min(), back[scrambled].max()) == (1, 1000)
    assert (back[scrambled, 0] != back[scrambled, 1]).mean() > 0.95
    assert np.array_equal(noisy.y, data.y)
    assert np.array_equal(data.X, counting_rows(5000).X)


@pytest.mark.parametrize("size", [1, 7, 1500])
def test_chunks_change_nothing(size):
    data, noise = counting_rows(2200), AttributeNoise(0.5, 3)
    pieces = [noise.apply(chunk)[0].X for chunk in in_chunks(data, size)]
    assert np.array_equal(np.concatenate(pieces), AttributeNoise(0.5, 3).apply(data)[0].X)
