"""AutoIPPM: purge a row only when a wrong label is the likelier explanation for it.

Trust is the log odds that the model foretells labels better than the class shares alone do. It is
bounded, so that it turns soon after the stream does, though never on a single row.

Blocks end at fixed places in the stream, whatever pieces the rows come in.

Cheap experts predict each row's class from the earlier rows, and a blend weighs them by how well
they have done. The labels that contradict its surest predictions give the noise rate. Bayes' rule
then says whether a row's label is more probably flipped than right. This is not from the paper.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.base.options import whole_number
from mdem_ref.base.saving import State, pack, unpack_floats
from mdem_ref.base.schema import Schema
from mdem_ref.methods.arrivals import MISSING, Arrivals, zero_padded
from mdem_ref.methods.auto_ippm import experts
from mdem_ref.methods.auto_ippm.experts import RECENT, WindowNeighbours
from mdem_ref.methods.auto_ippm.noise import NoiseAwareBlend, PredictionLog, label_probability
from mdem_ref.methods.auto_ippm.ranks import HORIZONS, MOST_COORDINATES, RANKS, RankedRows
from mdem_ref.methods.base import NoiseFilter, check_size
from mdem_ref.methods.ippm.binning import Binner
from mdem_ref.runtime.kernels import blocks
from mdem_ref.runtime.threads import one_thread

_FULL_TRUST = math.log(1000)

_WINDOWS_REMEMBERED = 5  # How far back the sums and the log of predictions reach.

_FEWEST_CLASS_ROWS = 10  # As in IPPM.
_MOST_ROWS, _MOST_CELLS = 256, 2**22  # Judged at once. They bound the working memory.

_MOST_CLASSES = 1000
_MOST_ATTRIBUTES_BY_CLASSES = 1_000_000
_MOST_WINDOW_CELLS = 20_000_000
_CELLS_AT_ONCE = 2**20


@dataclass
class Trust:
    """The bounded log odds that the model beats the class shares, and what they have reached."""

    level: float = 0.0
    earned: bool = False  # It has been full.
    lost: bool = False  # It has since fallen as far the other way: the stream has changed.

    def update(self, log_ratios: Floats) -> Bools:
        """Add each row's log likelihood ratio. Returns whether it was trusted before each."""
        trusted, level = [], self.level
        for log_ratio in np.maximum(log_ratios, -_FULL_TRUST / 2).tolist():
            trusted.append(self.earned and level > 0)
            level += log_ratio
            if level >= _FULL_TRUST:
                level, self.earned = _FULL_TRUST, True
            elif not self.earned:
                level = max(level, 0.0)  # Until then, mistakes do not count against it.
            elif level <= -_FULL_TRUST:
                level, self.lost = -_FULL_TRUST, True
        self.level = level
        return np.array(trusted, bool)

    @classmethod
    def from_state(cls, state: State) -> Self:
        trust = cls(float(state["level"]), state["earned"], state["lost"])
        if not (abs(trust.level) <= _FULL_TRUST and {trust.earned, trust.lost} <= {False, True}):
            raise ValueError("its trust is out of range")
        return trust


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
        self.predictions = PredictionLog()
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
        self.predictions.add(probabilities, labels, _WINDOWS_REMEMBERED * self.window)
        self.noise_rate = self.predictions.noise_rate(self.classes)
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
            "record": self.predictions.to_state(),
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
        self.predictions = PredictionLog.from_state(state["record"], self.classes)
        size = 1 + min(self.features, MOST_COORDINATES)
        self._squares = unpack_floats(state, "squares", [len(HORIZONS), size, size])
        self._products = unpack_floats(state, "products", [len(HORIZONS), size, self.classes])
        if self.classes:
            self._fit_experts()


class Judge:
    """Gives verdicts on encoded rows of `width` attributes, from a `window` of earlier ones."""

    def __init__(self, window: int, width: int) -> None:
        self._window, self._width = window, width
        self.spared = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._model = LabelPredictor(self._window, self._width)
        self._trust = Trust()
        self._start_block()

    def _start_block(self) -> None:
        self._block = RankedRows.none(self._width)
        self._votes: list[Floats] = []  # Both are of the rows whose class the model has met.
        self._probabilities: list[Floats] = []

    @property
    def noise_rate(self) -> float:
        """The model's estimate of the share of wrong labels, or 0 until it is trusted."""
        return self._model.noise_rate if self._trust.earned else 0.0

    def run(self, rows: RankedRows, classes: int, spare: bool = False) -> tuple[Bools, Floats]:
        """Which rows to keep, and the probabilities of the classes, by order of arrival.

        With `spare`, it keeps the doubtful rows that overlap could explain, and counts them.
        """
        keep, probabilities = np.ones(len(rows), bool), np.zeros((len(rows), classes))
        labelled = np.flatnonzero(rows.labels != MISSING)
        most = np.clip(_MOST_CELLS // (self._width * max(classes, 1)), 1, _MOST_ROWS)
        start = 0
        while start < len(rows):
            coming = labelled[labelled.searchsorted(start) :]
            room = self._model.block_size - len(self._block)
            block_end = coming[room - 1] + 1 if room <= len(coming) else len(rows)
            span = slice(start, min(block_end, start + most))
            piece = rows[span]
            if self._model.classes:
                keep[span], probabilities[span, : self._model.classes] = self._judge(piece, spare)
            self._block = RankedRows.joined(self._block, piece[piece.labels != MISSING])
            if len(self._block) == self._model.block_size:
                self._end_block()
            start = span.stop
        return keep, probabilities

    def _judge(self, rows: RankedRows, spare: bool) -> tuple[Bools, Floats]:
        model, labelled = self._model, rows.labels != MISSING
        latest = slice(-RECENT[-1], None)
        earlier = np.append(model.rows.labels[latest], self._block.labels[latest])
        before = len(earlier) + np.cumsum(labelled) - labelled
        votes = model.votes(rows, np.append(earlier, rows.labels[labelled]), before)
        probabilities = model.blend.probabilities(votes, model.noise_rate)

        known = np.flatnonzero(labelled & (rows.labels < model.classes))
        self._votes.append(votes.take(known, axis=1))
        self._probabilities.append(probabilities.take(known, axis=0))
        labels = rows.labels[known]
        true = probabilities[known, labels]
        seen = label_probability(true, model.noise_rate, model.classes)
        probably_wrong = model.noise_rate > 0 and (1 - model.noise_rate) * true < seen / 2
        trusted = self._trust.update(np.log(seen / model.shares[labels]))
        keep = np.ones(len(rows), bool)
        keep[known] = ~(probably_wrong & trusted & (model.counts[labels] >= _FEWEST_CLASS_ROWS))
        if spare and len(out := np.flatnonzero(~keep)):
            pairs = model.predictions.separable_pairs(model.classes)
            keep[out] = ~pairs[probabilities[out].argmax(axis=1), rows.labels[out]]
            self.spared += int(keep[out].sum())
        return keep, probabilities

    def _end_block(self) -> None:
        if self._trust.lost:
            self._start_afresh()
            return
        if classes := self._model.classes:
            votes, labels = np.concatenate(self._votes, axis=1), self._block.labels
            self._model.fit_blend(votes, np.vstack(self._probabilities), labels[labels < classes])
        self._model.learn(self._block)
        self._start_block()

    @property
    def rows_held(self) -> int:
        return len(self._model.rows) + len(self._block)

    def to_state(self) -> State:
        return {
            "model": self._model.to_state(),
            "block": self._block.to_state(),
            "trust": asdict(self._trust),
        }

    def restore(self, state: State, features: int, classes: int) -> None:
        self._model.restore(state["model"], features, classes)
        block = RankedRows.from_state(state["block"], self._width, features, classes)
        if len(block) >= self._model.block_size:
            raise ValueError("its block is too long")
        self.run(block, classes)  # For the votes, which are not saved.
        self._trust = Trust.from_state(state["trust"])


class AutoIPPM(NoiseFilter):
    """A label-noise filter that needs no tuning and leaves clean data almost alone.

    It takes the same X and y as IPPM. The state carries from call to call, and how the stream is
    cut into calls makes no difference. A call that raises DataError leaves the filter as it was.
    A score from `judge` is a class's probability before the row's own label is seen. All are 0 for
    the first rows, when nothing has been learned.

    Args:
        window: How many of the latest labelled rows it stores. Its sums reach five times as far.
        classes: All the classes, in order, as for IPPM.
        nominal: For columns that hold codes 0, 1, …: their number of labels, by column index.

    Attributes:
        spare_overlap: Set it to keep the rows whose wrong labels cannot be told from overlap, as
            `mdem clean` does. It changes nothing that is learned, and is not saved.

    >>> X, y = [["sun"], ["rain"]] * 500, ["dry", "wet"] * 500
    >>> y[::20], y[1::20] = ["wet"] * 50, ["dry"] * 50
    >>> auto = AutoIPPM()
    >>> auto.filter(X, y)[980:984].tolist(), round(auto.noise_rate_, 1)
    ([False, False, True, True], 0.1)
    """

    spare_overlap = False

    _kind = "AutoIPPM"
    _arrivals: Arrivals  # These exist once the schema has columns.
    _binners: list[Binner]  # One for each horizon.
    _judge: Judge

    def __init__(
        self,
        window: int = 1000,
        *,
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.window = whole_number("window", window, 1)
        super().__init__(classes, nominal)

    @property
    def noise_rate_(self) -> float:
        """The estimated share of wrong labels among recent rows; 0 until there is evidence."""
        return self._judge.noise_rate if self._schema.width else 0.0

    @property
    def spared_(self) -> int:
        """How many doubtful rows `spare_overlap` has kept since the filter was made or loaded."""
        return self._judge.spared if self._schema.width else 0

    @property
    def rows_held(self) -> int:
        """Of how many of the latest rows it stores values."""
        if not self._schema.width:
            return 0
        return max(self._judge.rows_held, *(binner.rows_held for binner in self._binners))

    @one_thread()
    def _judge_rows(self, rows: Floats, codes: Ints) -> tuple[Bools, Floats, Ints]:
        schema, arrivals = self._schema, self._arrivals
        keep, scores = np.ones(len(codes), bool), np.zeros((len(codes), len(schema.classes)))
        for span in blocks(len(codes), _CELLS_AT_ONCE // (schema.width + len(schema.classes))):
            encoded = RankedRows.of(rows[span], codes[span], arrivals, self._binners)
            keep[span], probabilities = self._judge.run(
                encoded, arrivals.classes.count, self.spare_overlap
            )
            scores[span] = arrivals.by_class_code(probabilities)
        if not keep.all():
            codes = np.where(keep, codes, scores.argmax(axis=1))
        return keep, scores, codes

    def _move_to(self, schema: Schema) -> None:
        _check_size(self.window, schema.width, len(schema.classes))
        if self._schema.width:
            self._arrivals = self._arrivals.moved(schema)
        else:
            self._start(schema)
        self._schema = schema

    def _start(self, schema: Schema) -> None:
        self._binners = [Binner(schema.width, RANKS, horizon) for horizon in HORIZONS]
        self._arrivals, self._judge = Arrivals(schema), Judge(self.window, schema.width)

    def _learned_state(self) -> State:
        encoder = self._arrivals.to_state() | {"horizons": [b.to_state() for b in self._binners]}
        return {"encoder": encoder, "judge": self._judge.to_state()}

    def _restore(self, learned: State) -> None:
        self._start(self._schema)
        self._arrivals.restore(learned["encoder"])
        for binner, saved in zip(self._binners, learned["encoder"]["horizons"], strict=True):
            binner.restore(saved)
        arrived = self._arrivals.features.count, self._arrivals.classes.count
        self._judge.restore(learned["judge"], *arrived)


def _check_size(window: int, width: int, classes: int) -> None:
    check_size("the auto filter", width, classes, _MOST_CLASSES, _MOST_ATTRIBUTES_BY_CLASSES)
    if window > (most := _MOST_WINDOW_CELLS // (width + classes)):
        raise DataError(
            f"with {width:,} attributes and {classes:,} classes the auto filter takes a window "
            f"of at most {most:,} rows, not {window:,}. Shorten it."
        )
