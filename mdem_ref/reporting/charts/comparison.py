"""Learners side by side: a metric against time, training rows or noise, and their mean ranks."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.data.noise import NONE, RATED_KINDS, UNIFORM
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.results import LearnerResult, mean, row_label
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.statistics import Ranking
from mdem_ref.reporting.charts import COLOURS, filter_looks, line_looks, log_x_axis, panel_grid
from mdem_ref.reporting.document import Chart, over_datasets, shortened, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHORTEST = 1e-4  # Seconds. A log scale has no place for 0.

_MOST_PANELS = 6

_BAR_STEP = 0.5  # Heights are in lines of text.
_LINE_INCHES = 0.24
_LONGEST_NAME, _LONGEST_LINE = 40, 22  # Names wrap, to leave the axis half of the width.


class _Line(NamedTuple):
    figures: Floats
    spreads: Floats


def speed_chart(place: str, rows: Sequence[LearnerResult], metric: Metric) -> Chart:
    """The metric beside the time. Each learner has a line of its own, so no names collide."""
    known = (row for row in rows if not math.isnan(row["seconds"] + row[metric.key]))
    shown = sorted(known, key=lambda row: metric.sign * row[metric.key])
    names = [shortened(row.label) for row in shown]
    seconds = [max(row["seconds"], _SHORTEST) for row in shown]
    figures = [row[metric.key] for row in shown]

    def draw(figure: "Figure") -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        places = range(len(shown))
        left.plot(figures, places, "o", color=COLOURS[0])
        left.set_yticks(places, names)
        left.set_xlabel(
            f"{metric.title} ({'right' if metric.higher_is_better else 'left'} is better)"
        )
        right.plot(seconds, places, "o", color=COLOURS[1])
        log_x_axis(right, seconds, margin=4)
        right.tick_params(axis="y", left=False)
        right.set_xlabel("CPU seconds, log scale (left is better)")
        left.set_ylim(-0.7, len(shown) - 0.3)

    return Chart(f"{place}: {metric.name} against time", draw, (8.0, 1.4 + 0.25 * len(shown)))


def gain_charts(levels: Sequence[Standings]) -> list[Chart]:
    """What each filter gains at each noise level, with a panel for each learner; or no chart."""
    first = levels[0]
    learners, looks, metric = first.filter_effects, filter_looks(first.rows), first.metric
    if not (learners and looks):
        return []
    names = (level.noise.name_beside(v.noise for v in levels) for level in levels)
    ticks = [shortened(name.removesuffix(" noise"), 24).replace(" ", "\n") for name in names]

    def draw(figure: "Figure") -> None:
        panels = panel_grid(figure, len(learners), "Label noise")
        for axes, (learner, filters) in zip(panels, learners.items(), strict=True):
            width = 0.8 / len(filters)
            for n, name in enumerate(filters):
                gains = [level.filter_effects[learner][name].mean_gain for level in levels]
                places = np.arange(len(levels)) - 0.4 + width * (n + 0.5)
                axes.bar(places, gains, width, color=looks[name]["color"])
            axes.set_xticks(range(len(levels)), ticks)
            axes.set_title(shortened(learner))
            axes.axhline(0, color="black", linewidth=0.8)
            axes.grid(False, axis="x")
            axes.sharey(panels[0])
        panels[0].autoscale(axis="y")
        for axes in panels[::2]:
            axes.set_ylabel("Gain" + ", points" * metric.per_cent + _direction(metric))
        _legend(figure, panels[0].containers, [shortened(name) for name in filters])

    title = f"Gain in {metric.name} over no filter, {over_datasets(first.datasets)}"
    return [Chart(title, draw, (8.0, _height(len(learners), list(looks))))]


def noise_charts(levels: Sequence[Standings], *, always: bool = False) -> list[Chart]:
    """Charts for each kind of noise. Unless `always`, it takes two levels."""
    charts, datasets = [], levels[0].datasets
    for kind in dict.fromkeys(level.noise.kind for level in levels if level.noise) or [NONE]:
        own = sorted(
            (v for v in levels if v.noise.kind in (kind, NONE)), key=lambda v: v.noise.rate
        )
        if always or (len(own) > 1 and kind in RATED_KINDS):
            rates = [100 * level.noise.rate for level in own]
            over = "noise" if kind in (NONE, UNIFORM) else f"{kind} noise"
            most = len(datasets) if filter_looks(levels[0].rows) else _MOST_PANELS
            starts = range(0, len(datasets), most)
            charts += [line_chart(own, datasets[n : n + most], rates, over) for n in starts]
    return charts


def line_chart(
    levels: Sequence[Standings], datasets: Sequence[str], places: Sequence[float], over: str
) -> Chart:
    """The metric at each level, against its place on the axis `over`.

    There is a panel for each dataset; or with filters, for each learner's mean over the datasets.
    """
    first, metric = levels[0], levels[0].metric

    def line(label: str, on: Sequence[str]) -> _Line:
        rows = [[level.cells[dataset, label].judged for dataset in on] for level in levels]
        spreads = [each[0].spread(metric) if len(on) == 1 else math.nan for each in rows]
        return _Line(
            np.array([mean(r[metric.key] for r in each) for each in rows]), np.array(spreads)
        )

    if looks := filter_looks(first.rows):
        learners = dict.fromkeys(row.learner for row in first.rows if not row.is_baseline)
        lines = {n: [line(row_label(n, name), datasets) for name in looks] for n in learners}
    else:
        looks = line_looks(first.rows)
        lines = {dataset: [line(label, [dataset]) for label in looks] for dataset in datasets}
    by_look = zip(looks, zip(*lines.values(), strict=True), strict=True)
    names = [
        shortened(n) + " (n/a)" * all(np.isnan(e.figures).all() for e in own) for n, own in by_look
    ]

    def draw(figure: "Figure") -> None:
        x_label = "Training labels flipped, %" if "noise" in over else "Training rows, log scale"
        panels = panel_grid(figure, len(lines), x_label)
        for axes, (title, own) in zip(panels, lines.items(), strict=True):
            for each, look in zip(own, looks.values(), strict=True):
                axes.plot(places, each.figures, markersize=4, linewidth=1.4, **look)
                low, high = each.figures - each.spreads, each.figures + each.spreads
                band = {"color": look["color"], "alpha": min(0.16, 0.5 / len(looks))}
                axes.fill_between(places, low, high.clip(max=ceiling), linewidth=0, **band)
            axes.set_title("" if [title] == datasets else shortened(title))
            if "noise" not in over:
                log_x_axis(axes, places, margin=1.2)
        for axes in panels[::2]:
            axes.set_ylabel(metric.title + _direction(metric))
        has_bands = any(np.isfinite(each.spreads).any() for own in lines.values() for each in own)
        note = "Bands: one standard deviation either side" if has_bands else None
        _legend(figure, panels[0].lines, names, title=note, handlelength=3)

    ceiling = 100 if metric.per_cent else np.inf
    title = f"{metric.title.removesuffix(', %')} against {over}"
    if len(datasets) == 1:
        title = f"{datasets[0]}: {metric.name} against {over}"
    elif list(lines) != datasets:
        title += f", {over_datasets(datasets)}"
    return Chart(title, draw, (8.0, _height(len(lines), names)))


def _direction(metric: Metric) -> str:
    return " (lower is better)" * (metric.sign < 0)


def _across(names: Sequence[str]) -> int:
    """As many of a legend's names as the width holds."""
    return max(1, min(5, 88 // (8 + max(len(shortened(name)) for name in names))))


def _legend(figure: "Figure", handles: Sequence[Any], names: Sequence[str], **look: Any) -> None:
    figure.legend(handles, names, loc="outside lower center", ncols=_across(names), **look)


def _height(panels: int, names: Sequence[str]) -> float:
    grid = 3.6 if panels == 1 else 2.6 * math.ceil(panels / 2)
    return 1.1 + grid + 0.22 * math.ceil(len(names) / _across(names))


def critical_difference_chart(rankings: Mapping[str, Ranking]) -> Chart:
    """A diagram for each ranking, under its caption."""
    heights = [_depth(ranking) + 4.5 for ranking in rankings.values()]

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(len(rankings), squeeze=False, height_ratios=heights)
        for axes, (caption, ranking) in zip(panels[:, 0], rankings.items(), strict=True):
            axes.set_title(visible(caption), loc="center")
            _draw(axes, ranking)

    title = "Mean ranks: 1 is best, and a bar joins learners that cannot be told apart"
    return Chart(title, draw, (8.0, 0.5 + _LINE_INCHES * sum(heights)))


def _labels(ranking: Ranking) -> tuple[list[str], float]:
    """Each learner's name and rank, and the height that a label needs."""
    texts = (f"{shortened(n, _LONGEST_NAME)} ({r:.2f})" for n, r in ranking.mean_ranks.items())
    labels = [textwrap.wrap(text, _LONGEST_LINE) for text in texts]
    return ["\n".join(lines) for lines in labels], 0.3 + 0.65 * max(map(len, labels))


def _depth(ranking: Ranking) -> float:
    rows = math.ceil(len(ranking.learners) / 2)
    return _BAR_STEP * len(ranking.groups()) + _labels(ranking)[1] * rows + 0.5


def _draw(axes: "Axes", ranking: Ranking) -> None:
    count, means, groups = len(ranking.learners), ranking.mean_ranks, ranking.groups()
    margin = 0.03 * (count - 1)
    axes.set_axis_off()
    axes.set_xlim(1 - margin, count + margin)
    axes.set_ylim(_depth(ranking), -3)

    def line(xs: list[float], ys: list[float]) -> None:
        axes.plot(xs, ys, color="black", linewidth=0.9, clip_on=False)

    line([1, count], [0, 0])
    for tick in range(1, count + 1, math.ceil(count / 14)):
        line([tick, tick], [0, -0.3])
        axes.text(tick, -0.4, str(tick), ha="center", va="bottom")

    ruler = 1 + ranking.critical_difference
    line([1, 1, 1, ruler, ruler, ruler], [-2.0, -1.6, -1.8, -1.8, -1.6, -2.0])
    axes.text(1, -2.1, f"Critical difference {ranking.critical_difference:.2f}", va="bottom")

    labels, step = _labels(ranking)
    for place, (label, rank) in enumerate(zip(labels, means.values(), strict=True)):
        left = place < count / 2
        depth = _BAR_STEP * len(groups) + 1 + step * (place if left else count - 1 - place)
        edge = 1 - margin if left else count + margin
        line([rank, rank, edge], [0, depth, depth])
        start, side = (edge - margin / 3, "right") if left else (edge + margin / 3, "left")
        axes.text(start, depth, label, ha=side, va="center", fontsize=9)

    for number, group in enumerate(groups, 1):
        ends = [means[group[0]] - margin / 4, means[group[-1]] + margin / 4]
        axes.plot(ends, [_BAR_STEP * number] * 2, color=COLOURS[0], linewidth=3.5)
