"""What the filter has learned since the stream last changed. It learns a block of rows at once."""

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.arrivals import zero_padded
from mdem_ref.core.saving import State, pack, unpack_floats
from mdem_ref.ippm.auto import experts
from mdem_ref.ippm.auto.blend import NoiseAwareBlend
from mdem_ref.ippm.auto.neighbours import WindowNeighbours
from mdem_ref.ippm.auto.noise_rate import PredictionLog
from mdem_ref.ippm.auto.rows import HORIZONS, MOST_COORDINATES, RankedRows

_WINDOWS_REMEMBERED = 5  # How far back the sums and the log of predictions reach.


class LabelPredictor:
    """The experts, their blend and the noise rate, with the latest `window` labelled rows."""

    def __init__(self, window: int, width: int) -> None:
        self.window = window
        self.rows = RankedRows.none(width)
        self.features = self.classes = 0  # How many it has met.
        self.counts: Ints = np.empty(0, np.int64)  # Of each class in the window.
        self.shares: Floats = np.empty(0)
        self.noise_rate = 0.0
        self.blend = NoiseAwareBlend()
        self._predictions = PredictionLog()
        self._squares: Floats = np.zeros((len(HORIZONS), 1, 1))
        self._products: Floats = np.zeros((len(HORIZONS), 1, 0))

    @property
    def block_size(self) -> int:
        """How many rows to gather before learning again. Early rows have the most to teach."""
        return max(len(self.rows) // 10, 5)

    def votes(self, rows: RankedRows, labels: Ints, before: Ints) -> Floats:
        """(experts, rows, classes). Row i comes after `before[i]` of the latest `labels`."""
        points = rows.points(self.features)
        return np.concatenate(
            [
                points @ self._slopes,
                self._neighbours.votes(points),
                self._naive_bayes.votes(rows),
                experts.recent_votes(labels, before, self.classes),
            ]
        )

    def fit_blend(self, votes: Floats, probabilities: Floats, labels: Ints) -> None:
        """Learn how far to believe each expert, and the labels, from answers on unseen rows."""
        self._predictions.add(probabilities, labels, _WINDOWS_REMEMBERED * self.window)
        self.noise_rate = self._predictions.noise_rate(self.classes)
        self.blend.learn(votes, labels, self.noise_rate, self._fading(len(labels)))

    def learn(self, block: RankedRows) -> None:
        """Add labelled rows to the window and to the sums, and refit the experts."""
        self.features = max(self.features, int(block.features.max()) + 1)
        self.classes = max(self.classes, int(block.labels.max()) + 1)
        self.rows = RankedRows.joined(self.rows, block)[-self.window :]
        points = block.points(self.features)
        squares = points.mT @ points
        products = points.mT @ experts.one_hot(block.labels, self.classes)
        fading = self._fading(len(block))
        self._squares = fading * zero_padded(self._squares, *squares.shape) + squares
        self._products = fading * zero_padded(self._products, *products.shape) + products
        self._fit_experts()

    def _fading(self, rows: int) -> float:
        return float(np.exp(-rows / (_WINDOWS_REMEMBERED * self.window)))

    def _fit_experts(self) -> None:
        self.counts = np.bincount(self.rows.labels, minlength=self.classes)
        self.shares = (self.counts + 1) / (len(self.rows) + self.classes)
        self._slopes = experts.ridge_slopes(self._squares, self._products)
        self._neighbours = WindowNeighbours(self.rows, self.features, self.classes)
        self._naive_bayes = experts.WindowNaiveBayes(self.rows, self.shares)

    def to_state(self) -> State:
        return {
            "features": self.features,
            "classes": self.classes,
            "noise_rate": self.noise_rate,
            "rows": self.rows.to_state(),
            "blend": self.blend.to_state(),
            "record": self._predictions.to_state(),
            "squares": pack(self._squares),
            "products": pack(self._products),
        }

    def restore(self, state: State, features: int, classes: int) -> None:
        """`features` and `classes` are how many have arrived; it may have met fewer."""
        self.features = range(features + 1).index(state["features"])
        self.classes = range(classes + 1).index(state["classes"])
        self.noise_rate = float(state["noise_rate"])
        if not 0 <= self.noise_rate < 0.5:
            raise ValueError("'noise_rate' is out of range")
        width = self.rows.features.shape[1]
        self.rows = RankedRows.from_state(state["rows"], width, self.features, self.classes)
        self.blend.restore(state["blend"])
        self._predictions = PredictionLog.from_state(state["record"], self.classes)
        size = 1 + min(self.features, MOST_COORDINATES)
        self._squares = unpack_floats(state, "squares", [len(HORIZONS), size, size])
        self._products = unpack_floats(state, "products", [len(HORIZONS), size, self.classes])
        if self.classes:
            self._fit_experts()
