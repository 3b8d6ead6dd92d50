"""Writes and reads the results files of Weka's Experimenter."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mdem_ref import __version__
from mdem_ref.base.errors import DataError
from mdem_ref.data.noise import NONE, UNIFORM, Noise
from mdem_ref.evaluation.confusion import Confusion, ratio
from mdem_ref.evaluation.crossval.fold import FoldRecord
from mdem_ref.evaluation.metrics import AUC, PRC, USUAL_METRICS, Metric, distinct
from mdem_ref.evaluation.results import LearnerResult, Part, mean
from mdem_ref.evaluation.standings import Grid
from mdem_ref.evaluation.tally import Tally
from mdem_ref.io.arff.writer import ESCAPES
from mdem_ref.io.reading import read_dataset
from mdem_ref.learners.estimators import method_named
from mdem_ref.learners.filters import NO_FILTER

# Analyse pairs rows by the Key_ columns. The Source_ columns let `mdem report` take them apart.
_TEXTS = (
    *("Key_Dataset", "Key_Run", "Key_Fold"),
    *("Key_Scheme", "Key_Scheme_options", "Key_Scheme_version_ID"),
    *("Source_dataset", "Source_learner", "Source_filter", "Source_error"),
    *("Source_spec", "Source_evolves", "Source_noise_kind"),
)
_SIZES = ("Source_noise", "Number_of_training_instances", "Number_of_testing_instances")
_MEASURES: dict[str, Callable[[FoldRecord, Tally], float]] = {
    "Number_correct": lambda _, t: t.confusion.weights.trace(),
    "Number_incorrect": lambda _, t: _incorrect(t.confusion),
    "Number_unclassified": lambda _, t: t.confusion.weights[:, -1].sum(),
    "Percent_correct": lambda _, t: t.confusion.accuracy,
    "Percent_incorrect": lambda _, t: ratio(
        100 * _incorrect(t.confusion), t.confusion.weights.sum()
    ),
    "Kappa_statistic": lambda _, t: t.confusion.kappa,
    "Unweighted_macro_avg_F_measure": lambda _, t: _wekas_macro_f(t.confusion),
    "UserCPU_Time_training": lambda record, _: record.train_seconds + record.filter_seconds,
    "UserCPU_Time_testing": lambda record, _: record.test_seconds,
    "Weighted_avg_area_under_ROC": lambda _, t: AUC.value(t),
    "Weighted_avg_area_under_PRC": lambda _, t: PRC.value(t),
    "Macro_F1": lambda _, t: t.confusion.macro_f1,  # Ours, which Weka does not have.
}

_WEKAS_MDEM = "weka.classifiers.misc.MDEM"
_KEYS = ("Key_Dataset", "Key_Run", "Key_Scheme")
_NUMBERS = ("Percent_correct", "Number_of_training_instances", "Number_of_testing_instances")
_WEIGHTS = ["Number_correct", "Number_incorrect", "Number_unclassified"]
_TIMES = {"train_seconds": "UserCPU_Time_training", "test_seconds": "UserCPU_Time_testing"}
# The columns that may hold each metric, the best first.
_MEANS = {
    "kappa": ("Kappa_statistic",),
    "macro_f1": ("Macro_F1", "Unweighted_macro_avg_F_measure"),
    "auc": ("Weighted_avg_area_under_ROC",),
    "prc": ("Weighted_avg_area_under_PRC",),
}


def results_arff(results: Sequence[LearnerResult]) -> str:
    """A row per fold. Each noise level is a dataset to Analyse, and each filter a scheme.

    Analyse would average whatever folds it finds. So a learner that failed on a fold, or lacks
    one, gets missing values on all the folds of that dataset.
    """
    folds: dict[tuple[str, Noise], dict[Part, FoldRecord]] = defaultdict(dict)
    # Any learner's record gives a fold's sizes, but that of a failure may have none.
    pairs = ((result, record) for result in results for record in result.records or [FoldRecord()])
    for result, record in sorted(pairs, key=lambda pair: pair[1].test_rows):
        folds[result.dataset, result.noise][record.part] = record
    rows = [row for r in results for row in _rows(r, folds[r.dataset, r.noise])]
    lines = ["@relation mdem-ref", ""]
    for column, name in enumerate(_TEXTS):
        labels = dict.fromkeys(row[column] for row in rows)
        lines.append(f"@attribute {name} {{{','.join(labels)}}}")
    lines += [f"@attribute {name} numeric" for name in (*_SIZES, *_MEASURES)]
    return "\n".join([*lines, "", "@data", *map(",".join, rows), ""])


def _rows(result: LearnerResult, folds: dict[Part, FoldRecord]) -> Iterator[Sequence[str]]:
    own = {record.part: record for record in result.records} if result.status == "done" else {}
    for part in sorted(folds):
        record = own.get(part, folds[part])
        texts = (
            *(result.place, *map(str, part), result.label, "", __version__),
            *(result.dataset, result.learner, result.filter, result.error or ""),
            *(result.spec or "", {True: "yes", False: "no", None: ""}[result.evolves]),
            result.noise.kind,
        )
        measures = [
            measure(record, record.tally) if own and record.tally else math.nan
            for measure in _MEASURES.values()
        ]
        numbers = (result.noise.rate, record.train_rows, record.test_rows, *measures)
        yield [*map(_quoted, texts), *map(_number, numbers)]


def _incorrect(confusion: Confusion) -> float:
    square = confusion.weights[:, :-1]
    return float(square.sum() - square.trace())


def _wekas_macro_f(confusion: Confusion) -> float:
    """Over the classes with classified rows. It is undefined if one of them is never predicted."""
    square = confusion.weights[:, :-1]
    actual, predicted = square.sum(axis=1), square.sum(axis=0)
    return mean(
        2 * square[c, c] / (actual[c] + predicted[c]) if predicted[c] else math.nan
        for c in actual.nonzero()[0]
    )


def _quoted(text: str) -> str:
    return f"'{text.translate(ESCAPES)}'"


def _number(value: float) -> str:
    return "?" if math.isnan(value) else repr(float(value)).removesuffix(".0")


def read_experimenter(path: Path, metrics: Sequence[Metric] = USUAL_METRICS) -> Grid:
    rows = _named(_read(path))
    repeated = rows[rows.duplicated(["dataset", "noise", "learner", "filter", "part"])]
    if len(repeated):
        first = repeated.iloc[0]
        raise DataError(
            f"{first['learner']} has two results for one run and fold of {first['dataset']!r}. "
            "Give each dataset its own @relation, and keep each experiment in its own file.",
            str(path),
        )
    schemes = list(dict.fromkeys(zip(rows["learner"], rows["filter"], strict=True)))
    cells = []
    for dataset, noise in dict.fromkeys(zip(rows["dataset"], rows["noise"], strict=True)):
        on_dataset = rows[(rows["dataset"] == dataset) & (rows["noise"] == noise)]
        planned = on_dataset["part"].nunique()
        for learner, filter_name in schemes:
            own = (on_dataset["learner"] == learner) & (on_dataset["filter"] == filter_name)
            blank = LearnerResult(dataset, learner, filter_name, noise, planned)
            cells.append(_filled(blank, on_dataset[own], metrics))
    return Grid(cells, None, metrics)


def _read(path: Path) -> pd.DataFrame:
    frame = read_dataset(path).frame
    numeric = frame.select_dtypes("number")
    lacking = [name for name in _KEYS if name not in frame]
    if lacking := lacking + [name for name in _NUMBERS if name not in numeric]:
        raise DataError(
            f"it has no column {lacking[0]}, so it is not the Experimenter's results file of a "
            "classification experiment. For a dataset, use mdem compare.",
            str(path),
        )
    if frame.empty:
        raise DataError("there are no results in it.", str(path))
    if not (numeric[list(_NUMBERS[1:])] >= 0).all(axis=None):
        raise DataError("a row lacks its number of training or testing instances.", str(path))
    return frame


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    """Adds whose result each row is, and of which run and fold."""

    def texts(name: str) -> list[str]:
        values = frame.get(name, [""] * len(frame))
        return ["" if pd.isna(value) else str(value) for value in values]

    ours, rates = "Source_learner" in frame, frame.get("Source_noise", [0.0] * len(frame))
    schemes = list(zip(*map(texts, ("Key_Scheme", "Key_Scheme_options")), strict=True))
    kinds = zip(texts("Source_noise_kind"), rates, strict=True)
    levels = [Noise(kind or (UNIFORM if rate else NONE), rate) for kind, rate in kinds]
    return frame.assign(
        dataset=texts("Source_dataset" if ours else "Key_Dataset"),
        learner=texts("Source_learner") if ours else _short_names(schemes),
        filter=texts("Source_filter") if ours else NO_FILTER,
        noise=pd.Series(levels, frame.index, object),
        error=texts("Source_error"),
        spec=texts("Source_spec"),
        evolves=texts("Source_evolves")
        if "Source_evolves" in frame
        else list(map(_evolves, schemes)),
        run=texts("Key_Run"),
        part=[repr(pair) for pair in zip(texts("Key_Run"), texts("Key_Fold"), strict=True)],
    )


def _evolves(scheme: tuple[str, str]) -> str:
    """Whether MDEM learned from the test rows, as far as a scheme's name and options tell."""
    name, options = scheme
    if name == _WEKAS_MDEM and options:
        return "no" if "-F" in options.split() else "yes"
    words = name.lower().split()
    return "no" if "evolve=false" in words and method_named(words[0]) else ""


def _short_names(schemes: list[tuple[str, str]]) -> list[str]:
    """Each scheme's class name, with its options and package only if needed to tell it apart."""
    spellings = {
        (name, options): [short, f"{short} {options}".strip(), f"{name} {options}".strip()]
        for name, options in set(schemes)
        for short in [name.rpartition(".")[2]]
    }
    uses = Counter(pair for each in spellings.values() for pair in enumerate(each))
    names = {
        scheme: next((name for n, name in enumerate(each) if uses[n, name] == 1), each[-1])
        for scheme, each in spellings.items()
    }
    return [names[scheme] for scheme in schemes]


def _filled(cell: LearnerResult, rows: pd.DataFrame, metrics: Sequence[Metric]) -> LearnerResult:
    """The cell with the figures of these rows. Accuracy pools the folds of each run."""
    has_weights = all(name in rows for name in _WEIGHTS)
    weights = (
        rows[_WEIGHTS].sum(axis=1, skipna=False)
        if has_weights
        else rows["Number_of_testing_instances"]
    )
    scored = rows["Percent_correct"].notna()
    # A fold with no labelled row has no accuracy, and yet is done.
    done = int((scored | (weights == 0)).sum())
    error, spec, evolves = (next(filter(None, rows[n]), None) for n in ("error", "spec", "evolves"))
    cell = replace(cell, done=done, error=error, spec=spec, evolves=evolves and evolves == "yes")
    if cell.status != "done" or not scored.any():
        return replace(cell, figures=dict.fromkeys(("accuracy", "kappa", "seconds"), math.nan))
    runs, accuracies = rows["run"], rows["Percent_correct"]
    pooled = (accuracies * weights).groupby(runs).sum() / weights.groupby(runs).sum()
    measures = rows.reindex(columns=list(_TIMES.values()))
    figures = {"accuracy": pooled.mean(), "accuracy_sd": accuracies.std()}
    by_part = {"accuracy": dict(zip(rows["part"][scored], accuracies[scored], strict=True))}
    gaps = {}
    for key in (m.key for m in distinct([*USUAL_METRICS, *metrics]) if m.key != "accuracy"):
        column = next((name for name in _MEANS.get(key, ()) if name in rows), None)
        values = rows[column][scored] if column else pd.Series(math.nan)
        figures[key] = values.mean(skipna=False)  # Skipping folds would bias the mean.
        if column is None:
            gaps[key] = "the Experimenter's file does not hold it"
        elif values.isna().any():
            gaps[key] = "the Experimenter's file has no value for some folds"
        else:
            by_part[key] = dict(zip(rows["part"][scored], values, strict=True))
    for name, column in _TIMES.items():
        figures[name] = measures[column].sum(skipna=False) / runs.nunique()
    figures["seconds"] = figures["train_seconds"] + figures["test_seconds"]
    figures["gain_ratio"] = ratio(figures["accuracy"], figures["seconds"])
    return replace(
        cell,
        figures={name: float(value) for name, value in figures.items()},
        by_part=by_part,
        gaps=gaps,
        test_to_train=ratio(
            rows["Number_of_testing_instances"].sum(), rows["Number_of_training_instances"].sum()
        ),
    )
