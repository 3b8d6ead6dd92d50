"""`compare`: cross-validates learners on the same folds."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, listed, note, option
from mdem_ref.base.options import keywords_from
from mdem_ref.base.schema import Examples
from mdem_ref.data.noise import Noise
from mdem_ref.data.selection import Source, as_source
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.lineup import Entry, Learners
from mdem_ref.evaluation.metrics import (
    Metric,
    check_metrics,
    choose_metrics,
    need_scores,
    with_rare_class,
)
from mdem_ref.evaluation.options import CompareOptions
from mdem_ref.evaluation.result_frames import Result, data_frame
from mdem_ref.evaluation.results import Failure, Part, Record, mean
from mdem_ref.evaluation.standings import Standings, for_rare_class
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.texts import without_unused
from mdem_ref.runtime.kernels import compile_from_now
from mdem_ref.runtime.progress import phase
from mdem_ref.runtime.threads import ThreadPool, one_thread

_FOLD_FIELDS = (
    *("train_rows", "test_rows"),
    *("filter_seconds", "train_seconds", "test_seconds", "error"),
)

_SLOW_DEFAULTS, _ROWS_FOR_SLOW_DEFAULTS = ("KStar", "LWL", "SMO", "MLP"), 5000


class Comparison(Result):
    """The outcome of `compare`, as DataFrames: table, folds, per_class, confusion, predictions."""

    def __init__(
        self, datasets: Sequence[Examples], design: CrossValidation, *levels: Standings
    ) -> None:
        super().__init__(*levels)
        self.datasets, self.design = datasets, design  # That of the first noise level.

    @property
    def train_rows(self) -> float:
        """The mean over the folds, before any row is filtered out. A failed fold has no size."""
        return mean(record.train_rows for record in self.rows[0].records if record.train_rows)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row per fold of each row of the table, with its sizes, times and metrics."""
        return data_frame(
            self.identity(row)
            | record.part._asdict()
            | {name: getattr(record, name) for name in _FOLD_FIELDS}
            | {
                metric.key: metric.value(record.tally) if record.tally else math.nan
                for metric in row.about_its_classes(self.standings.metrics)
            }
            for row in self.rows
            for record in row.records
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every prediction, with any probabilities. `row` counts the tested file's rows from 1."""
        parts = []
        for place, row in enumerate(self.rows):
            for record in row.records:
                if record.tally and (answers := record.tally.answers):
                    labels = np.array([*record.tally.classes, None], object)  # NO_LABEL is last.
                    columns = {
                        "place": place,
                        **self.identity(row),
                        **record.part._asdict(),
                        "row": answers.rows + 1,
                        "actual": labels[answers.actual],
                        "predicted": labels[answers.prediction.codes],
                    }
                    made = answers.prediction
                    if made.scores is not None and made.is_probability:
                        names = (f"probability_{label}" for label in record.tally.classes)
                        columns |= dict(zip(names, made.scores.T, strict=True))
                    parts.append(data_frame(columns))
        if not parts:
            raise DataError("no predictions were kept. Call compare with predictions=True.")
        everything = pd.concat(parts).sort_values(["place", "repeat", "row"], ignore_index=True)
        return everything.drop(columns="place")


@keywords_from(CompareOptions)
def compare(data: Any, learners: Learners = None, **keywords: Any) -> Comparison:
    """Cross-validate each learner behind each filter, on the folds of Weka's Explorer.

    Returns a Comparison, whose `table` has a row per dataset, learner and filter. A learner that
    fails has its cause in `error`.

    >>> table = compare("arff/iris.arff", ["mdem1", "mdem2"]).table
    >>> list(table["learner"])
    ['majority', 'mdem1', 'mdem2']

    The keywords are the options of `mdem compare`, and some take objects too: `metrics` takes
    Metrics, `costs` a DataFrame or a dict of dicts by actual class, `test` whatever `data` takes,
    `groups` a value for each row, and `noise` a function `(X, y, generator)` that returns labels.

    Args:
        data: A file, a Dataset, a frame with its class column or `(X, y)`; or a list of them,
            or a dict of them by name.
        learners: Specs such as "IBk -K 5", estimators or Pipelines; or a dict of them by name.
    """
    options = CompareOptions(learners=learners, **keywords)
    levels = Noise.levels(options.noise)
    design = CrossValidation.of(replace(options, noise=levels[0]))
    sources = list(data.values()) if isinstance(data, Mapping) else _sources(data)
    if not (datasets := [design.load(source, options) for source in sources]):
        raise DataError("there is no dataset to compare on.")
    if isinstance(data, Mapping):
        datasets = [rows.named(str(name)) for name, rows in zip(data, datasets, strict=True)]
    for noise, rows in product(levels, datasets):
        noise.check(rows)
    designs = [replace(design, noise=noise) for noise in levels]
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    metrics = with_rare_class(metrics, *map(class_sizes, datasets))
    lineup = design.lineup_of(options)
    slow = [entry.label for entry in lineup if entry.label in _SLOW_DEFAULTS]
    if slow and learners is None and (most := max(map(len, datasets))) > _ROWS_FOR_SLOW_DEFAULTS:
        note(
            f"on {most:,} rows, the default learners {listed(slow)} can be very slow. To leave "
            f"them out, choose the learners with {option('learners')}."
        )
    each = run_comparisons(_named_apart(datasets), lineup, designs, metrics, options)
    result = Comparison(each[0].datasets, design, *(level.standings for level in each))
    return result.made_from(*sources, options.test, options.costs, *options.noise_files)


def class_sizes(data: Examples) -> Floats:
    """The weight of each class, up to the last that has rows."""
    return np.bincount(data.y + 1, data.weights, 2)[1:].astype(np.float64)  # NO_LABEL is -1.


def _sources(data: Any) -> list[Source | Examples]:
    """The datasets in `data`. A pair is (X, y), unless both halves are files or whole tables."""

    def source(each: Any) -> Any:
        made = each if isinstance(each, Examples) else as_source(each, keep_sparse=True)
        return each if isinstance(each, tuple) else made  # A pair says which column is the class.

    if isinstance(data, Iterable) and not isinstance(data, str) and not hasattr(data, "shape"):
        with suppress(DataError, TypeError):
            return list(map(source, data))
    return [source(data)]


def _named_apart(datasets: list[Examples]) -> list[Examples]:
    """Datasets that share a name are numbered, so that their rows stay apart."""
    uses = Counter(data.schema.name for data in datasets)
    taken = set(uses)
    for place, data in enumerate(datasets):
        if uses[name := data.schema.name] > 1:
            numbered = (f"{name} ({number})" for number in range(1, len(datasets) + 1))
            taken.add(name := next(each for each in numbered if each not in taken))
            datasets[place] = data.named(name)
    return datasets


def run_comparisons(
    datasets: Sequence[Examples],
    lineup: Sequence[Entry],
    designs: Sequence[CrossValidation],
    metrics: Sequence[Metric],
    options: CompareOptions,
) -> list[Comparison]:
    """A comparison for each design. They share one count of progress, and one deciding metric."""
    done: list[Comparison] = []

    def advance(steps: int, total: int | None) -> None:
        options.progress(len(done) * (total or 0) + steps, total and total * len(designs))

    asked = replace(options, metrics=metrics, costs=None, progress=advance)
    for design in designs:
        done.append(run_comparison(datasets, lineup, design, asked))
    rows = [row for each in done for row in each.rows]
    reordered = for_rare_class(metrics, rows, list(map(class_sizes, datasets)))
    if options.metrics or reordered == metrics:
        return done
    judging = reordered, options.against, options.alpha, options.rope
    return [Comparison(c.datasets, c.design, Standings(c.rows, c.design, *judging)) for c in done]


def run_comparison(
    datasets: Sequence[Examples],
    lineup: Sequence[Entry],
    design: CrossValidation,
    options: CompareOptions,
) -> Comparison:
    """Each entry on each dataset. The options say what is measured and what is kept."""
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    judging = design, metrics, options.against, options.alpha, options.rope
    # A dataset with honest rows is run twice.
    runs = [*datasets, *(data.honest for data in datasets if data.honest)]
    parts = [design.parts(design.check(data, lineup)) for data in runs]
    blanks = {
        (run, entry.label): entry.blank_row(data.schema, design.noise, len(parts[run]))
        for run, data in enumerate(runs)
        for entry in lineup
    }
    Standings(list(blanks.values()), *judging)  # Checks the settings.
    for data in datasets:
        check_metrics(metrics, data.schema.classes)
    has_one_part = any(len(each) == 1 for each in parts)  # It is tested row by row.
    keep_answers = options.predictions or need_scores(metrics) or has_one_part
    compile_from_now()
    trials = list(map(design.trials, runs))
    failures: dict[tuple[int, str], Failure] = {}

    def run_fold(run: int, part: Part, spec: FilterSpec) -> Iterator[tuple[Any, Record]]:
        trial = trials[run](part, spec)  # Filtered once for all the learners.
        for entry in (entry for entry in lineup if entry.filter == spec):
            # One failed fold leaves a row with no figures, and running out of memory is slow.
            if failure := failures.get(key := (run, entry.label)):
                yield key, design.record_type(part=part, failure=failure)
                continue
            with phase(f"running {entry.label}"):
                record = trial(entry.learner, keep_answers)
            if record.failure:
                failures[key] = record.failure
            yield key, record

    # Filters take turns, so that warming up does not all count against the first one's times.
    filters = dict.fromkeys(entry.filter for entry in lineup)
    tasks = (run_fold(n, p, spec) for n, own in enumerate(parts) for p in own for spec in filters)
    records: dict[tuple[int, str], list[Any]] = {key: [] for key in blanks}
    total = sum(blank.planned for blank in blanks.values())
    options.progress(0, total)
    with one_thread(), ThreadPool(options.jobs) as pool:
        for done, (key, record) in enumerate(pool.results(tasks), 1):
            records[key].append(record)
            options.progress(done, total)
    results = (design.row(blank, records[key], metrics) for key, blank in blanks.items())
    pairs = [(data, next(results)) for data in datasets for _ in lineup]
    rows = [row.beside(next(results)) if data.honest else row for data, row in pairs]
    used = [without_unused(data, [entry.learner.learner for entry in lineup]) for data in datasets]
    return Comparison(used, design, Standings(rows, *judging))
