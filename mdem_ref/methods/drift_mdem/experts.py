"""The experts that keep moving averages: of the labels, of class means, and in hashed tables.

`FadingNaiveBayes` has a cell for each bin or label of each attribute. `TileCoding` lays many coarse
grids over pairs and triples of attributes, each shifted against the others. A row falls in one tile
of each grid, and its vote is the sum of those tiles' weights. Cells and tiles are hashed into
tables of a fixed size.
"""

import math
from functools import cache

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.methods.arrivals import MISSING
from mdem_ref.methods.drift_mdem.part import GOLDEN, SCRAMBLER, Array, Block, Experts
from mdem_ref.runtime.kernels import helper, kernel

_LABEL_HORIZONS = (1000.0, 64.0, 12.0, 3.0, 1.0)
_SUCCESSOR_HORIZON = 100.0
_SHARE_SCALE = 2.0  # From a share to a vote.

_MEAN_HORIZONS = (6.0, 40.0, 300.0)  # In rows of the class.
_VARIANCE_HORIZON = 500.0
_LEAST_VARIANCE = 1e-3  # Of z-scores.

_BINS = 10
_BINS_PER_SPREAD = 2.5
_CELL_HORIZONS = (15.0, 200.0)  # In rows of the cell.
_PRIOR_HORIZON = 500
_PRIOR_ROWS = 2.0  # For each class, in each cell.

_GRIDS = 48
_TILES = 4096
_STEPS = (0.5, 0.1)  # The share of a row's error that each expert corrects.
_TILE_SCALE = 4.0  # The slope of log odds against a probability, at one half.


class LabelHistory(Experts):
    """The classes' shares at each horizon, and their shares one and two rows after each class."""

    count = len(_LABEL_HORIZONS) + 2

    def _declared(self) -> dict[str, Array]:
        return {
            "shares": Array((self.classes, len(_LABEL_HORIZONS))),
            "successors": Array((2, self.classes, self.classes)),
            "counts": Array((2, self.classes)),
        }

    def vote(self, block: Block, votes: Floats, first: int) -> None:
        _vote_by_labels.choose(15 * len(votes) * self.classes)(block, votes, first, **self.arrays)

    @staticmethod
    def likelihood_ratios(votes: Floats) -> Floats:
        """From these experts' votes: how much likelier the last label makes each class."""
        return (votes[:, :, len(_LABEL_HORIZONS)] + 0.01) / (votes[:, :, 0] + 0.01)


@kernel(scalar=True)
def _vote_by_labels(
    block: Block, votes: Floats, first: int, shares: Floats, successors: Floats, counts: Floats
) -> None:
    for i in range(len(block.labels)):
        label = block.labels[i]
        classes = max(block.classes_before[i], label + 1)
        for h in range(len(_LABEL_HORIZONS)):
            rate = 1 / min(block.rows_before[i] + 1, _LABEL_HORIZONS[h])
            for c in range(classes):
                votes[i, c, first + h] = _SHARE_SCALE * shares[c, h]
                if label != MISSING:
                    share = shares[c, h] + rate * ((c == label) - shares[c, h])
                    shares[c, h] = share if share > 1e-12 else 0.0  # Tiny floats are slow.
        for lag in range(min(block.rows_before[i], 2)):
            earlier = block.previous[i, lag]
            rate = 1 / min(counts[lag, earlier] + 3, _SUCCESSOR_HORIZON)
            for c in range(classes):
                share = successors[lag, earlier, c]
                votes[i, c, first + len(_LABEL_HORIZONS) + lag] = _SHARE_SCALE * share
                if label != MISSING:
                    share += rate * ((c == label) - share)
                    successors[lag, earlier, c] = share if share > 1e-12 else 0.0
            if label != MISSING:
                counts[lag, earlier] += 1


class ClassMeans(Experts):
    """For each horizon, the classes' means of the numeric attributes, and one variance of each."""

    count = len(_MEAN_HORIZONS)

    def _declared(self) -> dict[str, Array]:
        return {
            "means": Array((self.classes, self.width, len(_MEAN_HORIZONS))),
            "variances": Array((self.width, len(_MEAN_HORIZONS))),
            "totals": Array((self.classes, self.width)),
            "counts": Array((self.width,)),
        }

    def vote(self, block: Block, votes: Floats, first: int) -> None:
        _vote_by_means.choose(5 * block.values.size * self.classes)(
            block, votes, first, **self.arrays
        )
        self._level_off(block, votes, first)


@kernel(scalar=True)
def _vote_by_means(
    block: Block, votes: Floats, first: int,
    means: Floats, variances: Floats, totals: Floats, counts: Floats,
) -> None:  # fmt: skip
    for i in range(len(block.labels)):
        classes, label = block.classes_before[i], block.labels[i]
        for j in range(len(block.nominal)):
            if block.nominal[j] or block.features[i, j] == MISSING:
                continue
            z = block.z_scores[0, i, j]
            for h in range(len(_MEAN_HORIZONS)):
                precision = 0.5 / (variances[j, h] + _LEAST_VARIANCE + 1 / (counts[j] + 1))
                for c in range(classes):
                    offset = z - means[c, j, h]
                    votes[i, c, first + h] -= offset * offset * precision
            if label != MISSING:
                totals[label, j] += block.weights[i]
                counts[j] += 1
                for h in range(len(_MEAN_HORIZONS)):
                    offset = z - means[label, j, h]
                    mass = min(totals[label, j], _MEAN_HORIZONS[h] - 1 + block.weights[i])
                    means[label, j, h] += offset * block.weights[i] / mass
                    change = offset * offset - variances[j, h]
                    variances[j, h] += change / min(counts[j], _VARIANCE_HORIZON)


class FadingNaiveBayes(Experts):
    """The classes' moving shares in each cell, against their shares in all rows."""

    count = len(_CELL_HORIZONS)

    def _declared(self) -> dict[str, Array]:
        cells = max(_BINS * self.width, 2048)
        return {
            "shares": Array((cells, self.classes, len(_CELL_HORIZONS))),
            "totals": Array((cells,)),
            "priors": Array((self.classes,)),
        }

    def vote(self, block: Block, votes: Floats, first: int) -> None:
        run = _vote_by_cells.choose(6 * block.values.size * self.classes)
        run(block, votes, first, np.empty((self.classes, 2)), **self.arrays)
        self._level_off(block, votes, first)


@helper
def _cell(block: Block, i: int, j: int, cells: int) -> int:
    """A value's cell. Bins fill the table from its start and labels from its end."""
    if block.nominal[j]:
        return int(cells - 1 - block.features[i, j] % cells)
    place = min(max(block.z_scores[0, i, j] * _BINS_PER_SPREAD + _BINS / 2, 0.0), _BINS - 1.0)
    return int((block.features[i, j] * _BINS + int(place)) % cells)


@kernel(scalar=True)
def _vote_by_cells(
    block: Block, votes: Floats, first: int, ratios: Floats,
    shares: Floats, totals: Floats, priors: Floats,
) -> None:  # fmt: skip
    width = len(block.nominal)
    for i in range(len(block.labels)):
        label, classes = block.labels[i], block.classes_before[i]
        for start in range(0, width, 32):  # So many ratios can be multiplied without overflow.
            for c in range(classes):
                ratios[c, 0] = ratios[c, 1] = 1.0
            for j in range(start, min(start + 32, width)):
                if block.features[i, j] != MISSING:
                    cell = _cell(block, i, j, len(totals))
                    for h in range(len(_CELL_HORIZONS)):
                        mass = min(totals[cell], _CELL_HORIZONS[h]) / (_PRIOR_ROWS * classes)
                        for c in range(classes):
                            ratios[c, h] *= 1 + mass * shares[cell, c, h] / (priors[c] + 1e-3)
            for c in range(classes):
                votes[i, c, first] += math.log(ratios[c, 0])
                votes[i, c, first + 1] += math.log(ratios[c, 1])
        if label == MISSING:
            continue
        classes = max(classes, label + 1)
        for j in range(width):
            if block.features[i, j] != MISSING:
                cell = _cell(block, i, j, len(totals))
                totals[cell] += block.weights[i]
                for h in range(len(_CELL_HORIZONS)):
                    rate = block.weights[i] / min(
                        totals[cell], _CELL_HORIZONS[h] + block.weights[i]
                    )
                    for c in range(classes):
                        share = shares[cell, c, h] + rate * ((c == label) - shares[cell, c, h])
                        shares[cell, c, h] = share if share > 1e-12 else 0.0
        rate = block.weights[i] / (min(block.rows_before[i], _PRIOR_HORIZON) + block.weights[i])
        for c in range(classes):
            share = priors[c] + rate * ((c == label) - priors[c])
            priors[c] = share if share > 1e-12 else 0.0


class TileCoding(Experts):
    """A weight for each tile and class, learned by the delta rule at two speeds."""

    count = len(_STEPS)
    slowest = (1,)

    def _declared(self) -> dict[str, Array]:
        return {"weights": Array((_TILES, self.classes, len(_STEPS)))}

    def vote(self, block: Block, votes: Floats, first: int) -> None:
        run = _vote_by_tiles.choose(len(votes) * _GRIDS * (10 + 4 * self.classes))
        run(block, votes, first, *_grids(self.width), np.empty(_GRIDS, np.int64), **self.arrays)


@cache
def _grids(width: int) -> tuple[Ints, Floats, Floats]:
    """Each grid's attributes (MISSING for no third), tiles to a spread, and shifts."""
    grid = np.arange(_GRIDS)
    gap = 1 + grid // width % max(width // 2, 1)
    start = grid * max(width // _GRIDS, 1)
    third = np.where(grid >= width * (width - 1) // 2, (start + 2 * gap + 1) % width, MISSING)
    attributes = np.column_stack([start % width, (start + gap) % width, third])
    if width <= 3:
        attributes[:, 2] = MISSING
    # Coarse, unless so few attributes leave room in the table for fine grids.
    density = 0.8 + (grid * 2**0.5 % 1) * (1.0 if width > 2 else 4.0)
    shifts = np.arange(3 * _GRIDS).reshape(-1, 3) * GOLDEN % 1
    return attributes, density, 100 + shifts  # No place is negative, so `int` rounds down.


@kernel(scalar=True)
def _vote_by_tiles(
    block: Block, votes: Floats, first: int, attributes: Ints, density: Floats, shifts: Floats,
    tiles: Ints, weights: Floats,
) -> None:  # fmt: skip
    for i in range(len(block.labels)):
        label = block.labels[i]
        for grid in range(_GRIDS):
            key = grid + 1
            for axis in range(3):
                j = attributes[grid, axis]
                if j == MISSING:
                    break
                if block.nominal[j] or block.features[i, j] == MISSING:
                    place = block.features[i, j] + 1
                else:
                    place = int(block.z_scores[0, i, j] * density[grid] + shifts[grid, axis])
                key = ((key * 131 + place) & 0x7FFFFFFF) * SCRAMBLER & 0x7FFFFFFF
            tiles[grid] = (key >> 19) & (_TILES - 1)
        for c in range(max(block.classes_before[i], label + 1)):
            quick = slow = 0.0
            for grid in range(_GRIDS):
                quick += weights[tiles[grid], c, 0]
                slow += weights[tiles[grid], c, 1]
            votes[i, c, first], votes[i, c, first + 1] = _TILE_SCALE * quick, _TILE_SCALE * slow
            if label != MISSING:
                # A sum past 0 or 1 on the right side is no error.
                quick = max(1 - quick, 0.0) if c == label else min(-quick, 0.0)
                slow = max(1 - slow, 0.0) if c == label else min(-slow, 0.0)
                quick *= min(_STEPS[0] * block.weights[i], 1.0) / _GRIDS
                slow *= min(_STEPS[1] * block.weights[i], 1.0) / _GRIDS
                for grid in range(_GRIDS):
                    weights[tiles[grid], c, 0] += quick
                    weights[tiles[grid], c, 1] += slow
