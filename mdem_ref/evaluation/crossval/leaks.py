"""Warns of leaks: whatever lets a learner score well on test rows without having learned."""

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
from mdem_ref.data.repeats import NOTABLE_SHARE, Hashes, beyond_chance, row_hashes, sample_size
from mdem_ref.data.suspects import suspect_columns, suspect_warnings
from mdem_ref.evaluation.crossval.fold import checked_pair
from mdem_ref.evaluation.crossval.splits import Pairs

_MOST_FOLDS = 30
_ENOUGH_TEST_ROWS = 1000

# A study or a curve evaluates one reading of a file many times, which all share its schema.
_checked: WeakValueDictionary[int, Schema] = WeakValueDictionary()


def warn_of_leaks(data: Examples, folds: Pairs, has_test_set: bool) -> None:
    """Once for each reading of a dataset."""
    if id(data.schema) not in _checked:
        _checked[id(data.schema)] = data.schema
        for warning in leak_warnings(data, folds, has_test_set):
            warn(warning, data.schema.name)


def leak_warnings(data: Examples, folds: Pairs, has_test_set: bool) -> Iterator[str]:
    X, columns = fullest_columns(data.matrix)
    labelled, size = data.y != NO_LABEL, sample_size(max(X.shape[1], 1))
    drawn = _at_most(size, np.flatnonzero(labelled))
    pairs = cache(lambda: list(_first_folds(folds, labelled)))  # Making a fold takes time.

    def straddling(keys: Any) -> tuple[Ints, Bools]:
        """Some test rows, and which of them share their key with a row of their training set."""
        seen = [pd.Series(keys[test]).isin(keys[train]).to_numpy() for train, test in pairs()]
        return np.concatenate([test for _, test in pairs()]), np.concatenate(seen)

    hashes = _hashes(data)
    # Rows that are alike but for a text that is learned from are no copies.
    if X.shape[1] and not data.schema.words and pd.Series(hashes).duplicated().any():
        tested, seen = straddling(hashes)
        if _are_copies(data, hashes, tested[seen], drawn, NOTABLE_SHARE * len(tested)):
            advice = "Remove the copies, or keep them in one fold with --groups."
            yield (
                f"repeated rows can inflate every figure: about {seen.mean():.0%} of the test rows "
                "are also among the training rows. "
                + ("Remove them from one of the two sets." if has_test_set else advice)
            )

    def matters(column: int) -> bool:
        if data.groups is not None and not has_test_set:
            return False
        values = X[:, column] if column < len(columns) else texts[:, column - len(columns)]
        tested, seen = straddling(values)
        return bool(np.sum(seen & ~np.isnan(values[tested])) > NOTABLE_SHARE * len(tested))

    attributes = [data.schema.attributes[j] for j in columns]
    attributes += [each for each in data.schema.in_file if each.kind == "string"]
    texts = _text_codes(data, len(attributes) - len(columns))
    sample = np.hstack([X[drawn], texts[drawn]])
    found = suspect_columns(sample, data.y[drawn], attributes, int(labelled.sum()))
    advice = "Keep each id in one fold with --groups {}."
    yield from suspect_warnings(
        [each for each in found if not each.is_id or matters(each.column)],
        "Keep each id in one of the two sets." if has_test_set else advice,
    )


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


def _are_copies(data: Examples, hashes: Hashes, twins: Ints, drawn: Ints, least: float) -> bool:
    """Whether more than `least` of the `twins` are beyond chance, judged by the `drawn` rows."""
    if len(twins) <= least:
        return False
    rows, total = np.concatenate([twins, drawn]), int(np.sum(data.y != NO_LABEL))
    _, first, kinds = np.unique(hashes[rows], return_index=True, return_inverse=True)
    distinct = data.take(rows[first])
    X = fullest_columns(distinct.matrix)[0]
    copied = beyond_chance(X, distinct.labels, total, is_sample=len(drawn) < total)
    return bool(copied[kinds[: len(twins)]].sum() > least)
