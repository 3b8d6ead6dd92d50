"""AutoMDEM as a Learner."""

from dataclasses import dataclass
from typing import Any

from mdem_ref.core.arrays import Bools
from mdem_ref.core.sparse import Matrix
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.predictions import likeliest
from mdem_ref.learners.protocol import Method, Prediction
from mdem_ref.mdem.auto.estimator import AutoMDEM
from mdem_ref.mdem.auto.summary import SAMPLE_SIZE


class AutoMdemLearner:
    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        AutoMDEM(**settings)  # Refuses bad settings before the job.

    def estimator(self, schema: Schema, **defaults: Any) -> AutoMDEM:
        return AutoMDEM(**defaults | self._settings, **schema.declared)

    def fit(self, train: Examples) -> "_Fitted":
        estimator = self.estimator(train.schema).fit(train.matrix, train.labels, train.weights)
        estimator.predict(train.matrix[:0])  # It blends on first use, and that is training time.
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

    def predict(self, X: Matrix) -> Prediction:
        return likeliest(self.estimator.predict_proba(X))

    def predict_rows(self, rows: Examples) -> Prediction:
        return self.predict(rows.matrix)


class _Online:
    def __init__(self, estimator: AutoMDEM) -> None:
        self.estimator = estimator
        half_life = estimator.half_life
        self.method = f"in batches, half-life {half_life:,.0f}" if half_life else "in batches"

    def test_then_train(self, rows: Examples, learn: Bools) -> Prediction:
        return self.test_some_then_train(rows, learn, None)

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools | None) -> Prediction:
        arguments = rows.X, rows.labels, rows.weights, learn
        return likeliest(self.estimator.test_then_train_proba(*arguments, asked=asked))


METHOD = Method(
    "mdem-auto",
    AutoMdemLearner,
    {"half_life": _half_life, "sample_size": int},
    estimator=AutoMDEM,
    default_for=("compare",),
)
