"""Reads the results file of Weka's Experimenter, or one that we wrote for it, as a grid."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mdem_ref.core.errors import DataError
from mdem_ref.data.reading import read_dataset
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.metrics import USUAL_METRICS, Metric, distinct
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.standings import Grid
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.learners.mdem import method_named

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

    ours = "Source_learner" in frame
    schemes = list(zip(*map(texts, ("Key_Scheme", "Key_Scheme_options")), strict=True))
    return frame.assign(
        dataset=texts("Source_dataset" if ours else "Key_Dataset"),
        learner=texts("Source_learner") if ours else _short_names(schemes),
        filter=texts("Source_filter") if ours else NO_FILTER,
        noise=frame.get("Source_noise", 0.0),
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
