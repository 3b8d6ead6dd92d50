"""A number's bin is its rank among its attribute's latest values, so the bins follow a drift."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.base.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.base.schema import Schema
from mdem_ref.runtime.kernels import blocks, kernel, kernel_input

NO_VALUE = -1
MOST_CELLS = 50_000_000


class Binner:
    """Turns rows into values: a nominal's code, a number's bin, or NO_VALUE."""

    def __init__(self, width: int, bins: int, horizon: int) -> None:
        if width * horizon > MOST_CELLS:
            raise DataError(
                f"a horizon of {horizon:,} for {width:,} attributes is over IPPM's limit of "
                f"{MOST_CELLS:,} values. Shorten the horizon."
            )
        self.bins = bins
        self.latest = np.full((width, horizon), np.inf)  # Rings; an empty place holds infinity.
        self.seen = np.zeros(width, np.int64)

    def values(self, X: Floats, schema: Schema) -> Ints:
        """The values of these rows, whose numbers then join the horizon."""
        values = np.empty(X.shape, np.int64)
        if nominal := list(schema.nominal):
            values[:, nominal] = np.fmax(X[:, nominal], NO_VALUE)
        numeric = np.array([j for j in range(schema.width) if j not in schema.nominal], np.int64)
        horizon = self.latest.shape[1]
        run = _bin_numbers.choose(len(numeric) * (100 + len(X) * (1 + horizon // 300)))
        for rows in blocks(len(X), 2**27 // (self.latest.size + 1000 * schema.width)):
            run(kernel_input(X[rows]), numeric, self.bins, self.latest, self.seen, values[rows])
        return values

    @property
    def rows_held(self) -> int:
        """The most values that it stores of one attribute."""
        return int(min(self.seen.max(initial=0), self.latest.shape[1]))

    def to_state(self) -> State:
        return {"seen": pack(self.seen), "latest": pack(self.latest[self._filled()])}

    def restore(self, state: State) -> None:
        self.seen = unpack_ints(state, "seen", self.seen.shape, 0, 2**62)
        filled = self._filled()
        self.latest[filled] = unpack_floats(state, "latest", (int(filled.sum()),))

    def _filled(self) -> Bools:
        return np.arange(self.latest.shape[1]) < self.seen[:, None]


def _bin_with_numpy(
    X: Floats, numeric: Ints, bins: int, latest: Floats, seen: Ints, values: Ints
) -> None:
    horizon = latest.shape[1]
    for j in numeric:
        known = ~np.isnan(X[:, j])
        x = X[known, j]
        numbers = seen[j] + np.arange(len(x))
        history = np.concatenate([np.roll(latest[j], -(seen[j] % horizon)), x])
        earlier = sliding_window_view(history, horizon)[:-1]
        below = np.bitwise_count(np.packbits(earlier < x[:, None], axis=1)).sum(1, np.int64)
        values[:, j] = NO_VALUE
        values[known, j] = bins * below // (np.minimum(numbers, horizon) + 1)
        latest[j, numbers[-horizon:] % horizon] = x[-horizon:]
        seen[j] += len(x)


@kernel(plain=_bin_with_numpy, scalar=True)
def _bin_numbers(
    X: Floats, numeric: Ints, bins: int, latest: Floats, seen: Ints, values: Ints
) -> None:
    """Comparing with the whole ring, in vector registers, beats keeping it sorted."""
    horizon = latest.shape[1]
    for j in numeric:
        place = seen[j] % horizon
        for i in range(len(X)):
            x = X[i, j]
            if x != x:
                values[i, j] = NO_VALUE
                continue
            count, below = min(seen[j], horizon), 0
            for other in range(count):
                below += latest[j, other] < x
            values[i, j] = bins * below // (count + 1)
            latest[j, place] = x
            place = place + 1 if place + 1 < horizon else 0
            seen[j] += 1
