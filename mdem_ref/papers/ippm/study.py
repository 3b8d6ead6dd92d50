"""The outcome of the IPPM paper's experiment."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdem_ref.evaluation.calibration.result import SizeCurve, WindowSizing
from mdem_ref.evaluation.rows import LearnerResult

BATCH, INCREMENTAL = "batch", "incremental"
OUR_ADMISSION, PAPERS_ADMISSION = "all", "kept"


@dataclass(frozen=True)
class Stage:
    """The rows of Table 1 or 2 that were measured on the same data.

    A row's filter is its memory alone. Its figures also have `admit` and `kept_rows_accuracy`.
    """

    mode: str
    size: int
    window: int
    rows: Sequence[LearnerResult]

    def admitting(self, rule: str) -> list[LearnerResult]:
        return [row for row in self.rows if row.figures["admit"] == rule]


@dataclass(frozen=True)
class IppmStudy:
    dataset: str
    rows: int
    noise: float
    seed: int
    refit: int
    is_electricity: bool
    scaled_down: Sequence[str]  # A sentence for each thing that is smaller than in the paper.
    sizings: Sequence[WindowSizing]
    stages: Sequence[Stage]

    @property
    def curves(self) -> list[SizeCurve]:
        return [curve for sizing in self.sizings for curve in sizing.curves]

    @property
    def measured_curves(self) -> list[SizeCurve]:
        return [curve for curve in self.curves if not curve.error]

    def first_stage(self, mode: str) -> Stage:
        return next(stage for stage in self.stages if stage.mode == mode)

    def rows_of(
        self, mode: str, filter: str, admit: str = OUR_ADMISSION
    ) -> dict[str, LearnerResult]:
        """By learner, without the baselines and the failures."""
        return {
            row.learner: row
            for stage in self.stages
            for row in stage.admitting(admit)
            if (stage.mode, row.filter) == (mode, filter) and not (row.is_baseline or row.error)
        }

    @property
    def failures(self) -> dict[str, str]:
        rows = [row for stage in self.stages for row in stage.rows]
        return {each.learner: each.error for each in self.curves if each.error} | {
            row.learner: row.error for row in rows if row.error
        }
