"""MDEM as a Learner."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.sparse import Matrix
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.online import ROW_BY_ROW
from mdem_ref.learners.protocol import Method, Prediction
from mdem_ref.learners.settings import boolean
from mdem_ref.learners.timing import untimed
from mdem_ref.mdem.estimator import MDEM


@dataclass(frozen=True)
class MdemLearner:
    order: int
    scale: str = "range"
    evolve: bool = True  # The paper's rule: each test row joins the class that it is given.

    def __post_init__(self) -> None:
        self.estimator()  # Refuses bad settings before the job.

    def estimator(self, **columns: Any) -> MDEM:
        return MDEM(self.order, scale=self.scale, **columns)

    def fit(self, train: Examples) -> "_Fitted":
        estimator = self.estimator(**train.schema.declared)
        return _Fitted(estimator.fit(train.matrix, train.labels, train.weights), self.evolve)

    def start(self, schema: Schema, window: int) -> "_Online":
        return _Online(self.estimator(**schema.declared))


@dataclass(frozen=True)
class _Fitted:
    estimator: MDEM
    evolve: bool

    def predict(self, X: Matrix) -> Prediction:
        return _ranked(*self.estimator.scored(X, evolve=self.evolve))

    def predict_rows(self, rows: Examples) -> Prediction:
        return self.predict(rows.matrix)


@dataclass
class _Online:
    estimator: MDEM
    method: str = ROW_BY_ROW

    def test_then_train(self, rows: Examples, learn: Bools) -> Prediction:
        return _ranked(*self.estimator.scored_then_train(rows.X, rows.labels, rows.weights, learn))


def _ranked(codes: Ints, displacements: Floats) -> Prediction:
    """A score is the class's share of the displacements, negated, so that rows can be ranked."""
    with untimed():
        total = np.where(np.isfinite(displacements), displacements, 0).sum(axis=1, keepdims=True)
        return Prediction(codes, -displacements / np.where(total > 0, total, 1))


def _method(order: int) -> Method:
    return Method(
        f"mdem{order}",
        partial(MdemLearner, order),
        {"scale": str, "evolve": boolean},
        estimator=lambda **settings: MdemLearner(order, **settings).estimator(),
        default_for=("compare", "stream"),
    )


def method_named(name: str) -> Method | None:
    """MDEM of any order."""
    order = re.fullmatch(r"mdem([0-9]{1,6})", name.lower())
    return _method(int(order[1])) if order else None


METHODS = tuple(map(_method, (1, 2, 3, 4)))  # The paper's orders.
MDEM_LEARNERS = tuple(method.name for method in METHODS)
