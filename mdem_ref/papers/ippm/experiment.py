"""The experiment of Fong et al., Math. Probl. Eng., 2015, doi 10.1155/2015/125781."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mdem_ref.core.kernels import blocks
from mdem_ref.data.examples import Examples
from mdem_ref.data.limits import CHUNK_ROWS
from mdem_ref.data.noise import LabelNoise
from mdem_ref.evaluation.calibration.design import FEWEST_ROWS, CalibrationDesign
from mdem_ref.evaluation.calibration.reservoir import draw_reservoir
from mdem_ref.evaluation.calibration.result import Calibration
from mdem_ref.evaluation.calibration.run import run_calibration
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.run import Progress, run_comparison
from mdem_ref.evaluation.lineup import Lineup
from mdem_ref.evaluation.results import Result
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.evaluation.stream.run import run_stream, stream_lineup
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.registry import create_learner
from mdem_ref.papers.ippm.scale import Scale, Tier
from mdem_ref.papers.ippm.study import (
    BATCH,
    INCREMENTAL,
    OUR_ADMISSION,
    PAPERS_ADMISSION,
    Cell,
    IppmStudy,
    Part,
)

LEARNERS = ("J48", "NB", "MLP", "SMO", "KStar", "IBk", "LWL", "DecisionTable")
_ELECTRICITY_ROWS, _ELECTRICITY_CLASSES = 45_312, {"UP", "DOWN"}
_STAGES_PER_TIER = 6
_TICKS_PER_STAGE = 100


def run_ippm_paper(
    data: Examples,
    learners: Sequence[str],
    scale: Scale,
    *,
    noise: float,
    seed: int,
    jobs: int | None,
    progress: Progress,
) -> IppmStudy:
    made = {name: create_learner(name, freeze=True) for name in learners}
    tiers = scale.tiers(list(made), len(data))
    run = _Run(data, scale, noise, seed, jobs, progress, len(tiers) * _STAGES_PER_TIER)
    return IppmStudy(
        dataset=data.schema.name,
        rows=len(data),
        noise=noise,
        seed=seed,
        refit=scale.refit_every,
        is_electricity=len(data) == _ELECTRICITY_ROWS
        and {label.upper() for label in data.schema.classes} == _ELECTRICITY_CLASSES,
        scaled_down=scale.reductions(tiers, len(data)),
        calibrations=[run.calibrate(tier, made) for tier in tiers],
        parts=[*map(run.batch, tiers), *map(run.incremental, tiers)],
    )


def _filters(*memories: str) -> dict[str, tuple[str, str]]:
    """Each spec, with its memory and admission rule."""
    rules = (OUR_ADMISSION, PAPERS_ADMISSION)
    specs = {f"{memory} admit={rule}": (memory, rule) for memory in memories for rule in rules}
    return {NO_FILTER: (NO_FILTER, OUR_ADMISSION)} | specs


@dataclass
class _Run:
    data: Examples
    scale: Scale
    noise: float
    seed: int
    jobs: int | None
    progress: Progress
    stages: int
    stages_begun: int = 0

    def calibrate(self, tier: Tier, learners: Mapping[str, Learner]) -> Calibration:
        rows = max(tier.sample_rows, FEWEST_ROWS)
        design = CalibrationDesign(rows=rows, noise=self.noise, seed=self.seed)
        chosen = {name: learners[name] for name in tier.learners}
        return run_calibration([self.data], chosen, design, jobs=self.jobs, progress=self._stage())

    def batch(self, tier: Tier) -> Part:
        """Table 1. To be scored on kept rows, the data is filtered before the folds are made."""
        reservoir = draw_reservoir([self.data], tier.sample_rows, self.seed)
        sample = reservoir.rows.take(reservoir.positions.argsort())
        window, filters = self.scale.window_for(tier.sample_rows), _filters("local")
        fair = self._validate(sample, Lineup.parse(tier.learners, [*filters], window), self.noise)
        noisy, kept = LabelNoise(self.noise, self.seed).apply(sample), {}
        for spec in filters:
            rows = noisy.take(FilterSpec.parse(spec, window).start(noisy.schema).keep(noisy))
            results = self._validate(rows, Lineup.parse(tier.learners), 0.0)
            kept[spec] = {result.learner: result for result in results}
        cells = [
            Cell(
                result.learner,
                *filters[result.filter],
                accuracy=result.accuracy,
                kept_rows_accuracy=(unfair := kept[result.filter][result.learner]).accuracy,
                seconds=result.seconds,
                purge=result.purge,
                error=result.error or unfair.error,
            )
            for result in fair
        ]
        return Part(BATCH, len(sample), window, cells)

    def incremental(self, tier: Tier) -> Part:
        """Table 2."""
        rows, filters = tier.stream_rows, _filters("local", "global")
        window = self.scale.window_for(rows)
        design = StreamDesign(window, self.scale.refit_every, self.noise, seed=self.seed)
        outcome = run_stream(
            map(self.data.take, blocks(rows, CHUNK_ROWS)),
            stream_lineup(tier.learners, [*filters]),
            design,
            jobs=self.jobs,
            total=rows,
            progress=self._stage(),
        )
        cells = [
            Cell(
                record.learner,
                *filters[record.filter],
                accuracy=record.accuracy,
                kept_rows_accuracy=record.kept_rows_accuracy,
                seconds=record.seconds,
                purge=record.purge,
                error=record.error,
            )
            for record in outcome.records
        ]
        return Part(INCREMENTAL, rows, window, cells)

    def _validate(self, rows: Examples, lineup: Lineup, noise: float) -> list[Result]:
        design = Design(seed=self.seed, noise=noise)
        comparison = run_comparison([rows], lineup, design, jobs=self.jobs, progress=self._stage())
        return [standing.result for standing in comparison.standings]

    def _stage(self) -> Progress:
        """The next stage's share of the one progress bar."""
        before, self.stages_begun = self.stages_begun, self.stages_begun + 1
        return lambda done, total: self.progress(
            int(_TICKS_PER_STAGE * (before + done / (total or 1))), _TICKS_PER_STAGE * self.stages
        )
