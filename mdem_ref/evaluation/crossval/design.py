"""The settings of a cross-validation. The defaults are the Explorer's."""

from dataclasses import dataclass
from numbers import Integral

from mdem_ref.core.errors import DataError

MAX_REPEATS = 1000


@dataclass(frozen=True)
class Design:
    folds: int = 10
    repeats: int = 1
    seed: int = 1
    stratify: bool = True
    noise: float = 0.0
    preprocess: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("folds", "repeats", "seed"):
            if not isinstance(value := getattr(self, name), Integral):
                raise DataError(f"{name} must be a whole number, not {value!r}.")
        if self.folds < 2:
            raise DataError(f"cross-validation needs at least 2 folds, not {self.folds}.")
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise DataError(f"repeats must be from 1 to {MAX_REPEATS}, not {self.repeats}.")

    def seed_of(self, repeat: int) -> int:
        """Repeats count from 1, as the Experimenter's runs do."""
        return int(self.seed) + repeat - 1
