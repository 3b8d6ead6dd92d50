"""A squared displacement is a sum with one term for each attribute. These are the terms."""

from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import blocks
from mdem_ref.mdem.estimator import MDEM
from mdem_ref.mdem.moments import BLOCK_CELLS
from mdem_ref.mdem.sparse import squared_terms


def displacement_terms(estimator: MDEM, X: Any, classes: Ints) -> Floats:
    """(rows, attributes). Row i adds up to the square of its displacement of `classes[i]`.

    A nominal attribute's term is the sum over its labels' columns, and a missing value's is 0.
    """
    model, rows = estimator._to_predict(X)
    polynomials, factors = model.scoring.terms, model.scoring.factors
    starts = model.indicators.starts
    spanned = np.flatnonzero(np.diff(starts))  # A nominal attribute may have no labels.
    terms = np.zeros(rows.shape)
    for block in blocks(len(classes), max(BLOCK_CELLS // max(polynomials[0].size, 1), 1)):
        values = model.indicators.expand(rows[block])
        with np.errstate(over="ignore", invalid="ignore"):  # Only where the factor is 0.
            squares = squared_terms(polynomials[classes[block]], factors, values)
        squares[np.isnan(values) | (factors == 0)] = 0
        terms[block, spanned] = np.add.reduceat(squares, starts[spanned], axis=1)
    return terms
