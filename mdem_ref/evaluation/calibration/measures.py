"""What may stand for accuracy in a calibration. Each is on a scale that ends at 100."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.fold import checked_predictions
from mdem_ref.evaluation.metrics import Confusion, ratio
from mdem_ref.learners.predictions import predict
from mdem_ref.learners.protocol import Model
from mdem_ref.learners.timing import untimed


@dataclass(frozen=True)
class Measure:
    title: str
    of: Callable[[Model, Examples], float]


def _from_confusion(figure: Callable[[Confusion], float]) -> Callable[[Model, Examples], float]:
    def measure(model: Model, test: Examples) -> float:
        predicted = model.predict(test.X)
        with untimed():
            return figure(Confusion.of(test, checked_predictions(predicted, test)))

    return measure


def _roc(model: Model, test: Examples) -> float:
    if (scores := predict(model, test.X, len(test.schema.classes)).scores) is None:
        raise TypeError("it gives no scores, which the ROC area needs")
    with untimed():
        return 100 * roc_area(test, scores)


def roc_area(test: Examples, scores: Floats) -> float:
    """Each class against the rest, averaged by the classes' weights as in Weka."""
    weights = np.bincount(test.y, test.weights)
    total = sum(
        weights[code] * _binary_area(test.y == code, scores[:, code], test.weights)
        for code in np.flatnonzero(weights)
    )
    return ratio(total, weights.sum())


def _binary_area(positive: Bools, scores: Floats, weights: Floats) -> float:
    """The chance that a positive row outranks a negative one. A tie counts half."""
    ranks = np.unique(np.where(np.isnan(scores), -math.inf, scores), return_inverse=True)[1]
    good, bad = np.bincount(ranks, weights * positive), np.bincount(ranks, weights * ~positive)
    return ratio(float(good @ (bad.cumsum() - bad / 2)), good.sum() * bad.sum())


MEASURES = {
    "accuracy": Measure("accuracy", _from_confusion(lambda matrix: matrix.accuracy)),
    "kappa": Measure("kappa × 100", _from_confusion(lambda matrix: 100 * matrix.kappa)),
    "f1": Measure("macro F1 × 100", _from_confusion(lambda matrix: 100 * matrix.macro_f1)),
    "roc": Measure("ROC area × 100", _roc),
}


def find_measure(name: str) -> Measure:
    if name.lower() not in MEASURES:
        raise DataError(
            f"there is no measure {name!r}.{did_you_mean(name, MEASURES)} "
            f"Use one of {', '.join(MEASURES)}."
        )
    return MEASURES[name.lower()]
