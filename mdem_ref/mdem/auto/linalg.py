"""The one matrix operation that NumPy lacks, and that takes most of AutoMDEM's time."""

import numpy as np

from mdem_ref.core.arrays import Floats


def whitener(matrix: Floats) -> Floats:
    """The upper triangular W for which W @ W.T is the inverse of a positive definite matrix.

    Working by halves turns most of it into matrix products, several times quicker than `inv`.
    """
    if len(matrix) <= 32:
        return np.linalg.inv(np.linalg.cholesky(matrix).T).astype(np.float64, copy=False)
    half = len(matrix) // 2
    white = np.zeros_like(matrix)
    first = white[:half, :half] = whitener(matrix[:half, :half])
    link = first.T @ matrix[:half, half:]
    second = white[half:, half:] = whitener(matrix[half:, half:] - link.T @ link)
    white[:half, half:] = -(first @ link) @ second
    return white
