"""Judges each row by the model of the earlier ones, and lets the model learn block by block.

Blocks end at fixed places in the stream, whatever pieces the rows come in.
"""

import math
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.saving import State
from mdem_ref.ippm.auto.blend import as_seen
from mdem_ref.ippm.auto.experts import RECENT
from mdem_ref.ippm.auto.model import Model
from mdem_ref.ippm.auto.rows import MISSING, Rows

_MIN_CLASS = 10  # As in IPPM.
_FIRST_TRUST = math.log(20)
_FULL_TRUST = math.log(1000)
_MOST_AT_ONCE = 256  # Rows; it bounds the working memory.


class Judge:
    def __init__(self, window: int, width: int) -> None:
        self._window, self._width = window, width
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.model = Model(self._window, self._width)
        self._trust = 0.0
        self._was_trusted = self._changed = False
        self._start_block()

    def _start_block(self) -> None:
        self._block = Rows.none(self._width)
        self._votes: list[Floats] = []

    def run(self, rows: Rows, classes: int) -> tuple[Bools, Floats]:
        """Which rows to keep, and the probabilities of the classes, by order of arrival."""
        keep, probabilities = np.ones(len(rows), bool), np.zeros((len(rows), classes))
        start = 0
        while start < len(rows):
            span = slice(start, start + min(self.model.block - len(self._block), _MOST_AT_ONCE))
            piece = rows[span]
            if self.model.classes:
                keep[span], probabilities[span, : self.model.classes] = self._judge(piece)
            self._block = Rows.joined(self._block, piece[piece.labels != MISSING])
            if len(self._block) == self.model.block:
                self._end_block()
            start = span.stop
        return keep, probabilities

    def _judge(self, rows: Rows) -> tuple[Bools, Floats]:
        model, labelled = self.model, rows.labels != MISSING
        latest = slice(-RECENT[-1], None)
        earlier = np.append(model.rows.labels[latest], self._block.labels[latest])
        before = len(earlier) + np.cumsum(labelled) - labelled
        votes = model.votes(rows, np.append(earlier, rows.labels[labelled]), before)
        self._votes.append(votes[:, labelled])
        probabilities = model.blend.probabilities(votes, model.noise_rate)

        known = np.flatnonzero(labelled & (rows.labels < model.classes))
        labels = rows.labels[known]
        true = probabilities[known, labels]
        seen = as_seen(true, model.noise_rate, model.classes)
        probably_wrong = model.noise_rate > 0 and (1 - model.noise_rate) * true < seen / 2
        trusted = self._follow_trust(np.log(seen / model.shares[labels]))
        keep = np.ones(len(rows), bool)
        keep[known] = ~(probably_wrong & trusted & (model.counts[labels] >= _MIN_CLASS))
        return keep, probabilities

    def _follow_trust(self, gains: Floats) -> Bools:
        """Whether the model was trusted before each row.

        Trust is the log odds that it foretells labels better than the class shares alone do. It
        is bounded, so that it turns soon after the stream does, though never on a single row.
        """
        trust, trusted = self._trust, []
        for gain in np.maximum(gains, -_FULL_TRUST / 2).tolist():
            trusted.append(trust > (0 if self._was_trusted else _FIRST_TRUST))
            trust += gain
            if trust >= _FULL_TRUST:
                trust, self._was_trusted = _FULL_TRUST, True
            elif not self._was_trusted:
                trust = max(trust, 0.0)  # The mistakes of a beginner are not held against it.
            elif trust <= -_FULL_TRUST:
                trust, self._changed = -_FULL_TRUST, True
        self._trust = trust
        return np.array(trusted, bool)

    def _end_block(self) -> None:
        if self._changed:
            self._start_afresh()
            return
        if self.model.classes:
            self.model.review(np.concatenate(self._votes, axis=1), self._block.labels)
        self.model.learn(self._block)
        self._start_block()

    def to_state(self) -> State:
        return {
            "model": self.model.to_state(),
            "block": self._block.to_state(),
            "trust": self._trust,
            "was_trusted": self._was_trusted,
            "changed": self._changed,
        }

    @classmethod
    def from_state(cls, state: State, window: int, width: int, features: int, classes: int) -> Self:
        judge = cls(window, width)
        judge.model = Model.from_state(state["model"], window, width, features, classes)
        block = Rows.from_state(state["block"], width, features, classes)
        if len(block) >= judge.model.block or not abs(state["trust"]) <= _FULL_TRUST:
            raise ValueError("its block or its trust is out of range")
        judge.run(block, classes)  # For the votes, which are not saved.
        judge._trust = float(state["trust"])
        judge._was_trusted, judge._changed = bool(state["was_trusted"]), bool(state["changed"])
        return judge
