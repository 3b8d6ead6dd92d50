"""The settings of a calibration."""

from dataclasses import dataclass

from mdem_ref.core.errors import DataError
from mdem_ref.core.parameters import whole_number

STEPS = 20
FEWEST_ROWS = 2 * STEPS


@dataclass(frozen=True)
class CalibrationDesign:
    measure: str = "accuracy"
    rows: int = 50_000  # The most in the largest sample.
    test_rows: int = 1000
    floor: float | None = None  # Turns on the absolute-size mode.
    filter: str = "none"
    noise: float = 0.0
    attribute_noise: float = 0.0
    seed: int = 1

    def __post_init__(self) -> None:
        whole_number("rows", self.rows, FEWEST_ROWS)
        whole_number("test rows", self.test_rows, 1)
        whole_number("seed", self.seed)
        if self.floor is not None and not 1 <= self.floor <= 100:
            raise DataError(
                f"the floor is on a scale from 1 to 100, such as 75 for 75%, not {self.floor}."
            )
