"""The evidence of leaks between a split's training rows and its test rows."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Ints
from mdem_ref.base.errors import warn
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.sparse import fullest_columns
from mdem_ref.checks.copies import text_codes, value_hashes
from mdem_ref.checks.leaks import (
    NOTABLE_SHARE,
    Evidence,
    Twins,
    leak_warnings,
    sample_size,
)
from mdem_ref.evaluation.crossval.fold import checked_pair
from mdem_ref.evaluation.splits import (
    Pairs,
)

_MOST_FOLDS = 30
_ENOUGH_TEST_ROWS = 1000

# A study or a curve evaluates one reading of a file many times, which all share its schema.
_checked: WeakValueDictionary[int, Schema] = WeakValueDictionary()


def warn_of_leaks(data: Examples, folds: Pairs, has_test_set: bool, is_random: bool) -> None:
    """Warns of each suspected leak, once for each reading of a dataset."""
    if id(data.schema) not in _checked:
        _checked[id(data.schema)] = data.schema
        for warning in leak_warnings(fold_evidence(data, folds, has_test_set, is_random)):
            warn(warning, data.schema.name)


def fold_evidence(data: Examples, folds: Pairs, has_test_set: bool, is_random: bool) -> Evidence:
    """The evidence of leaks. A row or id counts only if it is both tested and trained on.

    If the split `is_random`, it keeps copies together, and any groups are theirs.
    """
    X, columns = fullest_columns(data.matrix)
    labelled = np.flatnonzero(data.y != NO_LABEL)
    drawn = _at_most(sample_size(max(X.shape[1], 1)), labelled)
    pairs = cache(lambda: list(_first_folds(folds, data.y != NO_LABEL)))  # Making one takes time.
    attributes = [data.schema.attributes[j] for j in columns]
    attributes += [each for each in data.schema.in_file if each.kind == "string"]
    # An id with many values is read as free text.
    texts = np.empty((len(data), 0)) if data.schema.words else text_codes(data)

    def straddling(keys: Any) -> tuple[Ints, int]:
        """The test rows that share their key with a training row, and how many were tested."""
        seen = [test[pd.Series(keys[test]).isin(keys[train]).to_numpy()] for train, test in pairs()]
        return np.concatenate(seen), sum(len(test) for _, test in pairs())

    def straddles(column: int) -> bool:
        if data.groups is not None and not (has_test_set or is_random):
            return False
        values = X[:, column] if column < len(columns) else texts[:, column - len(columns)]
        seen, tested = straddling(values)
        return bool(np.sum(~np.isnan(values[seen])) > NOTABLE_SHARE * tested)

    twins = None
    # Rows that are alike but for a text that is learned from are no copies.
    if X.shape[1] and not (data.schema.words or is_random):
        seen, tested = straddling(hashes := value_hashes(data, data.labels))
        rows = np.concatenate([seen, drawn])
        _, first, kinds = np.unique(hashes[rows], return_index=True, return_inverse=True)
        distinct = data.take(rows[first])
        values = np.column_stack([fullest_columns(distinct.matrix)[0], distinct.labels])
        counts = np.bincount(kinds[: len(seen)], minlength=len(first)).astype(np.float64)
        twins = Twins(values, counts, tested, len(drawn) < len(labelled))
    sample = np.column_stack([X[drawn], texts[drawn], data.y[drawn]])
    split: Any = "test set" if has_test_set else "folds"
    return Evidence(attributes, len(labelled), sample, twins, split, straddles)


def _at_most(size: int, rows: Ints) -> Ints:
    return rows if len(rows) <= size else np.random.default_rng(0).choice(rows, size, replace=False)


def _first_folds(folds: Pairs, labelled: Bools) -> Iterator[tuple[Ints, Ints]]:
    tested = 0
    for number in range(min(len(folds), _MOST_FOLDS)):
        train, test = checked_pair(folds[number], len(labelled))
        yield train, _at_most(_ENOUGH_TEST_ROWS, test[labelled[test]])
        if (tested := tested + len(test)) >= _ENOUGH_TEST_ROWS:
            return
