"""A squared displacement is a sum with one term for each attribute. These are the terms."""

from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import blocks
from mdem_ref.mdem.estimator import MDEM
from mdem_ref.mdem.moments import BLOCK_CELLS


def displacement_terms(estimator: MDEM, X: Any, classes: Ints) -> Floats:
    """(rows, attributes). Row i adds up to the square of its displacement of `classes[i]`.

    A nominal attribute's term is the sum over its labels' columns, and a missing value's is 0.
    """
    model, rows = estimator._to_predict(X)
    polynomials, factors, _, _ = model._scoring
    starts = model.indicators.starts
    spanned = np.flatnonzero(np.diff(starts))  # A nominal attribute may have no labels.
    terms = np.zeros(rows.shape)
    for block in blocks(len(classes), max(BLOCK_CELLS // max(polynomials[0].size, 1), 1)):
        *coefficients, origin, mean = np.moveaxis(polynomials[classes[block]], 2, 0)
        delta = model.indicators.expand(rows[block]) - origin - mean
        moved = np.zeros_like(delta)
        with np.errstate(over="ignore", invalid="ignore"):  # Only where the factor is 0.
            for coefficient in reversed(coefficients):
                moved = moved * delta + coefficient
            squares = np.where(np.isnan(delta) | (factors == 0), 0, (moved * factors) ** 2)
        terms[block, spanned] = np.add.reduceat(squares, starts[spanned], axis=1)
    return terms
