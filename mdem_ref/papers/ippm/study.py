"""The outcome of the IPPM paper's experiment."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdem_ref.evaluation.calibration.result import Calibration, Curve
from mdem_ref.evaluation.metrics import Purge, ratio
from mdem_ref.evaluation.results import row_label
from mdem_ref.learners.baselines import MAJORITY, NO_CHANGE

BATCH, INCREMENTAL = "batch", "incremental"
OUR_ADMISSION, PAPERS_ADMISSION = "all", "kept"


@dataclass(frozen=True)
class Cell:
    """One learner behind one filter, scored both ways."""

    learner: str
    filter: str  # none, local or global.
    admit: str
    accuracy: float
    kept_rows_accuracy: float
    seconds: float
    purge: Purge | None
    error: str | None

    @property
    def label(self) -> str:
        return row_label(self.learner, self.filter)

    @property
    def gain_ratio(self) -> float:
        return ratio(self.accuracy, self.seconds)

    @property
    def is_baseline(self) -> bool:
        return self.learner.lower() in (MAJORITY, NO_CHANGE)


@dataclass(frozen=True)
class Part:
    """The cells of Table 1 or 2 that were measured on the same rows."""

    mode: str
    rows: int
    window: int
    cells: Sequence[Cell]


@dataclass(frozen=True)
class IppmStudy:
    dataset: str
    rows: int
    noise: float
    seed: int
    refit: int
    is_electricity: bool
    scaled_down: Sequence[str]  # A sentence for each thing that is smaller than in the paper.
    calibrations: Sequence[Calibration]
    parts: Sequence[Part]

    @property
    def curves(self) -> list[Curve]:
        return [curve for calibration in self.calibrations for curve in calibration.curves]

    def cells(self, mode: str, filter: str, admit: str = OUR_ADMISSION) -> dict[str, Cell]:
        """By learner, without the baselines and the failures."""
        return {
            cell.learner: cell
            for part in self.parts
            for cell in part.cells
            if (part.mode, cell.filter, cell.admit) == (mode, filter, admit)
            and not (cell.is_baseline or cell.error)
        }

    @property
    def failures(self) -> dict[str, str]:
        cells = [cell for part in self.parts for cell in part.cells]
        return {curve.learner: curve.error for curve in self.curves if curve.error} | {
            cell.learner: cell.error for cell in cells if cell.error
        }
