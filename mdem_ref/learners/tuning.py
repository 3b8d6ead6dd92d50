"""`tune(a,b,c)` in a learner's spec: chosen by cross-validation inside each training set."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, product

import numpy as np

from mdem_ref.base.arrays import first_highest
from mdem_ref.base.errors import DataError
from mdem_ref.base.schema import Examples, learnable
from mdem_ref.base.specs import TUNE, split_list
from mdem_ref.learners.inner_folds import held_out_misses
from mdem_ref.learners.protocol import Learner, Model, Prediction, Tags

MOST_CANDIDATES = 100
_CHOICE = re.compile(r"tune\(((?:[^()]|\([^()]*\))*)\)")  # A value may be a tuple.


def candidates(spec: str) -> dict[str, str]:
    """The spec with each combination of its values, by those values. A plain spec is its own."""
    pieces = _CHOICE.split(spec)
    fixed, lists = pieces[::2], list(map(split_list, pieces[1::2]))
    if any(TUNE in piece for piece in pieces) or not all(map(all, lists)):
        raise DataError(f"cannot read {spec!r}. List the values to try, as in tune(1,3,5).")
    if (count := math.prod(map(len, lists))) > MOST_CANDIDATES:
        raise DataError(f"{spec!r} has {count:,} combinations, and the limit is {MOST_CANDIDATES}.")
    return {
        ", ".join(values): "".join(chain(*zip(fixed, [*values, ""], strict=True)))
        for values in product(*lists)
    }


@dataclass(frozen=True)
class TunedModel(Model):
    """The winner's model of all the training rows."""

    model: Model
    chosen: str

    def predict_rows(self, rows: Examples) -> Prediction:
        return self.model.predict_rows(rows)


class TunedLearner(Learner):
    """Fits the learner that is the most accurate on inner folds; of those that tie, the first."""

    def __init__(self, learners: Mapping[str, Learner]) -> None:
        self._learners = learners
        tags = [each.tags for each in learners.values()]
        version = ", ".join(dict.fromkeys(each.version for each in tags if each.version))
        self.tags = Tags(version, frozenset().union(*(each.takes for each in tags)))

    def in_time_order(self) -> Learner:
        return TunedLearner({key: each.in_time_order() for key, each in self._learners.items()})

    def fit(self, train: Examples) -> TunedModel:
        rows = train.take(learnable(train))
        right = [rows.weights @ ~held_out_misses(each, rows) for each in self._learners.values()]
        chosen = list(self._learners)[first_highest(np.array([right]))[0]]
        return TunedModel(self._learners[chosen].fit(train), chosen)
