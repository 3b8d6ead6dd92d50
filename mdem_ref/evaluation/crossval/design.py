"""Testing on held-out rows: a dataset with its groups or test set, its checks, and the design."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Ints
from mdem_ref.base.columns import are_few, as_column
from mdem_ref.base.errors import DataError, listed, note, option, option_name, plural, shown, warn
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import CLASS, Examples, Schema, joined
from mdem_ref.base.sparse import as_sparse, check_dense, fullest_columns, in_columns, is_sparse
from mdem_ref.base.words import Vocabulary
from mdem_ref.checks.copies import copy_groups, text_codes, value_hashes
from mdem_ref.checks.leaks import (
    NOTABLE_SHARE,
    Evidence,
    Twins,
    leak_warnings,
    sample_size,
)
from mdem_ref.data.matching import Matching
from mdem_ref.data.noise import NO_NOISE, LabelNoise, Noise
from mdem_ref.data.preprocessing import parse_steps
from mdem_ref.data.selection import (
    Source,
    as_source,
    joined_examples,
    whole_chunks,
    without_ids,
)
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.crossval.fold import FoldRecord, checked_pair, make_fold
from mdem_ref.evaluation.design import Design, Trial, check_classes, describe_noise
from mdem_ref.evaluation.lineup import Entry, check_filters, has_estimator
from mdem_ref.evaluation.metrics import ACCURACY, Metric
from mdem_ref.evaluation.options import DEFAULT_FOLDS, CompareOptions, FoldOptions
from mdem_ref.evaluation.results import LearnerResult, Part, tuned_values
from mdem_ref.evaluation.splits import (
    TESTED,
    Pairs,
    PercentageSplit,
    RandomFolds,
    Split,
    balanced_order,
    choose_split,
    make_split,
    rows_at,
)
from mdem_ref.evaluation.statistics import CORRECTED_T_TEST, MCNEMARS_TEST, PairedTest
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.options import ReadOptions, find_class, find_column
from mdem_ref.learners.baselines import MAJORITY, is_baseline
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.texts import check_kinds

_MOST_FOLDS = 30
_ENOUGH_TEST_ROWS = 1000

# A study or a curve evaluates one reading of a file many times, which all share its schema.
_checked: WeakValueDictionary[int, Schema] = WeakValueDictionary()

_THINNING_DRAWS = 2  # Keeps its random numbers apart from those of the noise.


def load_for_split(
    source: Source,
    options: ReadOptions,
    groups: Any = None,
    test: Source | None = None,
    in_place: bool = False,
) -> tuple[Examples, Examples | None]:
    """The rows to split; and for ARFF those that the Explorer would take, with their row ids.

    `groups` is a column, hidden from learners, or a value for each row. With `in_place` no id's
    column goes, since a user's estimator may count on positions.
    """
    source = as_source(source, keep_sparse=True)
    options = replace(options, keep_sparse=True, keep_kinds=True)
    rest = iter(whole_chunks(source, options))
    chunks: Iterable[Dataset] = chain([first := next(rest)], rest)
    is_arff = first.surveys is None
    reading = replace(options, keep_ids=options.keep_ids or is_arff or in_place)
    if isinstance(groups, str | int):
        data = _grouped_by(str(groups), list(chunks), reading)
    elif test is not None:
        data = _with_test_set(joined_examples(chunks, reading), first, test, reading)
    else:
        data = joined_examples(chunks, reading)
        if groups is not None:
            values = pd.Series(np.asarray(as_column(groups, "groups", len(data))))
            data = replace(data, groups=_group_codes(values, data.schema.name))
    if isinstance(source, Dataset) and source.cells is not None:
        source = source.frame
    if isinstance(source, pd.DataFrame):
        data = replace(data, schema=replace(data.schema, frame=source.rename(columns=str)))
    explorers = data if is_arff else None
    if reading.keep_ids and not options.keep_ids:
        data = _without_ids(data, first, options, in_place)
    return data, explorers


def _without_ids(data: Examples, first: Dataset, options: ReadOptions, in_place: bool) -> Examples:
    """`in_place`, an id that is a number becomes 0. One that is text has no order to give away."""
    schema, places = data.schema, {name: j for j, name in enumerate(first.names)}
    columns = [places[name] for name in schema.names]
    suspects = [
        j for j in columns if not (in_place and 2 * len(first.attributes[j].labels) > len(first))
    ]
    of_what = " of the honest figure" if first.surveys is None else ""
    if not (ids := {*suspects} - {*without_ids(first, suspects, options, of_what)}):
        return data
    kept = np.flatnonzero(~(is_id := np.isin(columns, [*ids])))
    if in_place:
        X = data.matrix
        X = as_sparse(X * ~is_id) if is_sparse(X) else np.where(is_id, 0, X)
        return replace(data, matrix=X)
    schema = replace(
        schema,
        attributes=tuple(schema.attributes[j] for j in kept),
        target_position=int((kept < schema.target_position).sum()),
        in_file=tuple(each for each in schema.in_file if places[each.name] not in ids),
    )
    return replace(data, schema=schema, matrix=in_columns(data.matrix, kept))


def _grouped_by(spec: str, chunks: list[Dataset], options: ReadOptions) -> Examples:
    names, source = chunks[0].names, chunks[0].source
    if (column := find_column(names, spec, source)) == find_class(names, options, source):
        raise DataError(f"{shown(names[column])} is the class, so it cannot be the groups.", source)
    data = joined_examples(chunks, replace(options, ignore=(*options.ignore, names[column])))
    values = pd.concat([chunk.column(column) for chunk in chunks])
    return replace(data, groups=_group_codes(values, source))


def _group_codes(values: "pd.Series[Any]", source: str | None) -> Ints:
    codes = pd.factorize(values)[0].astype(np.int64)
    if lacking := int((codes < 0).sum()):
        warn(f"no group is given in {plural(lacking, 'row')}, so each is its own.", source)
        codes[codes < 0] = codes.max() + 1 + np.arange(lacking)
    return codes


def _with_test_set(train: Examples, first: Dataset, test: Source, options: ReadOptions) -> Examples:
    """Both sets as one. The test rows come first, to keep the positions of their own file."""
    schema, declared = train.schema, dict(zip(first.names, first.attributes, strict=True))
    in_file = replace(
        schema, attributes=tuple(declared[name] for name in schema.names)
    ).with_texts()
    texts = range(schema.width, in_file.width)
    if not schema.words:  # Few learners use the texts, so the test set may lack them.
        in_file = replace(in_file, blank=frozenset(texts))
    reading = replace(options, ignore=(), class_column=ReadOptions.class_column)
    matching = Matching(test, reading, in_file, learn=False, whole=True)
    if matching.places[CLASS] is None:
        raise DataError(
            f"there is no column {shown(schema.target.name)}, which holds the class. "
            f"It has {listed(matching.first.names)}.",
            matching.first.source,
        )
    for name in (matching.names[j] for j in texts if matching.places[j] is None):
        warn(
            f"there is no column {shown(name)}, so its text counts as missing.",
            matching.first.source,
        )
    tested = joined([rows for _, rows in matching])
    _check_labels(tested.y, matching, len(schema.classes), matching.first.source)
    tested = replace(
        tested,
        schema=replace(schema, target=matching.schema.target),
        matrix=tested.matrix[:, : schema.width] if texts else tested.matrix,
    )
    groups = np.repeat([TESTED, TESTED + 1], [len(tested), len(train)])
    return replace(joined([tested, train]), groups=groups)


def _check_labels(y: Ints, matching: Matching, known: int, source: str | None) -> None:
    labels = matching.schema.classes
    if not ((y >= 0) & (y < known)).any():
        found = f"Its classes are {listed(labels[known:])}." if labels[known:] else "It has none."
        raise DataError(f"no test row has a class of the training rows. {found}", source)
    if new := int((y >= known).sum()):
        unseen = listed(labels[code] for code in np.unique(y[y >= known]))
        warn(
            f"no training row has the class {unseen}, so {plural(new, 'row')} must be wrong.",
            source,
        )
    for j, first in matching.unseen.items():
        (note if are_few(first.rows, len(y)) else warn)(
            f"{shown(matching.names[j])} has labels that no training row has, such as "
            f"{shown(first.label)}, in {plural(first.rows, 'row')}. They count as missing.",
            source,
            first.place,
        )


def warn_of_leaks(data: Examples, folds: Pairs, has_test_set: bool, is_random: bool) -> None:
    """Warns of each suspected leak, once for each reading of a dataset."""
    if id(data.schema) not in _checked:
        _checked[id(data.schema)] = data.schema
        for warning in leak_warnings(fold_evidence(data, folds, has_test_set, is_random)):
            warn(warning, data.schema.name)


def fold_evidence(data: Examples, folds: Pairs, has_test_set: bool, is_random: bool) -> Evidence:
    """The evidence of leaks. A row or id counts only if it is both tested and trained on.

    If the split `is_random`, it keeps copies together, and any groups are theirs.
    """
    X, columns = fullest_columns(data.matrix)
    labelled = np.flatnonzero(data.y != NO_LABEL)
    drawn = _at_most(sample_size(max(X.shape[1], 1)), labelled)
    pairs = cache(lambda: list(_first_folds(folds, data.y != NO_LABEL)))  # Making one takes time.
    attributes = [data.schema.attributes[j] for j in columns]
    attributes += [each for each in data.schema.in_file if each.kind == "string"]
    # An id with many values is read as free text.
    texts = np.empty((len(data), 0)) if data.schema.words else text_codes(data)

    def straddling(keys: Any) -> tuple[Ints, int]:
        """The test rows that share their key with a training row, and how many were tested."""
        seen = [test[pd.Series(keys[test]).isin(keys[train]).to_numpy()] for train, test in pairs()]
        return np.concatenate(seen), sum(len(test) for _, test in pairs())

    def straddles(column: int) -> bool:
        if data.groups is not None and not (has_test_set or is_random):
            return False
        values = X[:, column] if column < len(columns) else texts[:, column - len(columns)]
        seen, tested = straddling(values)
        return bool(np.sum(~np.isnan(values[seen])) > NOTABLE_SHARE * tested)

    twins = None
    # Rows that are alike but for a text that is learned from are no copies.
    if X.shape[1] and not (data.schema.words or is_random):
        seen, tested = straddling(hashes := value_hashes(data, data.labels))
        rows = np.concatenate([seen, drawn])
        _, first, kinds = np.unique(hashes[rows], return_index=True, return_inverse=True)
        distinct = data.take(rows[first])
        values = np.column_stack([fullest_columns(distinct.matrix)[0], distinct.labels])
        counts = np.bincount(kinds[: len(seen)], minlength=len(first)).astype(np.float64)
        twins = Twins(values, counts, tested, len(drawn) < len(labelled))
    sample = np.column_stack([X[drawn], texts[drawn], data.y[drawn]])
    split: Any = "test set" if has_test_set else "folds"
    return Evidence(attributes, len(labelled), sample, twins, split, straddles)


def _at_most(size: int, rows: Ints) -> Ints:
    return rows if len(rows) <= size else np.random.default_rng(0).choice(rows, size, replace=False)


def _first_folds(folds: Pairs, labelled: Bools) -> Iterator[tuple[Ints, Ints]]:
    tested = 0
    for number in range(min(len(folds), _MOST_FOLDS)):
        train, test = checked_pair(folds[number], len(labelled))
        yield train, _at_most(_ENOUGH_TEST_ROWS, test[labelled[test]])
        if (tested := tested + len(test)) >= _ENOUGH_TEST_ROWS:
            return


@dataclass(frozen=True, kw_only=True)
class CrossValidation(FoldOptions, Design):
    """Weka's folds, unless `split` is a share, a split's name or a Split."""

    noise: Noise = NO_NOISE
    train_size: float = 1.0  # Of each fold's training rows, for a curve: a share, or a number.

    command = "compare"
    baselines = (MAJORITY,)
    record_type = FoldRecord
    always_stored = ("folds", "stratify", "preprocess")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds != DEFAULT_FOLDS and not hasattr(self.splitter, "count"):
            raise DataError(
                f"{option_name('folds')} has no use with this split ({self.splitter.name}). "
                "Leave it out."
            )

    @classmethod
    def of(cls, options: CompareOptions) -> Self:
        if isinstance(options.cv, int):  # As in scikit-learn.
            options = replace(options, folds=options.cv, cv=None)
        return options.part(cls, split=choose_split(options))

    @cached_property
    def splitter(self) -> Split:
        return make_split(self.split, self.folds, self.stratify)

    @property
    def keeps_order(self) -> bool:
        """Whether each fold trains and tests in the order of the rows."""
        return getattr(self.splitter, "keeps_order", False)

    @property
    def is_random(self) -> bool:
        """Whether the test rows are ours to draw, and not chosen by the user."""
        return isinstance(self.splitter, RandomFolds | PercentageSplit)

    def load(self, source: Source | Examples, options: CompareOptions) -> Examples:
        """With copies in groups. ARFF that leaks is as the Explorer takes it, with `honest` too."""
        if isinstance(source, Examples):
            return source if source.honest else self._with_copies_together(source)
        reading, in_place = options.reading(source, options.test), has_estimator(options.learners)
        data, explorers = load_for_split(source, reading, options.groups, options.test, in_place)
        data = self._with_copies_together(data, " for the honest figure" * (explorers is not None))
        return data if explorers is None or explorers is data else replace(explorers, honest=data)

    def _with_copies_together(self, data: Examples, for_what: str = "") -> Examples:
        if not self.is_random or data.groups is not None or (groups := copy_groups(data)) is None:
            return data
        copies = len(data) - int(groups.max()) - 1
        note(
            f"{copies:,} of the {len(data):,} rows repeat an earlier one. Copies are kept in one "
            f"fold{for_what}.",
            data.schema.source or data.schema.name,
        )
        return replace(data, groups=groups)

    def check(self, data: Examples, lineup: Sequence[Entry]) -> int:
        check_classes(data)
        learners = {entry.learner.name: entry.learner.learner for entry in lineup}
        rivals = {name: each for name, each in learners.items() if not is_baseline(name)}
        check_kinds(data.schema, rivals or learners)
        parse_steps(self.preprocess, data.schema)
        try:
            # These words serve the checks alone. Each fold chooses its own.
            worded = Vocabulary.of_rows(data).applied_to(data) if data.schema.words else data
            if any(entry.filter.kind != NO_FILTER for entry in lineup):
                check_dense(worded.matrix)
            if self.preprocess:
                check_dense(data.matrix)
            folds = self.splitter.folds(data, self.seed_of(1))
            checked_pair(folds[0] if len(folds) else ((), ()), len(data))
        except DataError as error:
            raise DataError(error.cause, data.schema.name) from None
        check_filters(lineup, worded)
        if not data.honest:  # Else only the leaks that are left in those rows matter.
            warn_of_leaks(data, folds, self.split == "test", self.is_random)
        in_order = self.keeps_order or self.split == "test"
        misled = (e.learner.name for e in lineup if e.learner.method.needs_order and not in_order)
        for name in dict.fromkeys(misled):
            warn(
                f"{name} is for rows in time order, and cross-validation shuffles them. "
                "Use mdem-auto here, or mdem stream."
            )
        return len(folds)

    def trials(self, data: Examples) -> Callable[[Part, FilterSpec], Trial]:
        lock = threading.Lock()

        @lru_cache(maxsize=1)
        def drawn(seed: int) -> tuple[Pairs, Ints]:
            folds, rows = self.splitter.folds(data, seed), data
            if self.split == "test":  # Its rows and classes have no say in the noise.
                rows = replace(data, y=np.where(data.groups == TESTED, NO_LABEL, data.y))
            return folds, LabelNoise(self.noise, seed).apply(rows).y

        def trial(part: Part, filter_spec: FilterSpec) -> Trial:
            with lock:
                folds, labels = drawn(self.seed_of(part.repeat))
            train, test = checked_pair(folds[part.fold - 1], len(data))
            pair = self._thinned(train, data.y, part), test
            fold = make_fold(data, part, pair, labels, self.preprocess, filter_spec)
            return replace(fold, keeps_order=self.keeps_order).evaluate

        return trial

    def _thinned(self, train: Ints, y: Ints, part: Part) -> Ints:
        """`train_size` of these rows, in their order: the latest in time order, else at random.

        The rows of a smaller size are among those of a larger one.
        """
        rows = rows_at(self.train_size, len(train))
        if self.keeps_order or rows == len(train):
            return train[-rows:]
        seeds = [self.seed_of(part.repeat) % 2**64, _THINNING_DRAWS, part.fold - 1]
        order = np.random.default_rng(seeds).permutation(len(train))
        if self.stratify:
            order = order[balanced_order(y[train[order]])]
        return train[np.sort(order[:rows])]

    def row(
        self, blank: LearnerResult, records: Iterable[FoldRecord], metrics: Sequence[Metric]
    ) -> LearnerResult:
        row = blank.measured(records, metrics)
        figures: dict[str, Any] = {}
        spreads = {metric.key: metric for metric in (ACCURACY, metrics[0])}
        for key, value in row.figures.items():
            figures[key] = value
            if key in spreads:
                figures[f"{key}_sd"] = row.spread(spreads[key])

        def per_repeat(name: str) -> float:
            return ratio(math.fsum(getattr(r, name) for r in row.records), len(row.repeats))

        figures["train_seconds"] = per_repeat("train_seconds") + per_repeat("filter_seconds")
        figures["test_seconds"] = per_repeat("test_seconds")
        figures["seconds"] = figures["train_seconds"] + figures["test_seconds"]
        figures["gain_ratio"] = ratio(figures["accuracy"], figures["seconds"])
        figures |= row.purge.fields(bool(row.noise)) if row.purge else {}
        figures |= {"tuned": tuned} if (tuned := tuned_values([row])) else {}
        test_to_train = ratio(per_repeat("test_rows"), per_repeat("train_rows"))
        return replace(row, figures=figures, test_to_train=test_to_train)

    def describe(self, sizes: Sequence[int]) -> str:
        times = f"{self.repeats} × " if self.repeats > 1 else ""
        name = f"{times}{self.splitter.name}"
        parts = [f"{name[0].upper()}{name[1:]}, seed {self.seed}", *describe_noise(self.noise)]
        if self.preprocess:
            parts.append(f"preprocessing fitted on training rows: {', '.join(self.preprocess)}")
        return "; ".join(parts)

    def paired_test(self, metric: Metric) -> PairedTest:
        split = self.splitter
        if reason := getattr(split, "untestable", ""):
            return PairedTest(why_none=reason)
        if getattr(split, "is_fixed", False) and self.repeats > 1:
            return PairedTest(why_none="the repeats test the same rows again")
        if not getattr(split, "has_one_fold", False) or self.repeats > 1:
            return CORRECTED_T_TEST
        if metric.key == ACCURACY.key:
            return MCNEMARS_TEST
        is_fixed = getattr(split, "is_fixed", False)
        advice = "" if is_fixed else f". Add {option('repeats', 10)} for a t-test"
        return PairedTest(why_none=f"one test set has a test of accuracy alone{advice}")
