"""What each kind of mistake costs."""

import numpy as np

from mdem_ref.data.class_matrix import ClassMatrix
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.tally import Tally


class Costs(ClassMatrix):
    """A matrix with a row per actual class and a column per predicted class."""

    noun = "costs"
    form = "Give a row for each actual class and a column for each predicted one."

    def mean(self, tally: Tally) -> float:
        """Of a row. One with no answer costs as much as its worst mistake, as in Weka."""
        costs, weights = self.matrix(tally.classes), tally.confusion.weights
        return ratio((np.column_stack([costs, costs.max(axis=1)]) * weights).sum(), weights.sum())
