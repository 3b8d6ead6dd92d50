"""Gathers the evidence of leaks from a dataset and its folds."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.errors import warn
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.sparse import entries, fullest_columns, is_sparse
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.leak_sample import Evidence, Twins, leak_warnings
from mdem_ref.data.repeats import NOTABLE_SHARE, Hashes, row_hashes, sample_size
from mdem_ref.evaluation.crossval.fold import checked_pair
from mdem_ref.evaluation.crossval.splits import Pairs

_MOST_FOLDS = 30
_ENOUGH_TEST_ROWS = 1000

# A study or a curve evaluates one reading of a file many times, which all share its schema.
_checked: WeakValueDictionary[int, Schema] = WeakValueDictionary()


def warn_of_leaks(data: Examples, folds: Pairs, has_test_set: bool) -> None:
    """Warns of each suspected leak, once for each reading of a dataset."""
    if id(data.schema) not in _checked:
        _checked[id(data.schema)] = data.schema
        for warning in leak_warnings(fold_evidence(data, folds, has_test_set)):
            warn(warning, data.schema.name)


def fold_evidence(data: Examples, folds: Pairs, has_test_set: bool) -> Evidence:
    """The evidence of leaks. A row or id counts only if it is both tested and trained on."""
    X, columns = fullest_columns(data.matrix)
    labelled = np.flatnonzero(data.y != NO_LABEL)
    drawn = _at_most(sample_size(max(X.shape[1], 1)), labelled)
    pairs = cache(lambda: list(_first_folds(folds, data.y != NO_LABEL)))  # Making one takes time.
    attributes = [data.schema.attributes[j] for j in columns]
    attributes += [each for each in data.schema.in_file if each.kind == "string"]
    texts = _text_codes(data, len(attributes) - len(columns))

    def straddling(keys: Any) -> tuple[Ints, int]:
        """The test rows that share their key with a training row, and how many were tested."""
        seen = [test[pd.Series(keys[test]).isin(keys[train]).to_numpy()] for train, test in pairs()]
        return np.concatenate(seen), sum(len(test) for _, test in pairs())

    def straddles(column: int) -> bool:
        if data.groups is not None and not has_test_set:
            return False
        values = X[:, column] if column < len(columns) else texts[:, column - len(columns)]
        seen, tested = straddling(values)
        return bool(np.sum(~np.isnan(values[seen])) > NOTABLE_SHARE * tested)

    twins, hashes = None, _hashes(data)
    # Rows that are alike but for a text that is learned from are no copies.
    if X.shape[1] and not data.schema.words and pd.Series(hashes).duplicated().any():
        seen, tested = straddling(hashes)
        rows = np.concatenate([seen, drawn])
        _, first, kinds = np.unique(hashes[rows], return_index=True, return_inverse=True)
        distinct = data.take(rows[first])
        values = np.column_stack([fullest_columns(distinct.matrix)[0], distinct.labels])
        counts = np.bincount(kinds[: len(seen)], minlength=len(first)).astype(np.float64)
        twins = Twins(values, counts, tested, len(drawn) < len(labelled))
    sample = np.column_stack([X[drawn], texts[drawn], data.y[drawn]])
    split: Any = "test set" if has_test_set else "folds"
    return Evidence(attributes, len(labelled), sample, twins, split, straddles)


def _text_codes(data: Examples, count: int) -> Floats:
    """A number for each different text, since an id with many values is read as free text."""
    codes = np.empty((len(data), count))
    for j in range(count):
        codes[:, j] = pd.factorize(np.asarray(data.texts)[:, j])[0]
    return np.where(codes < 0, np.nan, codes)


def _hashes(data: Examples) -> Hashes:
    """A sparse row stands as its sum under random factors, which only an equal row shares."""
    if is_sparse(X := data.matrix):
        rows, columns, values = entries(X)
        factors = np.random.default_rng(0).random(X.shape[1])[columns]
        sums = np.bincount(rows, np.nan_to_num(values, nan=np.pi) * factors, len(data))
        return row_hashes(sums.astype(np.float64)[:, None], data.labels)
    return row_hashes(X, data.labels)


def _at_most(size: int, rows: Ints) -> Ints:
    return rows if len(rows) <= size else np.random.default_rng(0).choice(rows, size, replace=False)


def _first_folds(folds: Pairs, labelled: Bools) -> Iterator[tuple[Ints, Ints]]:
    tested = 0
    for number in range(min(len(folds), _MOST_FOLDS)):
        train, test = checked_pair(folds[number], len(labelled))
        yield train, _at_most(_ENOUGH_TEST_ROWS, test[labelled[test]])
        if (tested := tested + len(test)) >= _ENOUGH_TEST_ROWS:
            return
