"""The experiment of Fong et al., Math. Probl. Eng., 2015, doi 10.1155/2015/125781."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mdem_ref.base.schema import Examples
from mdem_ref.base.specs import DEFAULT_WINDOW, split_spec
from mdem_ref.data.noise import LabelNoise, Noise, occurring_classes
from mdem_ref.data.reservoir import draw_reservoir
from mdem_ref.evaluation.crossval.run import compare
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.options import DEFAULT_REFIT, FEWEST_SAMPLE_ROWS, StreamOptions
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.evaluation.prequential.run import run_stream
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.window_size import SizeCurve, WindowSizing, calibrate
from mdem_ref.io.limits import CHUNK_ROWS
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.registry import create_learner
from mdem_ref.runtime.kernels import blocks

_QUICK = {"j48", "nb", "ibk", "decisiontable", "smo"}

BATCH, INCREMENTAL = "batch", "incremental"
OUR_ADMISSION, PAPERS_ADMISSION = "all", "kept"

LEARNERS = ("J48", "NB", "MLP", "SMO", "KStar", "IBk", "LWL", "DecisionTable")
_ELECTRICITY_ROWS, _ELECTRICITY_CLASSES = 45_312, {"UP", "DOWN"}
_STEPS_PER_TIER = 6
_TICKS_PER_STEP = 100


@dataclass(frozen=True)
class Tier:
    """Learners that get the same rows."""

    learners: Sequence[str]
    sample_rows: int  # For the calibration and Table 1.
    stream_rows: int  # For Table 2.


@dataclass(frozen=True)
class Scale:
    full: bool = False
    window: int | None = None
    refit: int | None = None

    @property
    def refit_every(self) -> int:
        return self.refit or (1 if self.full else DEFAULT_REFIT)

    def window_for(self, rows: int) -> int:
        quarter = _papers_window(rows)
        return self.window or (quarter if self.full else min(quarter, DEFAULT_WINDOW))

    def tiers(self, learners: Sequence[str], rows: int) -> list[Tier]:
        """The learners by speed, with their rows: shares of the data, so a small file is quick."""

        def share(divisor: int, least: int, most: int) -> int:
            return rows if self.full else min(rows, max(least, min(rows // divisor, most)))

        quick = share(4, 1000, 10_000), share(1, 1000, 50_000)
        slow = share(20, 300, 2000), share(10, 300, 4000)
        by_sizes: dict[tuple[int, int], list[str]] = {quick: [], slow: []}
        for spec in learners:
            name = split_spec(spec)[0].lower()
            by_sizes[quick if name in _QUICK or name.startswith("mdem") else slow].append(spec)
        return [Tier(names, *sizes) for sizes, names in by_sizes.items() if names]

    def reductions(self, tiers: Sequence[Tier], rows: int) -> list[str]:
        found = []
        for tier in tiers:
            names = ", ".join(tier.learners)
            if tier.sample_rows < rows:
                found.append(
                    f"{names}: the calibration and Table 1 use a reservoir sample of "
                    f"{tier.sample_rows:,} of the {rows:,} rows."
                )
            if tier.stream_rows < rows:
                found.append(f"{names}: Table 2 uses the first {tier.stream_rows:,} rows.")
        sizes = (size for tier in tiers for size in (tier.sample_rows, tier.stream_rows))
        if (windows := {self.window_for(size) for size in sizes}) != {_papers_window(rows)}:
            *smaller, largest = (f"{window:,}" for window in sorted(windows))
            shown = f"{', '.join(smaller)} or {largest}" if smaller else largest
            found.append(
                f"The window is {shown} rows, as each table says. The paper's is a quarter of the "
                f"data, {_papers_window(rows):,}."
            )
        if self.refit_every > 1:
            found.append(
                f"Learners that cannot update are refitted every {self.refit_every:,} rows. "
                "The paper refits after each."
            )
        return found


def _papers_window(rows: int) -> int:
    return max(rows // 4, 1)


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
        """One filter's results by learner, without the baselines and the failures."""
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


def _filters(*memories: str) -> dict[str, tuple[str, str]]:
    """Each spec, with its memory and admission rule."""
    rules = (OUR_ADMISSION, PAPERS_ADMISSION)
    specs = {f"{memory} admit={rule}": (memory, rule) for memory in memories for rule in rules}
    return {NO_FILTER: (NO_FILTER, OUR_ADMISSION)} | specs


def _both_ways(row: LearnerResult, memory: str, admit: str, on_kept_rows: float) -> LearnerResult:
    figures = {**row.figures, "admit": admit, "kept_rows_accuracy": on_kept_rows}
    return replace(row, filter=memory, figures=figures)


@dataclass
class IppmExperiment:
    """The calibration, Table 1 and Table 2, on one dataset."""

    data: Examples
    scale: Scale
    noise: float
    seed: int
    jobs: int | None
    progress: Progress
    steps: int = field(default=0, init=False)
    steps_begun: int = field(default=0, init=False)

    def run(self, learners: Sequence[str]) -> IppmStudy:
        made = {name: create_learner(name, freeze=True) for name in learners}
        rows, labels = len(self.data), {label.upper() for label in self.data.schema.classes}
        tiers = self.scale.tiers(list(made), rows)
        self.steps, self.steps_begun = len(tiers) * _STEPS_PER_TIER, 0
        return IppmStudy(
            dataset=self.data.schema.name,
            rows=rows,
            noise=self.noise,
            seed=self.seed,
            refit=self.scale.refit_every,
            is_electricity=rows == _ELECTRICITY_ROWS and labels == _ELECTRICITY_CLASSES,
            scaled_down=self.scale.reductions(tiers, rows),
            sizings=[self.calibrate(tier, made) for tier in tiers],
            stages=[*map(self.batch, tiers), *map(self.incremental, tiers)],
        )

    def calibrate(self, tier: Tier, learners: Mapping[str, Learner]) -> WindowSizing:
        rows = max(tier.sample_rows, FEWEST_SAMPLE_ROWS)
        chosen = {name: learners[name] for name in tier.learners}
        return calibrate(self.data, chosen, rows=rows, noise=self.noise, **self._next_step())

    def batch(self, tier: Tier) -> Stage:
        """Table 1. To be scored on kept rows, the data is filtered before the folds are made."""
        reservoir = draw_reservoir([self.data], tier.sample_rows, self.seed)
        sample = reservoir.rows.take(reservoir.positions.argsort())
        window, filters = self.scale.window_for(tier.sample_rows), _filters("local")
        fair = self._validate(sample, self.noise, tier.learners, filters=[*filters], window=window)
        noisy, kept = LabelNoise(self.noise, self.seed).apply(sample), {}
        for spec in filters:
            rows = noisy.take(FilterSpec.parse(spec, window).start(noisy.schema).keep(noisy))
            results = self._validate(rows, 0.0, tier.learners)
            kept[spec] = {result.learner: result for result in results}
        scored = []
        for row in fair:
            unfair = kept[row.filter][row.learner]
            row = replace(row, error=row.error or unfair.error)
            scored.append(_both_ways(row, *filters[row.filter], unfair["accuracy"]))
        return Stage(BATCH, len(sample), window, scored)

    def incremental(self, tier: Tier) -> Stage:
        """Table 2."""
        rows, filters = tier.stream_rows, _filters("local", "global")
        window = self.scale.window_for(rows)
        design = Prequential(
            window=window, refit=self.scale.refit_every, noise=Noise.of(self.noise), seed=self.seed
        )
        outcome = run_stream(
            map(self.data.take, blocks(rows, CHUNK_ROWS)),
            design.lineup(tier.learners, [*filters]),
            design,
            StreamOptions(**self._next_step()),
            total=rows,
            classes=occurring_classes([self.data]),
        )
        scored = [
            _both_ways(row, *filters[row.filter], row.records[0].kept_rows_accuracy)
            for row in outcome.rows
        ]
        return Stage(INCREMENTAL, rows, window, scored)

    def _validate(
        self, rows: Examples, noise: float, learners: Any, **more: Any
    ) -> Sequence[LearnerResult]:
        return compare(rows, learners, noise=noise, **more, **self._next_step()).rows

    def _next_step(self) -> dict[str, Any]:
        """The keywords of every step, with the next one's share of the one progress bar."""
        before, self.steps_begun = self.steps_begun, self.steps_begun + 1

        def progress(done: int, total: int | None) -> None:
            ticks = int(_TICKS_PER_STEP * (before + done / (total or 1)))
            self.progress(ticks, _TICKS_PER_STEP * self.steps)

        return {"seed": self.seed, "jobs": self.jobs, "progress": progress}
