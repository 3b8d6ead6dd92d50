"""The experiment of Fong et al., Math. Probl. Eng., 2015, doi 10.1155/2015/125781."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mdem_ref.core.kernels import blocks
from mdem_ref.data.examples import Examples
from mdem_ref.data.limits import CHUNK_ROWS
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.reservoir import draw_reservoir
from mdem_ref.evaluation.calibration.result import WindowSizing
from mdem_ref.evaluation.calibration.run import calibrate
from mdem_ref.evaluation.crossval.run import compare
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.options import FEWEST_SAMPLE_ROWS, StreamOptions
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.stream.design import Prequential
from mdem_ref.evaluation.stream.run import run_stream
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.registry import create_learner
from mdem_ref.papers.ippm.scale import Scale, Tier
from mdem_ref.papers.ippm.study import (
    BATCH,
    INCREMENTAL,
    OUR_ADMISSION,
    PAPERS_ADMISSION,
    IppmStudy,
    Stage,
)

LEARNERS = ("J48", "NB", "MLP", "SMO", "KStar", "IBk", "LWL", "DecisionTable")
_ELECTRICITY_ROWS, _ELECTRICITY_CLASSES = 45_312, {"UP", "DOWN"}
_STEPS_PER_TIER = 6
_TICKS_PER_STEP = 100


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
            window=window, refit=self.scale.refit_every, noise=self.noise, seed=self.seed
        )
        outcome = run_stream(
            map(self.data.take, blocks(rows, CHUNK_ROWS)),
            design.lineup(tier.learners, [*filters]),
            design,
            StreamOptions(**self._next_step()),
            total=rows,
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
