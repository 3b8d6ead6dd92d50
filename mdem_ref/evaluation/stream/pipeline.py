"""One learner behind one filter, moved along a stream a block of rows at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.filters import FilterSpec, verdicts
from mdem_ref.learners.online import CatchingUpModel
from mdem_ref.learners.predictions import checked
from mdem_ref.learners.protocol import Learner, Prediction
from mdem_ref.learners.refitting import Refitting, start_online
from mdem_ref.learners.timing import Stopwatch


@dataclass(frozen=True)
class Block:
    """Rows as filters and learners get them. The true labels are not among them."""

    train: Examples  # With any noise.
    clean: Floats  # The values that are predicted from.
    scrambled: Bools  # Where the two differ.

    @classmethod
    def of(cls, rows: Examples) -> Self:
        return cls(rows, rows.X, np.zeros(len(rows), dtype=np.bool_))

    def __len__(self) -> int:
        return len(self.train)

    def take(self, rows: slice) -> Self:
        return type(self)(self.train.take(rows), self.clean[rows], self.scrambled[rows])


class Step(NamedTuple):
    """What a pipeline made of a block."""

    prediction: Prediction
    keep: Bools
    seconds: float


Judge = Callable[[Block], tuple[Bools, float]]  # Which rows to keep, and the seconds it took.


class TimedFilter:
    def __init__(self, spec: FilterSpec, schema: Schema) -> None:
        self._filter = spec.start(schema)

    def __call__(self, block: Block) -> tuple[Bools, float]:
        watch = Stopwatch()
        with watch.running():
            keep = verdicts(self._filter, block.train)
        return keep, watch.seconds


class SharedFilter(TimedFilter):
    """For several pipelines: it judges each block once."""

    def __init__(self, spec: FilterSpec, schema: Schema) -> None:
        super().__init__(spec, schema)
        self._lock = threading.Lock()
        self._latest: tuple[Block, Bools, float] | None = None

    def __call__(self, block: Block) -> tuple[Bools, float]:
        with self._lock:
            if self._latest is None or self._latest[0] is not block:
                self._latest = block, *super().__call__(block)
            return self._latest[1:]


class Pipeline:
    def __init__(
        self, learner: Learner, judge: Judge, schema: Schema, window: int, refit: int
    ) -> None:
        self._judge = judge
        self._model = start_online(learner, schema, window, refit)
        self.method = self._model.method
        self.windows: tuple[tuple[int, int], ...] = ()

    @property
    def refusal(self) -> Exception | None:
        """Why the learner has no model of its own at this point, if it has none."""
        return self._model.refusal if isinstance(self._model, Refitting) else None

    def step(self, block: Block) -> Step:
        keep, filtering = self._judge(block)
        rows, learn, asked = _with_clean_twins(block, keep)
        watch = Stopwatch()
        with watch.running():
            predicted = self._model.test_then_train(rows, learn)
        return Step(_checked(predicted, rows).take(asked), keep, filtering + watch.seconds)

    def train(self, block: Block) -> tuple[Bools, float]:
        """A step whose predictions nobody wants."""
        if not isinstance(self._model, CatchingUpModel):
            return self.step(block)[1:]
        keep, filtering = self._judge(block)
        watch = Stopwatch()
        with watch.running():
            self._model.train(block.train, keep)
        return keep, filtering + watch.seconds

    def predict(self, rows: Examples) -> Ints:
        """For rows with no labels, which teach the model nothing."""
        predicted = self._model.test_then_train(rows, np.zeros(len(rows), dtype=np.bool_))
        return _checked(predicted, rows).codes


def _checked(answer: Prediction | Ints, rows: Examples) -> Prediction:
    return checked(answer, len(rows), len(rows.schema.classes))


def _with_clean_twins(block: Block, keep: Bools) -> tuple[Examples, Bools, Ints | slice]:
    """Puts an unlabelled clean copy before each scrambled row, to be predicted in its place."""
    if not block.scrambled.any():
        return block.train, keep, slice(None)
    copies = 1 + block.scrambled
    sources, asked = np.arange(len(block)).repeat(copies), copies.cumsum() - copies
    rows, learn, twins = block.train.take(sources), keep[sources], asked[block.scrambled]
    rows.X[twins], rows.y[twins], learn[twins] = block.clean[block.scrambled], NO_LABEL, False
    return rows, learn, asked
