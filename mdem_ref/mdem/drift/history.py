"""Experts that look at the labels alone: which were common of late, and which follows which."""

from mdem_ref.core.arrays import Floats
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.kernels import kernel
from mdem_ref.mdem.drift.part import Array, Block, Experts

_LABEL_HORIZONS = (1000.0, 64.0, 12.0, 3.0, 1.0)
_SUCCESSOR_HORIZON = 100.0
_SHARE_SCALE = 2.0  # From a share to a vote.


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
