"""`train -l best`: choosing a learner by cross-validation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mdem_ref.core.errors import DataError, note, warn
from mdem_ref.data import limits
from mdem_ref.data.examples import Examples
from mdem_ref.data.reservoir import draw_reservoir
from mdem_ref.evaluation.crossval.result import Comparison
from mdem_ref.evaluation.crossval.run import compare
from mdem_ref.evaluation.defaults import DEFAULT_FOLDS, DEFAULT_SEED
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.standings import is_best
from mdem_ref.jobs.saved import codec_for
from mdem_ref.learners.mdem import AUTO_MDEM
from mdem_ref.learners.registry import create_learner, default_learners

SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class Choice:
    """The winner's spec, and the comparison that it won on a sample of so many `rows`."""

    winner: str
    comparison: Comparison
    rows: int

    @property
    def sampled(self) -> int:
        """How many of the rows were compared on."""
        return len(self.comparison.datasets[0])


def choose_learner(
    chunks: Iterable[Examples], metrics: Sequence[Metric], progress: Progress
) -> Choice:
    """The best by the first metric. Of those that tie, the first in the table wins."""
    reservoir = draw_reservoir(chunks, SAMPLE_ROWS, DEFAULT_SEED)
    sample = reservoir.rows.take(reservoir.positions.argsort())  # So the folds are `compare`'s.
    name = sample.schema.name
    folds = max(2, min(DEFAULT_FOLDS, len(sample)))
    per_row = sample.matrix.size // max(len(sample), 1) + 1
    learners = _candidates(reservoir.seen * per_row, name)
    comparison = compare(sample, learners, folds=folds, metrics=metrics, progress=progress)
    score = comparison.standings.score
    rivals = [row for row in comparison.rows if not row.is_baseline]
    winner = next((row for row in rivals if is_best(score(row), map(score, rivals))), None)
    if winner is None:
        cause = next((row.error for row in rivals if row.error), f"it has no {metrics[0].name}.")
        raise DataError(f"no learner could be chosen: {cause}", name)
    if any(row.is_baseline and score(row) >= score(winner) for row in comparison.rows):
        warn(f"no learner beats always naming the majority class, by {metrics[0].name}.", name)
    return Choice(winner.learner, comparison, reservoir.seen)


def _candidates(cells: int, source: str) -> list[str]:
    """A provider's learner is trained on all the rows at once, so they must fit in memory."""
    own = AUTO_MDEM.name
    try:
        limits.check_size(cells, False, source)
    except DataError:
        note(f"only {own} is tried: the others cannot hold so many rows in memory.", source)
        return [own]
    return [own, *(name for name in default_learners("train") if codec_for(create_learner(name)))]
