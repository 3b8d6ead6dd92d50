"""Experts that look a row up in tables, and so learn thresholds and rules as a tree would.

`FadingNaiveBayes` has a cell for each bin or label of each attribute. `TileCoding` lays many coarse
grids over pairs and triples of attributes, each shifted against the others. A row falls in one tile
of each grid, and its vote is the sum of those tiles' weights. Cells and tiles are hashed into
tables of a fixed size.
"""

import math
from functools import cache

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.kernels import helper, kernel
from mdem_ref.mdem.drift.part import GOLDEN, SCRAMBLER, Array, Block, Experts

_BINS = 10
_BINS_PER_SPREAD = 2.5
_CELL_HORIZONS = (15.0, 200.0)  # In rows of the cell.
_PRIOR_HORIZON = 500
_PRIOR_ROWS = 2.0  # For each class, in each cell.

_GRIDS = 48
_TILES = 4096
_STEPS = (0.5, 0.1)  # The share of a row's error that each expert corrects.
_TILE_SCALE = 4.0  # The slope of log odds against a probability, at one half.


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
