"""The settings of a run along a stream."""

from dataclasses import dataclass
from numbers import Integral
from typing import Final, Literal

from mdem_ref.core.errors import DataError

AUTO: Final = "auto"
WARM_UP = 1000
LONG_STREAM = 5 * WARM_UP  # A shorter one gives a fifth of its rows to the warm-up.


@dataclass(frozen=True)
class StreamDesign:
    window: int | Literal["auto"] = 1000
    refit: int = 100
    noise: float = 0.0
    attribute_noise: float = 0.0
    seed: int = 1
    warm_up: int | None = None

    def __post_init__(self) -> None:
        if self.window != AUTO:
            check_whole("window", self.window, 1, ", or auto")
        check_whole("refit", self.refit, 1)
        if self.warm_up is not None:
            check_whole("the warm-up", self.warm_up, 0)
        check_seed(self.seed)

    @property
    def first_window(self) -> int:
        return WARM_UP if self.window == AUTO else int(self.window)

    @property
    def noisy(self) -> bool:
        return bool(self.noise or self.attribute_noise)

    def warm_up_of(self, rows: int) -> int:
        if self.warm_up is not None:
            return self.warm_up
        return min(rows, LONG_STREAM) * WARM_UP // LONG_STREAM


def check_whole(name: str, value: object, least: int, otherwise: str = "") -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise DataError(f"{name} must be a whole number from {least}{otherwise}, not {value!r}.")


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral):
        raise DataError(f"seed must be a whole number, not {seed!r}.")
