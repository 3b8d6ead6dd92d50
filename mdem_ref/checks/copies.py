"""Tells rows that are copies of each other from rows that are equal by nature."""

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples
from mdem_ref.base.sparse import entries, fullest_columns, is_sparse
from mdem_ref.checks.leaks import NOTABLE_SHARE, Hashes, beyond_chance, row_hashes, sample_size

_FEWEST_OF_A_CLASS = 10
_NOTABLE_OF_A_CLASS = 0.25  # As when a rare class was oversampled.
_FEWEST_PATTERNS = 20


def copy_groups(data: Examples) -> Ints | None:
    """A number for each row, which its copies share; or None if copies are too few to matter.

    Rows that are equal by nature are no copies: new rows will equal them too.
    """
    labelled = np.flatnonzero(data.y != NO_LABEL)
    if not len(labelled):
        return None
    texts = text_codes(data) if data.schema.words or not data.schema.width else np.empty((0, 0))
    values = value_hashes(data, texts)
    kinds = pd.factorize(values[labelled] + data.y[labelled].astype(np.uint64))[0]
    if (sizes := np.bincount(kinds)).max() == 1:
        return None
    firsts = labelled[np.unique(kinds, return_index=True)[1]]
    y, is_large = data.y[firsts], sizes > NOTABLE_SHARE * len(labelled)
    is_judged, is_copied = _judge(data, texts, firsts, sizes, is_large)
    # Each class's copied rows, going by those of its repeated rows that were judged.
    repeated, judged, copied = (
        np.bincount(y, sizes * (sizes > 1) * each) for each in (True, is_judged, is_copied)
    )
    copied = repeated * copied / np.maximum(judged, 1)
    least = np.maximum(_NOTABLE_OF_A_CLASS * np.bincount(y, sizes), _FEWEST_OF_A_CLASS)
    groups = pd.factorize(values)[0]
    if copied.sum() > NOTABLE_SHARE * len(labelled) or (copied >= least).any():
        # A pattern that is common by nature would fill a fold, and never be learned there.
        alone = np.isin(groups, groups[firsts[is_large & ~is_copied]])
        return pd.factorize(np.where(alone, -1 - np.arange(len(data)), groups))[0]
    if len(sizes) >= _FEWEST_PATTERNS and (times := np.gcd.reduce(sizes)) > 1:
        # The whole table was repeated, which shows even where chance explains each equal row.
        groups = -1 - np.arange(len(data))
        groups[labelled] = kinds + len(sizes) * (occurrences(kinds) // times)
        return pd.factorize(groups)[0]
    return None


def _judge(
    data: Examples, texts: Floats, firsts: Ints, sizes: Ints, is_large: Bools
) -> tuple[Bools, Bools]:
    """Which of these distinct rows are in a sample, and which of those repeat beyond chance."""
    most = sample_size(data.schema.width + 1)
    order = np.random.default_rng(0).permutation(len(sizes))
    repeats = order[sizes[order] > 1]
    of_each_class = repeats[occurrences(data.y[firsts[repeats]]) < _FEWEST_OF_A_CLASS]
    is_judged, is_copied = is_large.copy(), np.zeros(len(sizes), bool)
    is_judged[np.concatenate([order[:most], repeats[: most // 5], of_each_class])] = True
    rows = data.take(firsts[is_judged])
    X = fullest_columns(rows.matrix)[0]
    if texts.size:  # A text counts twice, so that no other row differs in just one column.
        X = np.column_stack([X, *[texts[firsts[is_judged]]] * 2])
    is_sample = not is_judged.all()
    is_copied[is_judged] = beyond_chance(X, rows.labels, sizes.sum(), is_sample=is_sample)
    return is_judged, is_copied


def occurrences(kinds: Ints) -> Ints:
    """How many earlier entries equal each."""
    return np.asarray(pd.Series(kinds).groupby(kinds, sort=False).cumcount(), np.int64)


def text_codes(data: Examples) -> Floats:
    """A number for each different text of each column of texts, and NaN for none."""
    texts = np.empty((len(data), 0)) if data.texts is None else data.texts
    codes = np.empty(texts.shape)
    for j, column in enumerate(texts.T):
        codes[:, j] = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def value_hashes(data: Examples, more: Floats) -> Hashes:
    """Equal for rows with the same values, and the same values in the columns `more`, if any.

    A sparse row stands as its sum under random factors, which only an equal row shares.
    """
    if is_sparse(X := data.matrix):
        rows, columns, values = entries(X)
        factors = np.random.default_rng(0).random(X.shape[1])[columns]
        sums = np.bincount(rows, np.nan_to_num(values, nan=np.pi) * factors, len(data))
        X = sums.astype(np.float64)[:, None]
    return row_hashes(X, more if more.size else np.zeros(len(data)))
