"""Cross-validation inside one training set, for tuning and for the classic filters."""

import numpy as np

from mdem_ref.base.arrays import Bools, Ints
from mdem_ref.base.schema import Examples
from mdem_ref.learners.protocol import Learner, predict

FOLDS = 5


def random_order(count: int, seed: int) -> Ints:
    """An order of so many rows. NumPy keeps the old generator's numbers the same for ever."""
    return np.random.RandomState(seed).permutation(count)


def dealt(rows: Examples, folds: int) -> Ints:
    """Each row's fold. A class's rows go round in turn, and those of a group go as one."""
    groups = rows.groups
    if groups is None or groups.min() == groups.max():
        groups = np.arange(len(rows))
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return np.lexsort((firsts, rows.y[firsts])).argsort()[places] % folds


def misses(learner: Learner, train: Examples, test: Examples) -> Bools:
    """Whether a model of the training rows gets each test row wrong."""
    # For a learner that evolves, the order must not tell the class.
    order = random_order(len(test), 0)
    codes = predict(learner.fit(train), test.take(order), scores=False).codes
    return np.asarray(codes[order.argsort()] != test.y)


def held_out_misses(learner: Learner, rows: Examples, folds: int = FOLDS) -> Bools:
    """Whether each row is misclassified by a model of the other folds, if they have any rows."""
    wrong, places = np.zeros(len(rows), np.bool_), dealt(rows, folds)
    for tested in (places == fold for fold in np.unique(places)):
        if not tested.all():
            wrong[tested] = misses(learner, rows.take(~tested), rows.take(tested))
    return wrong
