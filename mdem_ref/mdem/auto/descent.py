"""Trees packed for prediction, and the walk of rows down them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.kernels import helper, kernel
from mdem_ref.mdem.auto.tree import LEAF, Tree, hashed, ranges

# A row goes to the node `left`, or to the next one. With no value, it goes to left + `by_default`.
# A leaf leads to itself.
_NODE = np.dtype(
    [("value", "f8"), ("left", "u4"), ("column", "u2"), ("nominal", "?"), ("by_default", "?")]
)
Nodes = NDArray[np.void]


class _Leaves(NamedTuple):
    """Node n has the entries from `firsts[n]` up to `firsts[n + 1]`."""

    firsts: NDArray[np.uint32]
    classes: NDArray[np.uint32]
    shares: Floats


class PackedTrees:
    """The nodes of several trees end to end, with the share of each class in each leaf.

    `nominal` marks the columns that hold labels. `y` and `weights` are those of the training rows.
    """

    def __init__(self, trees: Iterable[Tree], nominal: Bools, y: Ints, weights: Floats) -> None:
        parts = [(_nodes(tree, nominal), *_leaf_shares(tree, y, weights)) for tree in trees]
        self._nodes, counts, classes, shares = map(np.concatenate, zip(*parts, strict=True))
        sizes = np.array([len(nodes) for nodes, *_ in parts])
        self._spans = np.column_stack([sizes.cumsum() - sizes, sizes.cumsum()])
        self._nodes["left"] += self._spans[:, 0].astype(np.uint32).repeat(sizes)
        firsts = np.append(0, counts.cumsum())
        self._leaves = _Leaves(firsts.astype(np.uint32), classes.astype(np.uint32), shares)
        self._width = int(y.max()) + 1

    def summed_shares(self, X: Floats, trees: slice) -> Floats:
        """(rows, classes): the shares in the leaves that rows of columns X reach in these trees."""
        sums, spans = np.zeros((len(X), self._width)), self._spans[trees].copy()
        add = _add_shares.choose(3 * len(X) * len(spans))
        add(X, spans, self._nodes, self._leaves, sums)
        return sums


def _nodes(tree: Tree, nominal: Bools) -> Nodes:
    """The tree's nodes. Missing values go the way of a random training row of the node."""
    nodes, splits = np.zeros(len(tree.column), _NODE), np.flatnonzero(tree.column != LEAF)
    nodes["value"], nodes["left"] = np.inf, np.arange(len(nodes))
    for field in "value", "left", "column":
        nodes[field][splits] = getattr(tree, field)[splits]
    nodes["nominal"][splits] = nominal[tree.column[splits]]
    drawn = hashed(hashed(tree.key, splits), -1) % tree.size[splits]
    nodes["by_default"][splits] = drawn >= tree.size[tree.left[splits]]
    return nodes


def _leaf_shares(tree: Tree, y: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """How many classes each node holds (0 unless a leaf); then those classes, and their shares."""
    leaves = np.flatnonzero(tree.column == LEAF)
    sizes = tree.size[leaves]
    rows, leaf = tree.rows[ranges(tree.start[leaves], sizes)], leaves.repeat(sizes)
    runs = np.flatnonzero(np.diff(leaf, prepend=-1) | np.diff(y[rows], prepend=-1))
    leaf, sums = leaf[runs], np.add.reduceat(weights[rows], runs)
    shares = sums / np.bincount(leaf, sums)[leaf]
    return np.bincount(leaf, minlength=len(tree.column)), y[rows[runs]], shares


def _add_shares_by_levels(
    X: Floats, spans: Ints, nodes: Nodes, leaves: _Leaves, sums: Floats
) -> None:
    firsts, classes, shares = leaves
    rows, at = np.tile(np.arange(len(X)), len(spans)), spans[:, 0].repeat(len(X))
    moving = np.arange(len(at))
    while len(moving):
        here = at[moving]
        node = nodes.take(here)
        values = X[rows[moving], node["column"]]
        right = np.where(node["nominal"], values == node["value"], values > node["value"])
        at[moving] = child = node["left"] + (right | np.isnan(values) & node["by_default"])
        moving = moving[child != here]
    counts = firsts[at + 1].astype(np.int64) - firsts[at]
    entries = ranges(firsts[at], counts)
    np.add.at(sums, (rows.repeat(counts), classes[entries]), shares[entries])


@helper
def _child(node: Any, value: float) -> Any:
    if np.isnan(value):
        return node["left"] + node["by_default"]
    return node["left"] + (value == node["value"] if node["nominal"] else value > node["value"])


@kernel(plain=_add_shares_by_levels)
def _add_shares(X: Floats, spans: Ints, nodes: Nodes, leaves: _Leaves, sums: Floats) -> float:
    """Add to `sums` the shares in each row's leaf, in the trees whose nodes are in `spans`.

    Its time goes on waiting for memory. So rows go down a tree side by side, and for many rows the
    tree is first read in order, into the cache. Returning what was read keeps that from being
    optimised away.
    """
    firsts, classes, shares = leaves
    at, moving, read = np.empty(len(X), np.uint32), np.empty(len(X), np.uint32), 0.0
    for root, end in spans:
        if end - root < 64 * len(X):
            for node in range(root, end - 1, 4):
                read += nodes[node]["left"] + classes[firsts[node]] + shares[firsts[node]]
        for row in range(len(X)):
            at[row], moving[row] = root, row
        count = len(X)
        while count:
            for _ in range(4):
                for row in moving[:count]:
                    at[row] = _child(nodes[at[row]], X[row, nodes[at[row]]["column"]])
            still = 0
            for row in moving[:count]:
                moving[still] = row
                still += nodes[at[row]]["left"] != at[row]
            count = still
        for row in range(len(X)):
            for entry in range(firsts[at[row]], firsts[at[row] + 1]):
                sums[row, classes[entry]] += shares[entry]
    return read
