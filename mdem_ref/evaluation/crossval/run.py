"""`compare`: cross-validates learners on the same folds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mdem_ref.core.errors import DataError
from mdem_ref.core.kernels import compile_from_now
from mdem_ref.core.parameters import as_list
from mdem_ref.core.threads import ThreadPool, one_thread
from mdem_ref.data.examples import Examples
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.selection import Source, as_source
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.loading import load_for_split
from mdem_ref.evaluation.crossval.result import Comparison
from mdem_ref.evaluation.crossval.splits import choose_split
from mdem_ref.evaluation.defaults import DEFAULT_ALPHA
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.lineup import Entry, Learners, column_options
from mdem_ref.evaluation.metrics import (
    USUAL_METRICS,
    Metric,
    check_metrics,
    choose_metrics,
    need_scores,
)
from mdem_ref.evaluation.rows import Failure, Part, Record
from mdem_ref.evaluation.standings import Standings
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.settings import DEFAULT_WINDOW
from mdem_ref.learners.texts import without_unused


def compare(
    data: Source | Sequence[Source],
    learners: Learners = None,
    *,
    filters: str | Sequence[str] | None = None,
    window: int = DEFAULT_WINDOW,
    noise: float = 0.0,
    folds: int = CrossValidation.folds,
    repeats: int = CrossValidation.repeats,
    seed: int = CrossValidation.seed,
    stratify: bool = True,
    preprocess: str | Sequence[str] = (),
    freeze: bool = False,
    class_column: str | int = ReadOptions.class_column,
    ignore: str | Sequence[str] = (),
    keep_ids: bool = False,
    words: str | Sequence[str] = (),
    against: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    rope: float | None = None,
    predictions: bool = False,
    jobs: int | None = None,
    metrics: str | Metric | Sequence[str | Metric] | None = None,
    costs: Any = None,
    split: Any = None,
    test: Source | None = None,
    groups: Any = None,
    ordered: bool = False,
    cv: Any = None,
) -> Comparison:
    """Cross-validate each learner behind each filter, on the folds of Weka's Explorer.

    Args:
        data: A file, a Dataset, a frame with its class column or `(X, y)`; or a list of them.
        learners: Specs such as "IBk -K 5", estimators or Pipelines; or a dict of them by name.
        words: Text columns whose words are learned from.
        metrics: Names such as "auc", or Metrics. The first decides the best and the marks.
        costs: For the metric "cost": a file, a DataFrame, or a dict of dicts by actual class.
        split: The share of rows to train on, in place of folds.
        test: A test set, in any form that `data` takes.
        groups: A column, or a value for each row. No group is both trained and tested on.
        ordered: Each fold trains on earlier rows alone.
        cv: One of scikit-learn's splitters, which gets `groups` too.

    The other arguments are the options of `mdem compare`. Returns a Comparison, whose `table` has
    a row per dataset, learner and filter. A learner that fails has its cause in `error`.

    >>> table = compare("arff/iris.arff", ["mdem1", "mdem2"]).table
    >>> list(table["learner"])
    ['majority', 'mdem1', 'mdem2']
    """
    if isinstance(cv, int):
        folds, cv = cv, None
    steps, asked = (
        tuple(as_list(preprocess)),
        {"test": test is not None, "groups": groups is not None},
    )
    split = choose_split(split, **asked, ordered=ordered, cv=cv)
    design = CrossValidation(folds, stratify, steps, split, repeats=repeats, seed=seed, noise=noise)
    options = column_options(class_column, ignore, keep_ids, learners)
    options = replace(options, words=tuple(map(str, as_list(words))))
    if not (sources := _sources(data)):
        raise DataError("there is no dataset to compare on.")
    return run_comparison(
        named_apart([load_for_split(each, options, groups, test) for each in sources]),
        design.lineup(learners, filters, window, freeze),
        design,
        metrics=choose_metrics(metrics, costs),
        against=against,
        alpha=alpha,
        rope=rope,
        keep_answers=predictions,
        jobs=jobs,
    )


def _sources(data: Any) -> list[Source]:
    """A pair is (X, y), unless both of its halves are tables with a class column, or files."""
    if isinstance(data, Iterable) and not isinstance(data, str) and not hasattr(data, "shape"):
        try:
            return [as_source(each, keep_sparse=True) for each in data]
        except (DataError, TypeError):
            pass
    return [as_source(data, keep_sparse=True)]


def named_apart(datasets: list[Examples]) -> list[Examples]:
    """Datasets that share a name are numbered, so that their rows stay apart."""
    uses = Counter(data.schema.name for data in datasets)
    taken = set(uses)
    for place, data in enumerate(datasets):
        if uses[name := data.schema.name] > 1:
            numbered = (f"{name} ({number})" for number in range(1, len(datasets) + 1))
            taken.add(name := next(each for each in numbered if each not in taken))
            datasets[place] = replace(data, schema=replace(data.schema, name=name))
    return datasets


def run_comparison(
    datasets: Sequence[Examples],
    lineup: Sequence[Entry],
    design: CrossValidation,
    *,
    metrics: Sequence[Metric] = USUAL_METRICS,
    against: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    rope: float | None = None,
    keep_answers: bool = False,
    jobs: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Comparison:
    """Each entry on each dataset. With `keep_answers`, every row's prediction is kept."""
    parts = {data.schema.name: design.parts(design.check(data, lineup)) for data in datasets}
    blanks = {
        (name, entry.label): entry.blank_row(name, design.noise, len(parts[name]))
        for name in parts
        for entry in lineup
    }
    Standings(list(blanks.values()), design, metrics, against, alpha, rope)  # Checks the settings.
    for data in datasets:
        check_metrics(metrics, data.schema.classes)
    has_one_part = any(len(each) == 1 for each in parts.values())  # It is tested row by row.
    keep_answers = keep_answers or need_scores(metrics) or has_one_part
    compile_from_now()
    trials = {data.schema.name: design.trials(data) for data in datasets}
    failures: dict[tuple[str, str], Failure] = {}

    def run_fold(name: str, part: Part, spec: FilterSpec) -> Iterator[tuple[Any, Record]]:
        trial = trials[name](part, spec)  # Filtered once for all the learners.
        for entry in (entry for entry in lineup if entry.filter == spec):
            # One failed fold leaves a row with no figures, and running out of memory is slow.
            if failure := failures.get(key := (name, entry.label)):
                yield key, design.record_type(part=part, failure=failure)
                continue
            if (record := trial(entry.learner, keep_answers)).failure:
                failures[key] = record.failure
            yield key, record

    # Filters take turns, so that warming up does not all count against the first one's times.
    filters = dict.fromkeys(entry.filter for entry in lineup)
    tasks = (run_fold(name, p, spec) for name in parts for p in parts[name] for spec in filters)
    records: dict[tuple[str, str], list[Any]] = {key: [] for key in blanks}
    total = sum(blank.planned for blank in blanks.values())
    progress(0, total)
    with one_thread(), ThreadPool(jobs) as pool:
        for done, (key, record) in enumerate(pool.results(tasks), 1):
            records[key].append(record)
            progress(done, total)
    rows = [design.row(blank, records[key], metrics) for key, blank in blanks.items()]
    used = [without_unused(data, [entry.learner.learner for entry in lineup]) for data in datasets]
    return Comparison(used, design, Standings(rows, design, metrics, against, alpha, rope))
