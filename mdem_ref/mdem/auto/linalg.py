"""The inverse Cholesky factor, which NumPy lacks and which takes most of AutoMDEM's time."""

import numpy as np

from mdem_ref.core.arrays import Floats


def whitener(matrix: Floats) -> Floats:
    """The upper triangular W for which W @ W.T is the inverse of a positive definite matrix.

    Working by halves turns most of it into matrix products, several times quicker than `inv`.
    """
    white = np.zeros(matrix.shape)
    _fill(white, matrix)
    return white


def _fill(white: Floats, matrix: Floats) -> None:
    if len(matrix) <= 32:
        white[:] = np.linalg.inv(np.linalg.cholesky(matrix).T)
        return
    top, bottom = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    _fill(white[top, top], matrix[top, top])
    link = white[top, top].T @ matrix[top, bottom]
    _fill(white[bottom, bottom], matrix[bottom, bottom] - link.T @ link)
    white[top, bottom] = white[top, top] @ -link @ white[bottom, bottom]
