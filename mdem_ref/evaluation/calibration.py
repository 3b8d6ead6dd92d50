"""`calibrate`: how accuracy and time change with the number of training rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mdem_ref.core.compiled import expect_work
from mdem_ref.core.errors import DataError, has_extra
from mdem_ref.data.examples import Examples
from mdem_ref.data.noise import AttributeNoise, LabelNoise
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import Source, example_chunks
from mdem_ref.evaluation.calibration_design import FEWEST_ROWS, STEPS, CalibrationDesign
from mdem_ref.evaluation.calibration_measures import Measure, find_measure
from mdem_ref.evaluation.calibration_result import Calibration, Curve, Point
from mdem_ref.evaluation.comparison import Progress
from mdem_ref.evaluation.cross_validation import describe_failure
from mdem_ref.evaluation.lineup import as_list
from mdem_ref.evaluation.reservoir import draw_reservoir
from mdem_ref.evaluation.streaming import check_classes
from mdem_ref.evaluation.threads import run_in_threads
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.specs import create_learner, default_learners
from mdem_ref.learners.timing import Stopwatch

DEFAULT_LEARNERS = ("J48", "NB", "IBk", "DecisionTable")
_SHRINK = 0.8
_SMALLEST_WINDOW = 10
_TRUSTED_SECONDS = 0.2  # A quicker run is repeated, and its best time is taken.
_MOST_RUNS = 3


def calibrate(
    data: Source,
    learners: str | Sequence[str] | None = None,
    *,
    measure: str = CalibrationDesign.measure,
    rows: int = CalibrationDesign.rows,
    test_rows: int = CalibrationDesign.test_rows,
    floor: float | None = None,
    filter: str = CalibrationDesign.filter,
    noise: float = 0.0,
    attribute_noise: float = 0.0,
    seed: int = CalibrationDesign.seed,
    class_column: str | int = DataOptions.class_column,
    ignore: str | Sequence[str] = (),
    jobs: int | None = None,
) -> Calibration:
    """Choose a window for each learner, from its accuracy and time on shrinking samples.

    `data` is a file, a Dataset or a DataFrame. The other arguments are the options of
    `mdem calibrate`. A learner that fails gets its cause in the table's `error` column.

    >>> len(calibrate("arff/diabetes.arff", "mdem1").points)
    20
    """
    design = CalibrationDesign(
        measure, rows, test_rows, floor, filter, noise, attribute_noise, seed
    )
    options = DataOptions(class_column=str(class_column), ignore=tuple(as_list(ignore)))
    chunks = example_chunks(data, options)
    return run_calibration(chunks, calibration_learners(learners), design, jobs=jobs)


def calibration_learners(specs: str | Sequence[str] | None) -> dict[str, Learner]:
    names = specs or (DEFAULT_LEARNERS if has_extra("weka") else default_learners())
    return {name: create_learner(name, freeze=True) for name in as_list(names)}


def run_calibration(
    chunks: Iterable[Examples],
    learners: Mapping[str, Learner],
    design: CalibrationDesign,
    *,
    jobs: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Calibration:
    bench = Bench(chunks, design)
    tasks = (bench.trace(name, learner) for name, learner in learners.items())
    curves: dict[str, Curve] = {}
    total = len(learners) * len(bench.sizes) if design.floor is None else None
    for done, curve in enumerate(run_in_threads(tasks, jobs), 1):
        curves[curve.learner] = curve
        progress(done, total)
    return bench.calibration([curves[name] for name in learners])


class Bench:
    """The test rows, and the training samples, each of which holds the smaller ones."""

    def __init__(self, chunks: Iterable[Examples], design: CalibrationDesign) -> None:
        self.design, self._measure = design, find_measure(design.measure)
        FilterSpec.parse(design.filter)
        labels = LabelNoise(design.noise, design.seed)
        attributes = AttributeNoise(design.attribute_noise, design.seed)
        reservoir = draw_reservoir(chunks, design.rows + design.test_rows, design.seed)
        rows, self._seen = reservoir.rows, reservoir.seen
        held_out = min(design.test_rows, max(len(rows) // 3, len(rows) - design.rows))
        pool = slice(held_out, held_out + design.rows)
        self._test, self._positions = rows.take(slice(held_out)), reservoir.positions[pool]
        _check_rows(rows, len(self._positions))
        self._pool, _ = attributes.apply(labels.apply(rows.take(pool)))
        self.sizes = _sizes(len(self._pool), absolute=design.floor is not None)
        self._filter(len(self._pool)).start(rows.schema).keep(rows.take(slice(1)))
        expect_work(rows.X.size * len(self.sizes))

    def calibration(self, curves: Sequence[Curve]) -> Calibration:
        name = self._test.schema.name
        return Calibration(name, self.design, len(self._pool), len(self._test), curves)

    def trace(self, name: str, learner: Learner) -> Iterator[Curve]:
        """The curve as it grows. A learner's failure is recorded, not raised."""
        floor, points = self.design.floor, tuple[Point, ...]()
        try:
            # Java compiles as it goes, which would make the first point the slowest by far.
            self._point(learner, self.sizes[len(self.sizes) * 3 // 4 if floor is None else 0])
            for size in self.sizes:
                points += (self._point(learner, size),)
                yield Curve(name, self._seen, points)
                if floor is not None and not points[-1].score >= floor:
                    return
        except Exception as error:
            yield Curve(name, self._seen, error=describe_failure(error))

    def _point(self, learner: Learner, size: int) -> Point:
        sample = self._pool.take(self._positions[:size].argsort())  # A filter expects file order.
        trial = _Trial(learner, self._filter(size), sample, self._test, self._measure)
        runs = [trial.run()]
        while len(runs) < _MOST_RUNS and runs[-1].seconds < _TRUSTED_SECONDS:
            runs.append(trial.run())
        return runs[0]._replace(seconds=min(run.seconds for run in runs))

    def _filter(self, window: int) -> FilterSpec:
        return FilterSpec.parse(self.design.filter, window)


@dataclass(frozen=True)
class _Trial:
    learner: Learner
    filter: FilterSpec
    sample: Examples
    test: Examples
    measure: Measure

    def run(self) -> Point:
        watch = Stopwatch()
        with watch.running():
            kept = self.sample.take(self.filter.start(self.sample.schema).keep(self.sample))
            score = self.measure.of(self.learner.fit(kept), self.test)
        return Point(len(self.sample), score, watch.seconds)


def _sizes(largest: int, absolute: bool) -> list[int]:
    if not absolute:
        return [round(largest * step / STEPS) for step in range(STEPS, 0, -1)]
    sizes = [largest]
    while (smaller := round(sizes[-1] * _SHRINK)) >= _SMALLEST_WINDOW:
        sizes.append(smaller)
    return sizes


def _check_rows(rows: Examples, for_training: int) -> None:
    check_classes(rows.schema)
    if for_training < FEWEST_ROWS:
        raise DataError(
            f"a calibration needs {FEWEST_ROWS} labelled rows to train on, besides its test rows, "
            f"and there are {for_training}.",
            rows.schema.name,
        )
    if (rows.y == rows.y[0]).all():
        raise DataError(
            f"the column {rows.schema.target.name!r} has only one class. "
            "Choose another column with --class.",
            rows.schema.name,
        )
