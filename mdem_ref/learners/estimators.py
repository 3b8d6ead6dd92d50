"""MDEM, AutoMDEM and DriftMDEM as learners, through one adapter."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import DataError, option
from mdem_ref.base.estimator import Estimator
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.specs import boolean
from mdem_ref.learners.protocol import ROW_BY_ROW, Learner, Method, Model, Prediction, likeliest
from mdem_ref.learners.texts import with_dates
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from mdem_ref.methods.auto_mdem.summary import SAMPLE_SIZE
from mdem_ref.methods.drift_mdem.estimator import LARGEST_WINDOW, DriftMDEM
from mdem_ref.methods.mdem.estimator import MDEM
from mdem_ref.runtime.timing import untimed

Classifier = MDEM | AutoMDEM | DriftMDEM


class EstimatorModel(Model):
    """The model of one of our estimators, fitted or empty.

    `evolve` is the MDEM paper's rule: each row to predict joins, in a copy, the class it is given.
    """

    def __init__(self, estimator: Classifier, evolve: bool = False) -> None:
        self.estimator, self.evolve = estimator, evolve
        self.method = _pace_of(estimator)

    def predict_rows(self, rows: Examples) -> Prediction:
        if isinstance(self.estimator, MDEM):
            return ranked(*self.estimator.scored(rows, evolve=self.evolve))
        return likeliest(self.estimator.predict_proba(rows.matrix))

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        estimator, arguments = self.estimator, (rows.X, rows.labels, rows.weights, learn)
        if isinstance(estimator, MDEM):
            return ranked(*estimator.scored_then_train(*arguments)).where(asked)
        if isinstance(estimator, AutoMDEM):
            return likeliest(estimator.test_then_train_proba(*arguments, asked=asked))
        return likeliest(estimator.test_then_train_proba(*arguments)).where(asked)

    @property
    def changes(self) -> Sequence[int] | None:
        return self.estimator.changes_ if isinstance(self.estimator, DriftMDEM) else None


def _pace_of(estimator: Classifier) -> str:
    if isinstance(estimator, AutoMDEM):
        half_life = estimator.half_life
        return f"in batches, half-life {half_life:,.0f}" if half_life else "in batches"
    return "after every row" if isinstance(estimator, DriftMDEM) else ROW_BY_ROW


def ranked(codes: Ints, displacements: Floats) -> Prediction:
    """MDEM's prediction. A score is a class's negated share of the displacements, to rank rows."""
    with untimed():
        total = np.where(np.isfinite(displacements), displacements, 0).sum(axis=1, keepdims=True)
        return Prediction(codes, -displacements / np.where(total > 0, total, 1))


class EstimatorLearner(Learner):
    """Makes estimators of one kind. Its `settings` win over a stream's window and delay."""

    def __init__(self, kind: type[Classifier], evolve: bool = False, **settings: Any) -> None:
        self.kind, self.evolve, self.settings = kind, evolve, settings
        self.estimator()  # Refuses bad settings before the job.

    def estimator(self, **defaults: Any) -> Classifier:
        """An empty one, with these parameters where the settings have none."""
        return self.kind(**{**defaults, **self.settings})

    def fit(self, train: Examples) -> EstimatorModel:
        if self.kind is MDEM:
            with untimed():
                estimator = self.estimator()
            return EstimatorModel(estimator.fit(train, None), self.evolve)
        estimator = self.estimator(**train.schema.declared)
        rows = estimator._schema.encode(train.matrix, train.labels, train.weights, learn=True)
        # `partial_fit` would also count the ranges, which only a saved model needs.
        estimator._learn(estimator._schema, with_dates(rows, train.schema))
        if self.kind is AutoMDEM:  # It blends on first use, and that is training time.
            estimator.predict(train.matrix[:0])
        return EstimatorModel(estimator)

    def start(self, schema: Schema, window: int) -> EstimatorModel:
        memory: dict[str, int] = {}
        if self.kind is DriftMDEM:
            memory = {"window": min(window, LARGEST_WINDOW)}
        elif self.kind is AutoMDEM:  # It forgets at about the pace of a refitted learner.
            half_life = max(window // 4, 2)
            memory = {"half_life": half_life, "sample_size": min(half_life, SAMPLE_SIZE)}
        return EstimatorModel(self.estimator(**memory, **schema.declared))

    def with_delay(self, delay: int) -> Learner:
        if self.kind is DriftMDEM:
            return EstimatorLearner(DriftMDEM, **{"delay": delay, **self.settings})
        return self


def _mdem_method(order: int) -> Method:
    create = partial(EstimatorLearner, MDEM, order=order)
    return Method(
        f"mdem{order}",
        create,
        {"scale": str.lower, "evolve": boolean},
        estimator=lambda **settings: create(**settings).estimator(),
        default_for=("compare", "stream"),
    )


MDEM_LEARNERS = ("mdem1", "mdem2", "mdem3", "mdem4")  # The paper's orders.
AUTO_MDEM = Method(
    "mdem-auto",
    partial(EstimatorLearner, AutoMDEM),
    {"half_life": lambda text: None if text.lower() == "none" else float(text), "sample_size": int},
    estimator=AutoMDEM,
    default_for=("compare",),
)
DRIFT_MDEM = Method(
    "mdem-drift",
    partial(EstimatorLearner, DriftMDEM),
    {"window": int, "delay": int},
    estimator=DriftMDEM,
    default_for=("stream",),
    needs_order=True,
)
METHODS = (*map(_mdem_method, (1, 2, 3, 4)), AUTO_MDEM, DRIFT_MDEM)


def method_named(name: str) -> Method | None:
    """The Method of a name such as "mdem2", of any order; or None for any other name."""
    order = re.fullmatch(r"mdem([0-9]{1,6})", name.lower())
    return _mdem_method(int(order[1])) if order else None


def spec_of(estimator: Estimator) -> str:
    """The spec that builds an estimator with these parameters, such as "mdem2 scale=none"."""
    if isinstance(estimator, MDEM):
        method = _mdem_method(estimator.order)
    elif isinstance(estimator, AutoMDEM | DriftMDEM):
        method = AUTO_MDEM if isinstance(estimator, AutoMDEM) else DRIFT_MDEM
    else:
        name = type(estimator).__name__
        raise DataError(f"{name} is no classifier. Name filters with {option('filters')}.")
    given, usual = vars(estimator), vars(type(estimator)())
    changed = [key for key in method.options or () if given.get(key) != usual.get(key)]
    return " ".join([method.name, *(f"{key}={given[key]}" for key in changed)])
