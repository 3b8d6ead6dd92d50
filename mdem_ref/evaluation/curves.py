"""`curve`: one comparison for each number of training rows, or for each noise level."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.errors import DataError, option, option_name
from mdem_ref.base.options import as_share, keywords_from
from mdem_ref.base.schema import Examples
from mdem_ref.data.noise import RATED_KINDS, UNIFORM, Noise
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.fold import checked_pair
from mdem_ref.evaluation.crossval.run import Comparison, run_comparisons
from mdem_ref.evaluation.lineup import Learners
from mdem_ref.evaluation.metrics import choose_metrics
from mdem_ref.evaluation.options import CurveOptions
from mdem_ref.evaluation.result_frames import ShownAsTable, data_frame
from mdem_ref.evaluation.results import LearnerResult, mean
from mdem_ref.evaluation.splits import rows_at

ROWS, NOISE = "rows", "noise"
MAX_POINTS = 50
_USUAL_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
_USUAL_NOISE = (0.0, 0.1, 0.2, 0.3, 0.4)
_SMALLEST_SIZE, _FEWEST_PER_CLASS = 10, 4  # In training rows. A usual share with fewer is left out.


class Curves(ShownAsTable):
    """The outcome of `curve`. `table` has a row per learner, filter and point."""

    def __init__(self, over: str, points: Sequence[Comparison]) -> None:
        self.over, self.points = over, points
        by_learner = zip(*(point.rows for point in points), strict=True)
        self.records = [
            _fields(point, row)
            for rows in by_learner
            for point, row in zip(points, rows, strict=True)
        ]
        self.table = data_frame(self.records)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row per fold of each row of the table. `point` counts the points from 1."""
        return pd.concat(
            [
                point.folds.assign(point=number, **point.design.noise.fields())
                for number, point in enumerate(self.points, 1)
            ],
            ignore_index=True,
        )


def _fields(point: Comparison, row: LearnerResult) -> dict[str, Any]:
    """The fields of `compare`, with the size, and with a spread for every metric shown."""
    spreads = {f"{metric.key}_sd": row.spread(metric) for metric in point.standings.metrics}
    return row.identity() | {"train_rows": point.train_rows} | point.fields(row) | spreads


@keywords_from(CurveOptions)
def curve(data: Any, learners: Learners = None, **keywords: Any) -> Curves:
    """Compare learners with more and more training rows, or more and more label noise.

    `data` is one dataset, and it and `learners` are as for `compare`. Only the training rows change
    from point to point. Returns Curves, whose `table` has a row per learner, filter and point, with
    the columns of `compare` and `train_rows`.

    >>> table = curve("arff/iris.arff", "mdem1", at=[0.2, 1]).table
    >>> list(table[table["learner"] == "mdem1"]["train_rows"])
    [27.0, 135.0]
    """
    options = CurveOptions(learners=learners, **keywords)
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    design, places = CrossValidation.of(options), _places(options)
    rows, lineup = design.load(data, options), design.lineup_of(options)
    rows = rows.honest or rows  # The Explorer has no curve to agree with.
    design.check(rows, lineup)
    if options.over == NOISE:
        designs = [replace(design, noise=level) for level in _noise_levels(places)]
    else:
        folds = design.splitter.folds(rows, design.seed)
        available = [len(checked_pair(folds[k], len(rows))[0]) for k in range(len(folds))]
        designs = [replace(design, train_size=size) for size in _sizes(places, rows, available)]
    curves = Curves(options.over, run_comparisons([rows], lineup, designs, metrics, options))
    return curves.made_from(data, options.test, options.costs, *options.noise_files)


def _noise_levels(places: Sequence[Noise]) -> list[Noise]:
    levels = sorted(Noise.levels(places or _USUAL_NOISE), key=lambda level: level.rate)
    if len({level.kind for level in levels if level}) > 1:
        raise DataError("a curve has one kind of noise. For several, use compare or a job.")
    return levels


def _places(options: CurveOptions) -> list[Any]:
    """The points that were asked for, if any. Refuses what is wrong whatever the data."""
    if options.over == NOISE and any(Noise.levels(options.noise)):
        raise DataError(
            f"a curve over noise takes its levels from {option('at')}. Leave out {option('noise')}."
        )
    given = [] if options.at is None else np.ravel(np.array(options.at, object)).tolist()
    read = _noise_at if options.over == NOISE else _size_at
    places = [read(word.strip()) for each in given for word in str(each).split(",")]
    if len(places) > MAX_POINTS:
        raise DataError(f"a curve has at most {MAX_POINTS} points, not {len(places):,}.")
    return places


def _noise_at(word: str) -> Noise:
    kind, _, rate = word.rpartition(":")
    if (kind or UNIFORM) not in RATED_KINDS or not 0 <= _number(rate) < 1:
        raise DataError(
            f"{option_name('at')} takes noise levels from 0 to below 1, as in 0,0.2 or "
            f"0,pair:0.2, not {word!r}."
        )
    return Noise.of(word)


def _number(word: str) -> float:
    return number if isinstance(number := as_share(word), float) else np.nan


def _size_at(word: str) -> float:
    place = _number(word)
    is_count = place > 1 and place.is_integer() and not word.endswith("%")
    if not (0 < place <= 1 or is_count):
        raise DataError(
            f"{option_name('at')} takes shares of the training rows, as in 0.25,0.5,1, or numbers "
            f"of rows, as in 50,200, not {word!r}."
        )
    return place


def _sizes(places: Sequence[float], data: Examples, available: Sequence[int]) -> list[float]:
    """The training sizes in rising order, each giving other rows. The size 1 means all rows."""
    if (most := max(places, default=0)) > max(available):
        raise DataError(
            f"{option_name('at')} asks for {most:,.0f} training rows, and there are "
            f"{max(available):,}. The share 1 stands for all of them.",
            data.schema.name,
        )
    if not places:
        fewest = max(_SMALLEST_SIZE, _FEWEST_PER_CLASS * len(np.unique(data.y[data.y >= 0])))
        places = [s for s in _USUAL_SHARES if s >= 0.5 or s * mean(available) >= fewest]
    by_rows = {sum(rows_at(size, rows) for rows in available): size for size in places}
    return [1.0 if size >= max(available) else size for _, size in sorted(by_rows.items())]
