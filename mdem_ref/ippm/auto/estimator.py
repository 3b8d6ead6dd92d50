"""AutoIPPM: purge a row only when a wrong label is the likelier explanation for it.

Cheap experts predict each row's class from the earlier rows, and a blend weighs them by how well
they have done. The labels that contradict its surest predictions give the noise rate. Bayes' rule
then says whether a row's label is more probably flipped than right. This is not from the paper.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.arrivals import Arrivals
from mdem_ref.core.errors import DataError
from mdem_ref.core.kernels import blocks
from mdem_ref.core.parameters import whole_number
from mdem_ref.core.saving import State
from mdem_ref.core.schema import Schema
from mdem_ref.core.sizes import check_size
from mdem_ref.core.threads import one_thread
from mdem_ref.ippm.auto.judge import Judge
from mdem_ref.ippm.auto.rows import HORIZONS, RANKS, RankedRows
from mdem_ref.ippm.binning import Binner
from mdem_ref.ippm.filter import NoiseFilter

_MOST_CLASSES = 1000
_MOST_ATTRIBUTES_BY_CLASSES = 1_000_000
_MOST_WINDOW_CELLS = 20_000_000
_CELLS_AT_ONCE = 2**20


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

    >>> X, y = [["sun"], ["rain"]] * 500, ["dry", "wet"] * 500
    >>> y[::20], y[1::20] = ["wet"] * 50, ["dry"] * 50
    >>> auto = AutoIPPM()
    >>> auto.filter(X, y)[980:984].tolist(), round(auto.noise_rate_, 1)
    ([False, False, True, True], 0.1)
    """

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

    @one_thread()
    def _judge_rows(self, rows: Floats, codes: Ints) -> tuple[Bools, Floats, Ints]:
        schema, arrivals = self._schema, self._arrivals
        keep, scores = np.ones(len(codes), bool), np.zeros((len(codes), len(schema.classes)))
        for span in blocks(len(codes), _CELLS_AT_ONCE // (schema.width + len(schema.classes))):
            encoded = RankedRows.of(rows[span], codes[span], arrivals, self._binners)
            keep[span], probabilities = self._judge.run(encoded, arrivals.classes.count)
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
