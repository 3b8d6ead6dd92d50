"""The critical-difference diagram: mean ranks on an axis, and bars over those that tie."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from mdem_ref.evaluation.statistics.ranking import Ranking
from mdem_ref.reporting.charts.drawing import COLOURS
from mdem_ref.reporting.document import Chart, shortened, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BAR_STEP = 0.5  # Heights are in lines of text.
_LINE_INCHES = 0.24
_LONGEST_NAME = 30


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
