"""Learners side by side: a metric against time, training rows or noise, and their mean ranks."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mdem_ref.data.noise import NONE, RATED_KINDS, UNIFORM
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.statistics import Ranking
from mdem_ref.reporting.charts import COLOURS, line_looks, log_x_axis, panel_grid
from mdem_ref.reporting.document import Chart, shortened, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHORTEST = 1e-4  # Seconds. A log scale has no place for 0.

_MOST_PANELS = 6

_BAR_STEP = 0.5  # Heights are in lines of text.
_LINE_INCHES = 0.24
_LONGEST_NAME = 30


def speed_chart(place: str, rows: Sequence[LearnerResult], metric: Metric) -> Chart:
    """Each row has a line of its own, so no names collide."""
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


def learning_chart(levels: Sequence[Standings], sizes: Sequence[float]) -> Chart:
    """`levels` are the standings on one dataset with each of `sizes` training rows."""
    return _chart(levels, levels[0].datasets, sizes, "training rows")


def noise_charts(levels: Sequence[Standings], *, always: bool = False) -> list[Chart]:
    """For each kind of noise, a panel for each dataset. Unless `always`, it takes two levels."""
    charts, datasets = [], levels[0].datasets
    for kind in dict.fromkeys(level.noise.kind for level in levels if level.noise) or [NONE]:
        own = sorted(
            (v for v in levels if v.noise.kind in (kind, NONE)), key=lambda v: v.noise.rate
        )
        if always or (len(own) > 1 and kind in RATED_KINDS):
            rates = [100 * level.noise.rate for level in own]
            over = "noise" if kind in (NONE, UNIFORM) else f"{kind} noise"
            starts = range(0, len(datasets), _MOST_PANELS)
            charts += [_chart(own, datasets[n : n + _MOST_PANELS], rates, over) for n in starts]
    return charts


def _chart(
    levels: Sequence[Standings], datasets: Sequence[str], places: Sequence[float], over: str
) -> Chart:
    metric, labels = levels[0].metric, levels[0].labels
    columns = min(len(datasets), 2)
    rows = math.ceil(len(datasets) / columns)
    drawn = {r.label for level in levels for r in level.rows if not math.isnan(r[metric.key])}
    names = [shortened(label) + " (n/a)" * (label not in drawn) for label in labels]
    across = max(1, min(5, 88 // (8 + max(map(len, names)))))  # As many as the width holds.

    def draw(figure: "Figure") -> None:
        x_label = "Training labels flipped, %" if "noise" in over else "Training rows, log scale"
        panels = panel_grid(figure, len(datasets), x_label)
        for axes, dataset in zip(panels, datasets, strict=True):
            lines = _draw_lines(axes, levels, dataset, places)
            axes.set_title(shortened(dataset) if columns > 1 else "")
            if "noise" not in over:
                log_x_axis(axes, places, margin=1.2)
        for axes in panels[::2]:
            axes.set_ylabel(metric.title + " (lower is better)" * (metric.sign < 0))
        has_bands = any(not math.isnan(r.spread(metric)) for level in levels for r in level.rows)
        note = "Bands: one standard deviation either side" if has_bands else None
        figure.legend(
            lines, names, loc="outside lower center", ncols=across, title=note, handlelength=3
        )

    subject = f"{datasets[0]}: {metric.name}" if columns == 1 else metric.title.removesuffix(", %")
    height = 1.1 + (3.6 if columns == 1 else 2.6 * rows) + 0.22 * math.ceil(len(labels) / across)
    return Chart(f"{subject} against {over}", draw, (8.0, height))


def _draw_lines(
    axes: "Axes", levels: Sequence[Standings], dataset: str, places: Sequence[float]
) -> list[Any]:
    metric, lines = levels[0].metric, []
    opacity = min(0.16, 0.5 / len(levels[0].labels))
    ceiling = 100 if metric.per_cent else np.inf
    for label, style in line_looks(levels[0].rows).items():
        rows = [level.cells[dataset, label].judged for level in levels]
        figures = np.array([row[metric.key] for row in rows])
        spreads = np.array([row.spread(metric) for row in rows])
        lines += axes.plot(places, figures, markersize=4, linewidth=1.4, **style)
        low, high = figures - spreads, np.minimum(figures + spreads, ceiling)
        axes.fill_between(places, low, high, color=style["color"], alpha=opacity, linewidth=0)
    return lines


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


def _depth(ranking: Ranking) -> float:
    return _BAR_STEP * len(ranking.groups()) + math.ceil(len(ranking.learners) / 2) + 0.5


def _draw(axes: "Axes", ranking: Ranking) -> None:
    count, means, groups = len(ranking.learners), ranking.mean_ranks, ranking.groups()
    margin = 0.03 * (count - 1)
    axes.set_axis_off()
    axes.set_xlim(1 - margin, count + margin)
    axes.set_ylim(_depth(ranking), -3)

    def line(xs: list[float], ys: list[float]) -> None:
        axes.plot(xs, ys, color="black", linewidth=0.9, clip_on=False)

    line([1, count], [0, 0])
    for tick in range(1, count + 1, math.ceil(count / 16)):
        line([tick, tick], [0, -0.3])
        axes.text(tick, -0.4, str(tick), ha="center", va="bottom")

    ruler = 1 + ranking.critical_difference
    line([1, 1, 1, ruler, ruler, ruler], [-2.0, -1.6, -1.8, -1.8, -1.6, -2.0])
    axes.text(1, -2.1, f"Critical difference {ranking.critical_difference:.2f}", va="bottom")

    for place, (name, rank) in enumerate(means.items()):
        left = place < count / 2
        depth = _BAR_STEP * len(groups) + 1 + (place if left else count - 1 - place)
        edge = 1 - margin if left else count + margin
        line([rank, rank, edge], [0, depth, depth])
        label = f" {shortened(name, _LONGEST_NAME)} ({rank:.2f}) "
        axes.text(edge, depth, label, ha="right" if left else "left", va="center")

    for number, group in enumerate(groups, 1):
        ends = [means[group[0]] - margin / 4, means[group[-1]] + margin / 4]
        axes.plot(ends, [_BAR_STEP * number] * 2, color=COLOURS[0], linewidth=3.5)
