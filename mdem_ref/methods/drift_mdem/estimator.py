"""DriftMDEM: a panel of experts votes on each row, and two blends weigh the votes.

There are two blends of the same votes. The near one learns how good each expert is on the very next
row. The far one learns how good it is on a row well ahead, which is what counts when labels come
late. For that, a snapshot of the experts is taken now and then, and votes on the rows that follow.
"""

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.class_order import ClassOrder
from mdem_ref.base.errors import DataError
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.migrations import drift_mdem_1_to_2
from mdem_ref.base.options import whole_number
from mdem_ref.base.saving import State, unpack_ints
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.methods.arrivals import MISSING, Arrivals
from mdem_ref.methods.base import NOTHING_LEARNED, ProbabilityClassifier, check_size
from mdem_ref.methods.drift_mdem.detectors import Adjacency, ChangeDetector
from mdem_ref.methods.drift_mdem.experts import (
    ClassMeans,
    FadingNaiveBayes,
    LabelHistory,
    TileCoding,
)
from mdem_ref.methods.drift_mdem.logistic import KalmanBlend, Lessons, Regressions
from mdem_ref.methods.drift_mdem.neighbours import RelevanceNeighbours
from mdem_ref.methods.drift_mdem.part import GOLDEN, Block, Experts, Part, Standardiser

Count = TypeVar("Count", int, Ints)

_CELLS_AT_ONCE = 2**18
_MOST_CHANGES = 10_000
_FIRST_SNAPSHOT, _SNAPSHOT_PERIOD = 64, 256  # In learned rows.
_LEAST_AGE = 24  # Of a snapshot whose votes teach the far blend.
_TEACHING_ROWS, _LEAST_TEACHING = 2000, 0.2  # At first all rows teach it, and later this share.

WINDOW = 1000
LARGEST_WINDOW = 100_000
_MOST_CLASSES = 500
_MOST_ATTRIBUTES_BY_CLASSES = 200_000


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


class Ensemble:
    """All that has been learned from rows of a schema, of which it stores at most `window`."""

    def __init__(self, schema: Schema, window: int) -> None:
        self.changes: list[int] = []
        self._arrivals = Arrivals(schema)
        self._panel, self._snapshot = Panel(schema.width, window), Panel(schema.width, window)
        self._near, self._far = KalmanBlend(self._panel.experts), KalmanBlend(self._panel.experts)
        self._adjacency = Adjacency(schema.width)
        self._detector = ChangeDetector(np.array(self._panel.slowest))
        self._parts: dict[str, Part] = {  # By the names under which they are saved.
            **self._panel.parts,
            **{f"snapshot_{name}": part for name, part in self._snapshot.parts.items()},
            "near": self._near,
            "far": self._far,
            "adjacency": self._adjacency,
            "detector": self._detector,
        }

    @property
    def rows(self) -> int:
        """How many rows have been learned."""
        return self._panel.standardiser.rows

    @property
    def rows_held(self) -> int:
        """How many distinct rows the neighbours store, with those of the snapshot."""
        stores = (panel.parts["neighbours"].arrays for panel in (self._panel, self._snapshot))
        return len({row.tobytes() for s in stores for row in s["values"].T[s["weights"] > 0]})

    def moved(self, schema: Schema) -> Self:
        """The same model for a schema with more labels or classes. The two share their parts."""
        model = copy.copy(self)
        model._arrivals = self._arrivals.moved(schema)
        return model

    def run(self, X: Floats, y: Ints, weights: Floats, learn: Bools, delay: int) -> Floats:
        """Predict each row from the earlier ones; then learn it, if `learn` marks it.

        Returns:
            Probabilities of (rows, classes), in the schema's order. Equal until a row is learned.
        """
        classes = len(self._arrivals.schema.classes)
        probabilities = np.zeros((len(y), classes))
        for rows in self._spans(learn):
            by_arrival = self._run_span(X[rows], y[rows], weights[rows], learn[rows], delay)
            probabilities[rows] = self._arrivals.by_class_code(by_arrival)
        probabilities[~probabilities.any(axis=1)] = 1 / classes
        return probabilities

    def learn(self, X: Floats, y: Ints, weights: Floats, learn: Bools) -> None:
        """Learn the rows that `learn` marks, and keep no predictions."""
        for rows in self._spans(learn):
            self._run_span(X[rows], y[rows], weights[rows], learn[rows], 0)

    def _spans(self, learn: Bools) -> Iterator[slice]:
        """Slices of the rows, none of which reaches past the next snapshot."""
        schema = self._arrivals.schema
        cells = schema.width + len(schema.classes) * self._panel.experts
        start = 0
        while start < len(learn):
            ahead = learn[start : start + max(_CELLS_AT_ONCE // cells, 1)]
            learned, room = np.flatnonzero(ahead), _SNAPSHOT_PERIOD - _snapshot_age(self.rows)
            end = start + (learned[room - 1] + 1 if room <= len(learned) else len(ahead))
            yield slice(start, end)
            start = end

    def _run_span(self, X: Floats, y: Ints, weights: Floats, learn: Bools, delay: int) -> Floats:
        """Probabilities of the classes that have arrived, in that order."""
        features, labels = self._number(X, y, learn)
        if not self._arrivals.classes.count:
            return np.empty((len(y), 0))
        block, votes = self._panel.vote(self._arrivals.nominal, features, X, labels, weights)
        own = Lessons(np.arange(len(y)), votes, block.classes_before, are_own=True)
        near = self._near.probabilities(block, votes, own)
        far = self._far.probabilities(block, votes, self._old_votes(block, X))
        if learn.any():
            alarms = self._detector.alarms(block, votes, far)
            self.changes += (block.rows_before[alarms] + 1).tolist()
            del self.changes[:-_MOST_CHANGES]
            if not _snapshot_age(self.rows):
                self._snapshot.copy_from(self._panel)
        return self._adjacency.mix(block, near, far, LabelHistory.likelihood_ratios(votes), delay)

    def _number(self, X: Floats, y: Ints, learn: Bools) -> tuple[Ints, Ints]:
        """Features and labels by their order of arrival, with MISSING for no label to learn."""
        codes = self._arrivals.feature_codes(X)
        labels = self._arrivals.classes.number(np.where(learn, y, MISSING)[:, None])[:, 0]
        if self._arrivals.classes.count > self._near.classes:
            for part in self._parts.values():
                part.grow(self._arrivals.classes.count)
        features = self._arrivals.features.look_up(codes)
        if (features[learn] == MISSING).any():
            self._arrivals.features.number(codes[learn])
            features = self._arrivals.features.look_up(codes)
        return features, labels

    def _old_votes(self, block: Block, X: Floats) -> Lessons:
        """The snapshot's votes on the rows that teach the far blend."""
        before, classes = block.rows_before, self._snapshot.standardiser.classes_learned
        share = np.maximum(_TEACHING_ROWS / (before + 1), _LEAST_TEACHING)
        teaches = (_snapshot_age(before) >= _LEAST_AGE) & (before * GOLDEN % 1 < share)
        rows = np.flatnonzero(teaches & (block.labels != MISSING) & (block.labels < classes))
        nominal, none = self._arrivals.nominal, np.full(len(rows), MISSING)
        votes = np.empty((0, 0, 0))
        if len(rows):
            _, votes = self._snapshot.vote(
                nominal, block.features[rows], X[rows], none, block.weights[rows]
            )
        return Lessons(rows, votes, np.full(len(rows), classes), are_own=False)

    def to_state(self) -> State:
        """The state in JSON's types."""
        parts = {name: part.to_state() for name, part in self._parts.items()}
        return parts | self._arrivals.to_state() | {"changes": list(self.changes)}

    def restore(self, state: State) -> None:
        """Take up what `to_state` gave. Raises ValueError if it does not fit the schema."""
        self._arrivals.restore(state)
        for name, part in self._parts.items():
            part.restore(state[name], self._arrivals.classes.count)
        self.changes = unpack_ints(state, "changes", [-1], 1, self.rows).tolist()


def _snapshot_age(rows: Count) -> Count:
    return (rows - _FIRST_SNAPSHOT) % _SNAPSHOT_PERIOD


class DriftMDEM(ProbabilityClassifier):
    """A classifier for rows in time order, whose concept may change. It learns after every row.

    Cheap experts with short and long memories vote on each row, and a blend weighs them by how well
    they have done of late. Its memory is bounded and it needs no tuning. How the rows are cut into
    calls makes no difference, and a row that is not learned changes nothing. It is not from the
    MDEM paper. For rows in no order, use AutoMDEM.

    Args:
        window: How many rows it stores, for its nearest neighbours. A row's time grows with this.
        delay: How many rows late the labels come, if you know. It then leans less on the
            latest labels, without having to tell from the rows. It learns the same either way.
        classes, nominal: As for MDEM, whose rules for X, y and weights hold here too.

    >>> X = np.random.default_rng(1).normal(size=(600, 2))
    >>> y = np.append(X[:300, 0], X[300:, 1]) > 0  # After 300 rows, the other attribute decides.
    >>> model = DriftMDEM().fit(X, y)
    >>> model.predict([[-1.0, 1.0]]).tolist(), [300 < row < 350 for row in model.changes_]
    ([True], [True])
    """

    _kind = "DriftMDEM"
    _migrations = (drift_mdem_1_to_2,)
    _leaves_out_ids = True
    _model: Ensemble  # It exists once the schema has columns.

    def __init__(
        self,
        *,
        window: int = WINDOW,
        delay: int = 0,
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        self.window = whole_number("window", window, 1, LARGEST_WINDOW)
        self.delay = whole_number("delay", delay, 0)

    @property
    def changes_(self) -> list[int]:
        """Where it reported a change of concept, by counting the learned rows from 1.

        A report comes some rows after the change. The latest 10,000 are kept.
        """
        return list(self._model.changes) if self._schema.width else []

    @property
    def rows_held(self) -> int:
        """How many of the training rows it stores, for its nearest neighbours."""
        return self._model.rows_held if self._schema.width else 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows. Rows that are sorted by class are refused."""
        batch, order = self._whole_batch(X, y, sample_weight), ClassOrder()
        order.add(batch.y, batch.schema.classes)
        if order.is_sorted:
            raise DataError(
                "the rows look sorted by class, and DriftMDEM takes the last class for the "
                "present. Use AutoMDEM, or if this is their time order, partial_fit."
            )
        return super().fit(batch, None)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) in the order of `classes_`, for each row as if it came next.

        A class with no rows has 0.
        """
        matrix = self._schema.encode(X).X
        if not self._model.rows:
            raise DataError(NOTHING_LEARNED)
        none = np.zeros(len(matrix), bool)
        return self._model.run(matrix, np.full(len(none), NO_LABEL), 1.0 * none, none, self.delay)

    def test_then_train_proba(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> Floats:
        """As `test_then_train`, but return (rows, classes), in the order of `classes_` afterwards.

        Until a row has been learned, all classes are equally likely.
        """
        old, batch = self._schema, self._stream_batch(X, y, sample_weight, learn)
        schema, chosen = batch.schema, learnable(batch)
        rows = batch.X, batch.y, batch.weights, chosen
        model = self._model_for(old, schema)
        if not chosen.any():
            known = old.classes.positions_in(schema.classes)
            return model.run(*rows, self.delay)[:, known]
        self._schema, self._model = schema, model
        return model.run(*rows, self.delay)

    def _likeliest(self, probabilities: Floats) -> NDArray[Any]:
        """Only equal probabilities tie: it adds in a fixed order, so rounding does not vary."""
        return self._schema.classes.decode(probabilities.argmax(axis=1))

    @property
    def _can_predict(self) -> bool:
        return bool(self._schema.width and self._model.rows)

    def _learn(self, known: Schema, batch: Examples) -> None:
        X = batch.X
        self._schema, self._model = batch.schema, self._model_for(known, batch.schema)
        self._model.learn(X, batch.y, batch.weights, learnable(batch))

    def _model_for(self, old: Schema, new: Schema) -> Ensemble:
        if new is old:
            return self._model
        check_size(
            "mdem-drift", new.width, len(new.classes), _MOST_CLASSES, _MOST_ATTRIBUTES_BY_CLASSES
        )
        return self._model.moved(new) if old.width else Ensemble(new, self.window)

    def _learned_state(self) -> State:
        return self._model.to_state()

    def _restore(self, learned: State) -> None:
        self._model = Ensemble(self._schema, self.window)
        self._model.restore(learned)
