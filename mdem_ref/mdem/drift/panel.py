"""All the experts together, with the standardiser that prepares their rows."""

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.mdem.drift.history import LabelHistory
from mdem_ref.mdem.drift.logistic import Regressions
from mdem_ref.mdem.drift.moments import ClassMeans
from mdem_ref.mdem.drift.neighbours import RelevanceNeighbours
from mdem_ref.mdem.drift.part import Block, Experts, Part
from mdem_ref.mdem.drift.standardiser import Standardiser
from mdem_ref.mdem.drift.tiles import FadingNaiveBayes, TileCoding


class Panel:
    """The experts for rows of `width` attributes, which store at most `window` rows."""

    def __init__(self, width: int, window: int) -> None:
        self.standardiser = Standardiser(width)
        self._families: dict[str, Experts] = {
            "history": LabelHistory(width),  # First, where `likelihood_ratios` looks for its votes.
            "means": ClassMeans(width),
            "naive_bayes": FadingNaiveBayes(width),
            "tiles": TileCoding(width),
            "neighbours": RelevanceNeighbours(width, window),
            "regressions": Regressions(width),
        }
        self.parts: dict[str, Part] = {"standardiser": self.standardiser, **self._families}
        self.experts = 0
        self.slowest: list[int] = []
        for family in self._families.values():
            self.slowest += [self.experts + expert for expert in family.slowest]
            self.experts += family.count

    def vote(
        self, nominal: Bools, features: Ints, X: Floats, labels: Ints, weights: Floats
    ) -> tuple[Block, Floats]:
        """Vote on each row, and then learn it unless its label is MISSING.

        Returns:
            The rows as a block, and votes of (rows, classes, experts).
        """
        block = self.standardiser.block(nominal, features, X, labels, weights)
        votes, first = np.zeros((len(labels), self.standardiser.classes, self.experts)), 0
        for family in self._families.values():
            family.vote(block, votes, first)
            first += family.count
        return block, votes

    def copy_from(self, other: "Panel") -> None:
        """Take over all that a panel of the same size has learned."""
        for mine, theirs in zip(self.parts.values(), other.parts.values(), strict=True):
            for name, array in mine.arrays.items():
                array[...] = theirs.arrays[name]
