"""AutoMDEM as a Learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.settings import parse_settings
from mdem_ref.mdem.auto.estimator import SAMPLE_SIZE, AutoMDEM


class AutoMdemLearner:
    def __init__(self, options: Sequence[str] = ()) -> None:
        self._settings = parse_settings(
            "mdem-auto", options, {"half_life": _half_life, "sample_size": int}
        )
        AutoMDEM(**self._settings)  # Refuses bad settings before the job.

    def estimator(self, schema: Schema, **defaults: Any) -> AutoMDEM:
        classes = range(len(schema.classes))
        return AutoMDEM(**defaults | self._settings, classes=classes, nominal=schema.nominal)

    def fit(self, train: Examples) -> "_Fitted":
        estimator = self.estimator(train.schema).fit(train.X, train.labels, train.weights)
        estimator.predict(train.X[:0])  # It blends on first use, and that is training time.
        return _Fitted(estimator)

    def start(self, schema: Schema, window: int) -> "_Online":
        """It forgets at about the pace of the learners that are refitted on the window."""
        half_life = max(window // 4, 2)
        sample_size = min(half_life, SAMPLE_SIZE)
        return _Online(self.estimator(schema, half_life=half_life, sample_size=sample_size))


def _half_life(text: str) -> float | None:
    return None if text == "none" else float(text)


@dataclass(frozen=True)
class _Fitted:
    estimator: AutoMDEM

    def predict(self, X: Floats) -> Ints:
        return np.asarray(self.estimator.predict(X), dtype=np.int64)

    def scores(self, X: Floats) -> Floats:
        return self.estimator.predict_proba(X)


class _Online:
    def __init__(self, estimator: AutoMDEM) -> None:
        self.estimator = estimator
        half_life = estimator.half_life
        self.method = f"in batches, half-life {half_life:,.0f}" if half_life else "in batches"

    def test_then_train(self, rows: Examples, learn: Bools) -> Ints:
        labels = self.estimator.test_then_train(rows.X, rows.labels, rows.weights, learn)
        return np.asarray(labels, dtype=np.int64)
