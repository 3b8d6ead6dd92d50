"""IPPM: purge the rows of a stream whose labels the recent rows contradict.

A window slides along the stream, counting how often each pair of values occurs with each class.
The pairs of a new row vote with those counts, and the row is kept if its label wins. The cost of
a row does not depend on the window's length, and memory does not grow with the stream.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.labels import Labels
from mdem_ref.base.options import one_of, whole_number
from mdem_ref.base.saving import State
from mdem_ref.base.schema import Schema
from mdem_ref.methods.base import NoiseFilter
from mdem_ref.methods.ippm.binning import Binner
from mdem_ref.methods.ippm.window import Window


class IPPM(NoiseFilter):
    """The Incremental Preprocessing Model, a filter of label noise.

    X is (rows, attributes): an array, a list of rows or a DataFrame. Categorical, text and
    boolean columns are nominal. NaN or None is a missing value in X, and no label in y. The state
    carries from call to call, and how the stream is cut into calls makes no difference. A call
    that raises DataError leaves the filter as it was.

    Args:
        window: How many of the latest rows are counted.
        memory: "local" votes with the window as it is; "global" with all its positions so far.
        admit: "all" counts purged rows too; "kept" is the paper's rule.
        neighbours: A value pairs only with this many of its most frequent companions, itself
            included. None for all.
        bins: A number becomes one of this many bins, by its rank…
        horizon: …among this many of the attribute's latest values.
        min_class: A row is kept while its class has fewer rows than this in the window.
        classes: All the classes, in order. By default they are those of y: a Categorical's in
            their order, others sorted.
        nominal: For columns that hold codes 0, 1, …: their number of labels, by column index.

    >>> X, y = [["sun"], ["rain"]] * 3, ["dry", "wet", "dry", "wet", "wet", "wet"]
    >>> IPPM(min_class=2).filter(X, y).tolist()
    [True, True, True, True, False, True]
    """

    _kind = "IPPM"
    _binner: Binner  # Both exist once the schema has columns.
    _window: Window

    def __init__(
        self,
        window: int = 1000,
        *,
        memory: str = "local",
        admit: str = "all",
        neighbours: int | None = None,
        bins: int = 10,
        horizon: int = 1000,
        min_class: int = 10,
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.window = whole_number("window", window, 1, 2_000_000_000)
        self.memory = one_of("memory", memory, "local", "global")
        self.admit = one_of("admit", admit, "all", "kept")
        self.neighbours = None if neighbours is None else whole_number("neighbours", neighbours, 1)
        self.bins = whole_number("bins", bins, 1, 10_000)
        self.horizon = whole_number("horizon", horizon, 1, 1_000_000)
        self.min_class = whole_number("min_class", min_class, 0)
        super().__init__(classes, nominal)

    def _judge_rows(self, rows: Floats, codes: Ints) -> tuple[Bools, Floats, Ints]:
        values = self._binner.values(rows, self._schema)
        admit_all = self.admit == "all"
        return self._window.judge(values, codes, admit_all, self.neighbours, self.min_class)

    def _move_to(self, schema: Schema) -> None:
        old = self._schema
        binner = self._binner if old.width else Binner(schema.width, self.bins, self.horizon)
        window = self._empty_window(schema)
        if old.width:
            codes = [
                np.arange(self.bins) if now is None else (before or Labels()).positions_in(now)
                for before, now in zip(old.labels, schema.labels, strict=True)
            ]
            window.take_over(self._window, codes, old.classes.positions_in(schema.classes))
        self._schema, self._binner, self._window = schema, binner, window

    def _empty_window(self, schema: Schema) -> Window:
        sizes = [self.bins if labels is None else len(labels) for labels in schema.labels]
        return Window(self.window, sizes, len(schema.classes), remembers=self.memory == "global")

    @property
    def rows_held(self) -> int:
        """Of how many of the latest rows it stores values."""
        if not self._schema.width:
            return 0
        return max(self._binner.rows_held, len(self._window.contents().labels))

    def _learned_state(self) -> State:
        return {"horizon": self._binner.to_state(), "window": self._window.to_state()}

    def _restore(self, learned: State) -> None:
        self._binner = Binner(self._schema.width, self.bins, self.horizon)
        self._binner.restore(learned["horizon"])
        self._window = self._empty_window(self._schema)
        self._window.restore(learned["window"])
