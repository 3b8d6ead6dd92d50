"""DriftMDEM as a Learner."""

from dataclasses import dataclass
from typing import Any

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.predictions import likeliest
from mdem_ref.learners.protocol import Method, Prediction
from mdem_ref.mdem.drift.estimator import LARGEST_WINDOW, DriftMDEM


class DriftMdemLearner:
    """Makes DriftMDEM models with these settings."""

    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        DriftMDEM(**settings)  # Refuses bad settings before the job.

    def with_delay(self, delay: int) -> "DriftMdemLearner":
        """The learner for labels that come so many rows late, unless the settings give a delay."""
        return DriftMdemLearner(**{"delay": delay} | self._settings)

    def fit(self, train: Examples) -> "DriftModel":
        """A model that has learned these rows, in their order."""
        estimator = DriftMDEM(**self._settings, **train.schema.declared)
        return DriftModel(estimator.fit(train.X, train.labels, train.weights))

    def start(self, schema: Schema, window: int) -> "DriftModel":
        """An empty model that stores `window` rows, unless the settings give a window."""
        settings: dict[str, Any] = {"window": min(window, LARGEST_WINDOW)} | self._settings
        return DriftModel(DriftMDEM(**settings, **schema.declared))


@dataclass(frozen=True)
class DriftModel:
    """A DriftMDEM that is both a Model and an OnlineModel."""

    estimator: DriftMDEM
    method: str = "after every row"

    @property
    def changes(self) -> list[int]:
        """The learned rows, counted from 1, at which a change of concept was reported."""
        return self.estimator.changes_

    def predict(self, X: Floats) -> Prediction:
        """Each row's class and probabilities, as if it came next."""
        return likeliest(self.estimator.predict_proba(X))

    def test_then_train(self, rows: Examples, learn: Bools) -> Prediction:
        """Predict each row from the earlier ones alone; then learn it if `learn` says so."""
        return likeliest(
            self.estimator.test_then_train_proba(rows.X, rows.labels, rows.weights, learn)
        )


METHOD = Method(
    "mdem-drift",
    DriftMdemLearner,
    {"window": int, "delay": int},
    estimator=DriftMDEM,
    default_for=("stream",),
    needs_order=True,
)
