"""Folds that depend on the rows' values alone, so that neither their order nor a seed matters."""

from dataclasses import dataclass, replace

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.examples import Examples
from mdem_ref.mdem.auto.sample import canonical, mixed

FOLDS = 5
MOST_COPIES = 10  # More rows than this with equal values are taken as separate observations.


def with_sorted_labels(rows: Examples) -> tuple[Examples, Ints]:
    """The same labelled rows with every attribute's labels sorted, and each class's new code.

    A CSV file's labels are numbered as they first appear, which depends on the order of its rows.
    """
    X, attributes = rows.X.copy(), list(rows.schema.attributes)
    for column in rows.schema.nominal:
        attributes[column], codes = _sorted(attributes[column])
        known = ~np.isnan(X[:, column])
        X[known, column] = codes[X[known, column].astype(np.int64)]
    target, codes = _sorted(rows.schema.target)
    schema = replace(rows.schema, attributes=tuple(attributes), target=target)
    return Examples(schema, X, codes[rows.y], rows.weights), codes


def _sorted(attribute: Attribute) -> tuple[Attribute, Ints]:
    order = sorted(range(len(attribute.labels)), key=attribute.labels.__getitem__)
    labels = tuple(attribute.labels[code] for code in order)
    return replace(attribute, labels=labels), np.argsort(order)


@dataclass(frozen=True)
class Folds:
    """`order` sorts the rows. The other arrays have an entry for each sorted row."""

    order: Ints
    groups: Ints  # Rows with equal values share a number. The numbers rise from 0.
    folds: Ints
    taught: Bools  # Whether the learner trains on the row when its fold is not the one judged.


def deal_folds(rows: Examples) -> Folds:
    """Deals each class's rows round the folds, in the order of their hashes.

    A few copies of a row are dealt as one, so that they cannot vouch for each other's label. If
    they all agree, the learner meets only one, or it would take a repeated slip for a pattern.
    """
    hashes = row_hashes(rows.X)
    order = np.lexsort((rows.weights, rows.y, hashes))
    first = np.diff(hashes[order], prepend=-1) != 0
    groups = first.cumsum() - 1
    leads = first | (np.bincount(groups)[groups] > MOST_COPIES)
    turns = np.empty(leads.sum(), np.int64)
    turns[np.argsort(rows.y[order][leads], kind="stable")] = np.arange(len(turns))
    hands, y = leads.cumsum() - 1, rows.y[order]
    last = np.append(leads[1:], True)
    return Folds(order, groups, turns[hands] % FOLDS, last | (y[leads] != y[last])[hands])


def row_hashes(X: Floats) -> Ints:
    """63 bits for each row, from the bits of its values."""
    hashes = np.zeros(len(X), np.uint64)
    for column in X.T:
        hashes = mixed(hashes + canonical(column).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15))
    return (hashes >> np.uint64(1)).view(np.int64)
