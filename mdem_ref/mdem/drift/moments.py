"""The nearest class mean, which is MDEM's first order, with means that follow the stream."""

from mdem_ref.core.arrays import Floats
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.kernels import kernel
from mdem_ref.mdem.drift.part import Array, Block, Experts

_MEAN_HORIZONS = (6.0, 40.0, 300.0)  # In rows of the class.
_VARIANCE_HORIZON = 500.0
_LEAST_VARIANCE = 1e-3  # Of z-scores.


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
