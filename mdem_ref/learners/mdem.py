"""MDEM as a Learner."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.settings import boolean, parse_settings
from mdem_ref.mdem.estimator import MDEM


@dataclass(frozen=True)
class MdemLearner:
    order: int
    scale: str = "range"
    evolve: bool = True  # The paper's rule: each test row joins the class that it is given.

    @classmethod
    def parse(cls, order: int, options: Sequence[str]) -> Self:
        settings = parse_settings(f"mdem{order}", options, {"scale": str, "evolve": boolean})
        learner = cls(order, **settings)
        MDEM(order, scale=learner.scale)  # Refuses bad settings before the job.
        return learner

    def estimator(self, schema: Schema) -> MDEM:
        classes = range(len(schema.classes))
        return MDEM(self.order, scale=self.scale, classes=classes, nominal=schema.nominal)

    def fit(self, train: Examples) -> "_Fitted":
        estimator = self.estimator(train.schema).fit(train.X, train.labels, train.weights)
        return _Fitted(estimator, self.evolve)

    def start(self, schema: Schema, window: int) -> "_Online":
        return _Online(self.estimator(schema))


@dataclass(frozen=True)
class _Fitted:
    estimator: MDEM
    evolve: bool

    def predict(self, X: Floats) -> Ints:
        if self.evolve:
            return np.asarray(copy.deepcopy(self.estimator).predict_evolving(X), dtype=np.int64)
        return np.asarray(self.estimator.predict(X), dtype=np.int64)

    def scores(self, X: Floats) -> Floats:
        """Each class's share of the displacements, negated, so that rows can be ranked."""
        moved = self.estimator.displacement(X)
        total = np.where(np.isfinite(moved), moved, 0).sum(axis=1, keepdims=True)
        return np.asarray(-moved / np.where(total > 0, total, 1))


@dataclass
class _Online:
    estimator: MDEM
    method: str = "row by row"

    def test_then_train(self, rows: Examples, learn: Bools) -> Ints:
        predicted = self.estimator.test_then_train(rows.X, rows.labels, rows.weights, learn)
        return np.asarray(predicted, dtype=np.int64)
