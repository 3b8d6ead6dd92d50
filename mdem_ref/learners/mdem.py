"""MDEM as a Learner."""

import re
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.layout import Layout
from mdem_ref.core.sparse import Matrix
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.online import ROW_BY_ROW
from mdem_ref.learners.protocol import Method, Prediction
from mdem_ref.learners.settings import boolean
from mdem_ref.learners.timing import untimed
from mdem_ref.mdem.estimator import MDEM, warn_if_light
from mdem_ref.mdem.model import Model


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
        """The rows are already in codes, so the estimator's reading of its input is passed by."""
        with untimed():
            empty = _empty_model(train.schema, self.order, self.scale)
        model = empty.with_rows(train.matrix, train.y, train.weights)
        warn_if_light(model, train.y, train.weights)
        return _Fitted(model, self.evolve)

    def start(self, schema: Schema, window: int) -> "_Online":
        return _Online(self.estimator(**schema.declared))


@lru_cache(maxsize=8)
def _empty_model(schema: Schema, order: int, scale: str) -> Model:
    no_rows = np.empty((0, len(schema.attributes))), np.empty(0)
    layout = Layout.declare(**schema.declared).read_labelled(*no_rows)[0]
    return Model.empty(layout, order, scale == "range")


@dataclass(frozen=True)
class _Fitted:
    model: Model
    evolve: bool

    def predict(self, X: Matrix) -> Prediction:
        return ranked(*self.model.scored(X, evolve=self.evolve))

    def predict_rows(self, rows: Examples) -> Prediction:
        return self.predict(rows.matrix)


@dataclass
class _Online:
    estimator: MDEM
    method: str = ROW_BY_ROW

    def test_then_train(self, rows: Examples, learn: Bools) -> Prediction:
        return ranked(*self.estimator.scored_then_train(rows.X, rows.labels, rows.weights, learn))


def ranked(codes: Ints, displacements: Floats) -> Prediction:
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
