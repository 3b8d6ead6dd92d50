"""Judges each row by the model of the earlier ones, and lets the model learn block by block.

Blocks end at fixed places in the stream, whatever pieces the rows come in.
"""

from dataclasses import asdict

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.saving import State
from mdem_ref.ippm.auto.blend import label_probability
from mdem_ref.ippm.auto.experts import RECENT
from mdem_ref.ippm.auto.model import LabelPredictor
from mdem_ref.ippm.auto.rows import RankedRows
from mdem_ref.ippm.auto.trust import Trust

_FEWEST_CLASS_ROWS = 10  # As in IPPM.
_MOST_ROWS, _MOST_CELLS = 256, 2**22  # Judged at once. They bound the working memory.


class Judge:
    """Gives verdicts on encoded rows of `width` attributes, from a `window` of earlier ones."""

    def __init__(self, window: int, width: int) -> None:
        self._window, self._width = window, width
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

    def run(self, rows: RankedRows, classes: int) -> tuple[Bools, Floats]:
        """Which rows to keep, and the probabilities of the classes, by order of arrival."""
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
                keep[span], probabilities[span, : self._model.classes] = self._judge(piece)
            self._block = RankedRows.joined(self._block, piece[piece.labels != MISSING])
            if len(self._block) == self._model.block_size:
                self._end_block()
            start = span.stop
        return keep, probabilities

    def _judge(self, rows: RankedRows) -> tuple[Bools, Floats]:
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
