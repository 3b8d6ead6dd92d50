"""The filter that users call."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.compiled import blocks
from mdem_ref.core.estimator import Estimator, whole_number
from mdem_ref.core.saving import State
from mdem_ref.ippm.auto.encoder import Encoder
from mdem_ref.ippm.auto.judge import Judge
from mdem_ref.ippm.auto.rows import MISSING


class Verdicts(NamedTuple):
    keep: Bools
    scores: Floats
    suggested: Any


class AutoIPPM(Estimator):
    _kind = "AutoIPPM"

    def __init__(
        self,
        window: int = 1000,
        *,
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        self.window = whole_number("window", window, 1)

    @property
    def noise_rate_(self) -> float:
        return self._judge.noise_rate if self._layout.width else 0.0

    def filter(self, X: Any, y: Any) -> Bools:
        return self.judge(X, y).keep

    def judge(self, X: Any, y: Any) -> Verdicts:
        layout, matrix, codes = self._layout.read_labelled(X, y)
        if not self._layout.width:
            self._encoder = Encoder(self.window, layout)
            self._judge = Judge(self.window, layout.width)
        self._encoder.follow(layout)
        self._layout = layout
        keep, scores = np.ones(len(codes), bool), np.zeros((len(codes), len(layout.classes)))
        for span in blocks(len(codes), 2**17 // layout.width):
            rows, classes = self._encoder.encode(matrix[span], codes[span]), self._encoder.classes
            keep[span], probabilities = self._judge.run(rows, classes.count)
            arrived = classes.numbers != MISSING
            scores[span, arrived] = probabilities[:, classes.numbers[arrived]]
        labels = np.append(layout.classes.array.astype(object), None)
        return Verdicts(keep, scores, labels[np.where(keep, codes, scores.argmax(axis=1))])

    def _learned_state(self) -> State:
        return {"encoder": self._encoder.to_state(), "judge": self._judge.to_state()}

    def _restore(self, learned: State) -> None:
        self._encoder = Encoder.from_state(learned["encoder"], self.window, self._layout)
        arrived = self._encoder.features.count, self._encoder.classes.count
        self._judge = Judge.from_state(learned["judge"], self.window, self._layout.width, *arrived)
