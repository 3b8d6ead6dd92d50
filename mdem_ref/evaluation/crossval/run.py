"""`compare`: cross-validates learners on the same folds."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from mdem_ref.core.errors import DataError
from mdem_ref.core.kernels import expect_work
from mdem_ref.core.threads import ThreadPool, one_thread
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.examples import Examples
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import Source, load_examples
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.fold import CrossValidation, FoldRecord
from mdem_ref.evaluation.crossval.result import Comparison
from mdem_ref.evaluation.lineup import Lineup, as_list
from mdem_ref.evaluation.results import collect_results
from mdem_ref.evaluation.statistics.t_test import DEFAULT_ALPHA, check_alpha
from mdem_ref.learners.filters import DEFAULT_WINDOW, FilterSpec

Progress = Callable[[int, int | None], None]
_SOURCE_TYPES = (str, os.PathLike, Dataset, pd.DataFrame)


def compare(
    data: Source | Sequence[Source],
    learners: str | Sequence[str] | None = None,
    *,
    filters: str | Sequence[str] | None = None,
    window: int = DEFAULT_WINDOW,
    noise: float = 0.0,
    folds: int = Design.folds,
    repeats: int = Design.repeats,
    seed: int = Design.seed,
    stratify: bool = True,
    preprocess: str | Sequence[str] = (),
    freeze: bool = False,
    class_column: str | int = DataOptions.class_column,
    ignore: str | Sequence[str] = (),
    against: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    predictions: bool = False,
    jobs: int | None = None,
) -> Comparison:
    """Cross-validate each learner behind each filter, on the folds of Weka's Explorer.

    `data` is a file, a Dataset or a DataFrame, or a list of them. The other arguments are the
    options of `mdem compare`. A learner that fails gets its cause in the table's `error` column.

    >>> table = compare("arff/iris.arff", ["mdem1", "mdem2"]).table
    >>> list(table["learner"])
    ['majority', 'mdem1', 'mdem2']
    """
    design = Design(folds, repeats, seed, stratify, noise, tuple(as_list(preprocess)))
    sources = [data] if isinstance(data, _SOURCE_TYPES) else list(data)
    if not all(isinstance(source, _SOURCE_TYPES) for source in sources):
        raise DataError(
            "the data must be a file, a Dataset or a DataFrame, or a list of them. "
            "For arrays, pass pandas.DataFrame(X).assign(label=y)."
        )
    options = DataOptions(class_column=str(class_column), ignore=tuple(as_list(ignore)))
    return run_comparison(
        load_datasets(sources, options),
        Lineup.parse(learners, filters, window, freeze),
        design,
        against=against,
        alpha=alpha,
        keep_predictions=predictions,
        jobs=jobs,
    )


def load_datasets(sources: Sequence[Source], options: DataOptions) -> list[Examples]:
    """Datasets that share a name are numbered, so that their rows stay apart."""
    if not sources:
        raise DataError("there is no dataset to compare on.")
    datasets = [load_examples(source, options) for source in sources]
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
    lineup: Lineup,
    design: Design,
    *,
    against: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep_predictions: bool = False,
    jobs: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Comparison:
    check_alpha(alpha)
    reference = lineup.reference(against).label
    validations = [CrossValidation(data, design) for data in datasets]
    for data in datasets:
        lineup.check_filters(data)
    passes = design.repeats * design.folds
    expect_work(sum(data.X.size for data in datasets) * passes)
    errors: dict[tuple[str, str], str] = {}

    def run_fold(
        validation: CrossValidation, repeat: int, number: int, spec: FilterSpec
    ) -> Iterator[FoldRecord]:
        fold = validation.fold(repeat, number, spec)  # Filtered once for all the learners.
        for entry in lineup.entries:
            if entry.filter != spec:
                continue
            # One failed fold leaves a row with no figures, and running out of memory is slow.
            if error := errors.get(row := (fold.blank.dataset, entry.label)):
                yield replace(fold.blank, learner=entry.name, error=error)
                continue
            record = fold.evaluate(entry.name, entry.learner, keep_predictions)
            if record.error:
                errors[row] = record.error
            yield record

    # Filters take turns, so that warming up does not all count against the first one's times.
    tasks = (
        run_fold(validation, repeat, number, spec)
        for validation in validations
        for repeat in range(1, design.repeats + 1)
        for number in range(1, design.folds + 1)
        for spec in lineup.filters
    )
    records: list[FoldRecord] = []
    total = len(datasets) * len(lineup.entries) * passes
    progress(0, total)
    with one_thread(), ThreadPool(jobs) as pool:
        for record in pool.results(tasks):
            records.append(record)
            progress(len(records), total)

    found = {(result.dataset, result.label): result for result in collect_results(records)}
    results = [found[data.schema.name, e.label] for data in datasets for e in lineup.entries]
    return Comparison(datasets, results, design, reference, alpha, lineup.evolving)
