"""The parts of DriftMDEM, put together: rows are voted on, and the votes blended and watched.

There are two blends of the same votes. The near one learns how good each expert is on the very next
row. The far one learns how good it is on a row well ahead, which is what counts when labels come
late. For that, a snapshot of the experts is taken now and then, and votes on the rows that follow.
"""

import copy
from collections.abc import Iterator
from typing import Self, TypeVar

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.arrivals import MISSING, Arrivals
from mdem_ref.core.saving import State, unpack_ints
from mdem_ref.core.schema import Schema
from mdem_ref.mdem.drift.adjacency import Adjacency
from mdem_ref.mdem.drift.changes import ChangeDetector
from mdem_ref.mdem.drift.history import LabelHistory
from mdem_ref.mdem.drift.logistic import KalmanBlend, Lessons
from mdem_ref.mdem.drift.panel import Panel
from mdem_ref.mdem.drift.part import GOLDEN, Block, Part

Count = TypeVar("Count", int, Ints)

_CELLS_AT_ONCE = 2**18
_MOST_CHANGES = 10_000
_FIRST_SNAPSHOT, _SNAPSHOT_PERIOD = 64, 256  # In learned rows.
_LEAST_AGE = 24  # Of a snapshot whose votes teach the far blend.
_TEACHING_ROWS, _LEAST_TEACHING = 2000, 0.2  # At first all rows teach it, and later this share.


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
