"""ROC and reliability curves, from the answers that were kept, with a panel for each learner."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.evaluation.metrics import AUC, NOT_KEPT, rarest
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.tally import Tally, threshold_steps
from mdem_ref.reporting.charts import COLOURS
from mdem_ref.reporting.document import Chart, grouped, in_words, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201) ** 2  # Closest where a good curve is steepest.
BINS = 10

_ACROSS = 4
_STEP = np.array([1.14, -1.36])  # From one panel to the next, each being a unit square.
_CLASS_COLOURS = COLOURS[:6]  # The others are black and grey.
_MOST_CLASSES_DRAWN = 30
_MOST_PLACES = 50  # More would make the page slow to write and to open.
_FAINT = "#c4c9d0"


class RocCurve(NamedTuple):
    """The true positive rate at each of FALSE_POSITIVE_RATES, and the exact area."""

    heights: Floats
    area: float


class Reliability(NamedTuple):
    """For each bin that has rows: the mean probability, how often it came true, and its share."""

    stated: Floats
    observed: Floats
    shares: Floats


def roc_curves(repeats: Sequence[Tally]) -> dict[int, RocCurve]:
    """Each class's ROC curve against the rest, by its code, as a mean over the repeats."""
    curves: dict[int, list[RocCurve]] = {}
    for tally in repeats:
        actual, scores, weights = tally.scored()
        present = np.unique(actual).tolist()
        for code in present if len(present) > 1 else ():
            steps = threshold_steps(actual == code, scores[:, code], weights)
            true, false = (np.append(0, each.cumsum() / each.sum()) for each in steps)
            area = float(np.diff(false) @ (true[1:] + true[:-1]) / 2)
            heights = np.interp(FALSE_POSITIVE_RATES, false, true)
            curves.setdefault(code, []).append(RocCurve(heights, area))
    return {code: mean_curve(each) for code, each in curves.items()}


def mean_curve(curves: Sequence[RocCurve], weights: Floats | None = None) -> RocCurve:
    """The mean height at each false positive rate. Its area is the mean of the areas."""
    return RocCurve(
        np.average([curve.heights for curve in curves], axis=0, weights=weights),
        float(np.average([curve.area for curve in curves], weights=weights)),
    )


def reliability(repeats: Sequence[Tally], code: int | None = None) -> Reliability:
    """The reliability curve of this class, or else of each row's likeliest, over all repeats."""
    sums = np.zeros((3, BINS))
    for tally in repeats:
        actual, scores, weights = tally.scored()
        named = scores.argmax(axis=1) if code is None else np.full(len(actual), code)
        stated = scores[np.arange(len(actual)), named]
        bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], stated)
        weights, stated = weights * ~np.isnan(stated), np.nan_to_num(stated)
        sums += [np.bincount(bins, weights * each, BINS) for each in (stated, actual == named, 1)]
    stated, observed, sizes = sums[:, sums[2] > 0]
    return Reliability(stated / sizes, observed / sizes, sizes / sizes.sum())


def curve_charts(
    places: Sequence[tuple[str, Sequence[LearnerResult]]],
) -> tuple[list[Chart], list[str]]:
    """The charts of each dataset's name and rows, and notes on what is not drawn and why."""
    charts: list[Chart] = []
    obstacles = []
    for place, rows in places[:_MOST_PLACES]:
        scored = []
        for row in (row for row in rows if row.repeats and not row.is_baseline):
            if obstacle := next(filter(None, map(AUC.obstacle, row.repeats)), None):
                obstacles.append((obstacle, row.label))
            elif all(len(np.unique(tally.scored()[0])) > 1 for tally in row.repeats):
                scored.append(row)
        if scored:
            charts.append(_roc_chart(place, scored))
        if probable := list(filter(_has_probabilities, scored)):
            charts.append(_reliability_chart(place, probable))
    lacking = grouped(obstacles)
    notes = [f"There is no ROC curve for {in_words(n)}: {why}." for why, n in lacking.items()]
    if not charts and list(lacking) == [NOT_KEPT]:
        notes = ["There are no ROC or reliability curves: the learners' scores were not kept."]
    if charts and len(places) > _MOST_PLACES:
        notes.append(f"Curves are drawn for the first {_MOST_PLACES} of {len(places):,} datasets.")
    return charts, notes


def _has_probabilities(row: LearnerResult) -> bool:
    return all(tally.answers and tally.answers.prediction.is_probability for tally in row.repeats)


def _classes(row: LearnerResult) -> tuple[list[int], int | None]:
    """The classes of the test rows, and the positive one if they are two."""
    sizes = np.sum([tally.confusion.support for tally in row.repeats], axis=0)
    present = np.flatnonzero(sizes).tolist()
    return present, rarest(sizes) if len(present) == 2 else None


def _weighted_mean(row: LearnerResult, curves: Mapping[int, RocCurve]) -> RocCurve:
    """The classes' mean curve, weighted by their answered rows as the table's area is."""
    sizes = np.sum([tally.confusion.weights[:, :-1].sum(axis=1) for tally in row.repeats], axis=0)
    return mean_curve(list(curves.values()), sizes[list(curves)] + 1e-300)


def _roc_chart(place: str, rows: Sequence[LearnerResult]) -> Chart:
    classes, (present, positive) = rows[0].classes, _classes(rows[0])
    colours = dict(zip(present, _CLASS_COLOURS, strict=False))
    is_named, is_drawn = len(colours) == len(present), len(present) <= _MOST_CLASSES_DRAWN

    def draw(figure: "Figure") -> None:
        by_class = [roc_curves(row.repeats) for row in rows]
        mains = [
            _weighted_mean(row, each) if positive is None else each[positive]
            for row, each in zip(rows, by_class, strict=True)
        ]
        panels = _Panels(figure, rows, "False positive rate", "True positive rate")
        legend = {}

        def line(number: int, curve: RocCurve, colour: str, width: float) -> Any:
            return panels.plot(
                number, [0, *FALSE_POSITIVE_RATES], [0, *curve.heights], colour, width
            )

        for number, main in enumerate(mains):
            if positive is not None:
                for other in (other for other in mains if other is not main):
                    line(number, other, _FAINT, 0.6)
            elif is_drawn:
                for code, curve in by_class[number].items():
                    legend[code] = line(number, curve, colours[code] if is_named else _FAINT, 0.8)
            line(number, main, "black", 1.6)
            panels.write(number, f"area {main.area:.3f}", (0.96, 0.05), "right")
        if legend and is_named:
            names = [shortened(classes[code], 16) for code in legend]
            figure.legend(legend.values(), names, loc="outside lower center", ncols=4)

    if positive is not None:
        key = f"The positive class is {classes[positive]}. Grey curves are the other learners."
    else:
        key = "Black is the mean over the classes, by their weight."
        key += " A thin curve is one class against the rest." * is_drawn
    if others := [row.label for row in rows if not _has_probabilities(row)]:
        key += f" There is no reliability curve without probabilities: {in_words(others)}."
    note = (
        "As the threshold on a learner's scores falls, the curve shows the share of a class that "
        f"it finds against the share of other rows that it lets in. Higher is better. {key}"
    )
    return _chart(f"{place}: ROC curves", draw, place, rows, note, is_named and positive is None)


def _reliability_chart(place: str, rows: Sequence[LearnerResult]) -> Chart:
    _, positive = _classes(rows[0])

    def draw(figure: "Figure") -> None:
        panels = _Panels(figure, rows, "Stated probability", "Observed share")
        for number, row in enumerate(rows):
            curve = reliability(row.repeats, positive)
            line = panels.plot(number, curve.stated, curve.observed, COLOURS[0], 1.0)
            xs, ys = line.get_data()
            panels.axes.scatter(xs, ys, s=3 + 150 * curve.shares, color=COLOURS[0], clip_on=False)

    subject = (
        "its likeliest class" if positive is None else f"the class {rows[0].classes[positive]}"
    )
    note = (
        f"Rows are grouped by the probability that a learner gives {subject}, in steps of "
        f"{1 / BINS:g}, and the curve shows how many of them are of that class. "
        "On the diagonal, the probabilities can be trusted. A larger dot holds more rows."
    )
    return _chart(f"{place}: reliability curves", draw, place, rows, note, False)


def _chart(
    title: str, draw: Any, place: str, rows: Sequence[LearnerResult], note: str, legend: bool
) -> Chart:
    across, down = _shape(len(rows))
    size = (max(0.8 + 1.95 * across, 6.0), 0.9 + 0.5 * legend + 2.25 * down)
    return Chart(title, draw, size, note, f"Curves on {place}")


def _shape(panels: int) -> tuple[int, int]:
    down = math.ceil(panels / _ACROSS)
    return math.ceil(panels / down), down


class _Panels:
    """Unit squares in one Axes. An Axes for each would take several times as long to draw."""

    def __init__(
        self, figure: "Figure", rows: Sequence[LearnerResult], x_label: str, y_label: str
    ) -> None:
        self.axes = axes = figure.add_subplot(aspect="equal", frame_on=False)
        across, down = _shape(len(rows))
        self._corners = [_STEP * divmod(number, across)[::-1] for number in range(len(rows))]
        for number, row in enumerate(rows):
            self.plot(number, [0, 1, 1, 0, 0], [0, 0, 1, 1, 0], "#8a919b", 0.6)
            self.plot(number, [0, 1], [0, 1], "#8a919b", 0.6).set_linestyle("--")
            name = textwrap.fill(shortened(row.label, 46), 26, break_on_hyphens=False)
            self.write(number, name, (0, 1.05), "left")
        marks = ["0", "0.5", "1"]
        for axis, step, many in zip((axes.xaxis, axes.yaxis), _STEP, (across, down), strict=True):
            axis.set_ticks([step * n + at for n in range(many) for at in (0, 0.5, 1)], marks * many)
        axes.tick_params(labelsize="small", length=0)
        axes.grid(False)
        axes.set_xlim(-0.02, _STEP[0] * (across - 1) + 1.04)
        axes.set_ylim(_STEP[1] * (down - 1) - 0.02, 1.25)
        axes.set(xlabel=x_label, ylabel=y_label)

    def plot(self, number: int, xs: Any, ys: Any, colour: str, width: float) -> Any:
        x, y = self._corners[number]
        return self.axes.plot(np.add(xs, x), np.add(ys, y), color=colour, linewidth=width)[0]

    def write(self, number: int, text: str, at: tuple[float, float], side: str) -> None:
        x, y = self._corners[number] + at
        self.axes.text(x, y, text, ha=side, fontsize="small")
