"""What each kind of mistake costs."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from mdem_ref.data.class_matrix import ClassMatrix
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.tally import Tally

_Options = TypeVar("_Options", bound=Any)


class Costs(ClassMatrix):
    """A matrix with a row per actual class and a column per predicted class."""

    noun = "costs"
    form = "Give a row for each actual class and a column for each predicted one."

    def mean(self, tally: Tally) -> float:
        """The mean cost of a row. No answer costs as much as the worst mistake, as in Weka."""
        costs, weights = self.matrix(tally.classes), tally.confusion.weights
        return ratio((np.column_stack([costs, costs.max(axis=1)]) * weights).sum(), weights.sum())


def with_costs_read(options: _Options) -> _Options:
    """The options with the matrix in place of its file, since a pipe can be read only once."""
    return options if options.costs is None else replace(options, costs=Costs.of(options.costs))
