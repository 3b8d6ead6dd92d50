"""`curve`: one comparison for each number of training rows, or for each noise level."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.core.parameters import as_list
from mdem_ref.data.examples import Examples
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.selection import Source
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.fold import checked_pair
from mdem_ref.evaluation.crossval.loading import load_for_split
from mdem_ref.evaluation.crossval.run import run_comparison
from mdem_ref.evaluation.crossval.splits import choose_split
from mdem_ref.evaluation.curves.result import Curves, Point
from mdem_ref.evaluation.curves.thinning import ThinnedSplit, rows_at
from mdem_ref.evaluation.defaults import DEFAULT_ALPHA
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.lineup import Entry, Learners, column_options
from mdem_ref.evaluation.metrics import USUAL_METRICS, Metric, choose_metrics
from mdem_ref.evaluation.rows import mean
from mdem_ref.learners.settings import DEFAULT_WINDOW

ROWS, NOISE = "rows", "noise"
MAX_POINTS = 50
_USUAL_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
_USUAL_NOISE = (0.0, 0.1, 0.2, 0.3, 0.4)
_FEWEST_ROWS, _FEWEST_PER_CLASS = 10, 4  # Of the usual shares.

Places = str | float | Sequence[str | float] | None


def curve(
    data: Source,
    learners: Learners = None,
    *,
    over: str = ROWS,
    at: Places = None,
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
    against: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    jobs: int | None = None,
    metrics: str | Metric | Sequence[str | Metric] | None = None,
    costs: Any = None,
    split: Any = None,
    test: Source | None = None,
    groups: Any = None,
    ordered: bool = False,
    cv: Any = None,
) -> Curves:
    """Compare learners with more and more training rows, or more and more label noise.

    Args:
        data: A file, a Dataset, a frame with its class column or `(X, y)`.
        learners: As for `compare`.
        over: "rows" or "noise". Only the training rows change from point to point.
        at: The points: shares of the training rows or numbers of them, or else noise levels.

    The other arguments are those of `compare`. Returns Curves, whose `table` has a row per learner,
    filter and point, with the columns of `compare` and `train_rows`.

    >>> table = curve("arff/iris.arff", "mdem1", at=[0.2, 1]).table
    >>> list(table[table["learner"] == "mdem1"]["train_rows"])
    [27.0, 135.0]
    """
    if isinstance(cv, int):
        folds, cv = cv, None
    way = choose_split(
        split, test=test is not None, groups=groups is not None, ordered=ordered, cv=cv
    )
    steps = tuple(as_list(preprocess))
    design = CrossValidation(folds, stratify, steps, way, repeats=repeats, seed=seed, noise=noise)
    places = parse_places(over, at, design)
    options = column_options(class_column, ignore, keep_ids, learners)
    return run_curves(
        load_for_split(data, options, groups, test),
        design.lineup(learners, filters, window, freeze),
        design,
        over,
        places,
        metrics=choose_metrics(metrics, costs),
        against=against,
        alpha=alpha,
        jobs=jobs,
    )


def parse_places(over: str, at: Places, design: CrossValidation) -> list[float]:
    """The points that were asked for, if any. Refuses what is wrong whatever the data."""
    if over not in (ROWS, NOISE):
        hint = did_you_mean(str(over), (ROWS, NOISE))
        raise DataError(f"a curve runs over rows or noise, not {over!r}.{hint}")
    if over == NOISE and design.noise:
        raise DataError("a curve over noise takes its levels from --at. Leave out --noise.")
    given = [] if at is None else np.ravel(np.array(at, object)).tolist()
    places = [_place(word.strip(), over) for each in given for word in str(each).split(",")]
    if len(places) > MAX_POINTS:
        raise DataError(f"a curve has at most {MAX_POINTS} points, not {len(places):,}.")
    return places


def _place(word: str, over: str) -> float:
    is_per_cent = word.endswith("%")
    try:
        place = float(word.removesuffix("%")) / (100 if is_per_cent else 1)
    except ValueError:
        place = np.nan
    if over == NOISE and not 0 <= place < 1:
        raise DataError(f"--at takes noise levels from 0 to below 1, as in 0,0.2, not {word!r}.")
    is_count = place > 1 and place.is_integer() and not is_per_cent
    if over == ROWS and not (0 < place <= 1 or is_count):
        raise DataError(
            "--at takes shares of the training rows, as in 0.25,0.5,1, or numbers of rows, as in "
            f"50,200, not {word!r}."
        )
    return place


def run_curves(
    data: Examples,
    lineup: Sequence[Entry],
    design: CrossValidation,
    over: str,
    places: Sequence[float] = (),
    *,
    metrics: Sequence[Metric] = USUAL_METRICS,
    against: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    jobs: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Curves:
    """Each entry at each of `places`, as `parse_places` gives them, or else at the usual ones."""
    design.check(data, lineup)
    folds = design.splitter.folds(data, design.seed_of(1))
    available = [len(checked_pair(folds[k], len(data))[0]) for k in range(len(folds))]
    if over == NOISE:
        levels = sorted(set(places or _USUAL_NOISE))
        designs = [replace(design, noise=level) for level in levels]
    else:
        designs = [_thinned(design, size, available) for size in _sizes(places, data, available)]

    def advance(before: int, done: int, total: int | None) -> None:
        progress(before * (total or 0) + done, total and total * len(designs))

    points = []
    for before, each in enumerate(designs):
        comparison = run_comparison(
            [data],
            lineup,
            each,
            metrics=metrics,
            against=against,
            alpha=alpha,
            jobs=jobs,
            progress=partial(advance, before),
        )
        baseline = comparison.rows[0].records  # After a failure, a record has no size.
        points.append(Point(comparison, mean(r.train_rows for r in baseline if r.train_rows)))
    return Curves(over, points)


def _sizes(places: Sequence[float], data: Examples, available: Sequence[int]) -> list[float]:
    """In rising order, and without those that come to the same rows."""
    if (most := max(places, default=0)) > max(available):
        raise DataError(
            f"--at asks for {most:,.0f} training rows, and there are {max(available):,}. "
            "The share 1 stands for all of them.",
            data.schema.name,
        )
    if not places:
        fewest = max(_FEWEST_ROWS, _FEWEST_PER_CLASS * len(np.unique(data.y[data.y >= 0])))
        places = [s for s in _USUAL_SHARES if s >= 0.5 or s * mean(available) >= fewest]
    by_rows = {sum(rows_at(size, rows) for rows in available): size for size in places}
    return [by_rows[rows] for rows in sorted(by_rows)]


def _thinned(design: CrossValidation, size: float, available: Sequence[int]) -> CrossValidation:
    if size == 1 or size >= max(available):
        return design
    return replace(design, split=ThinnedSplit(design.splitter, size, design.stratify))
