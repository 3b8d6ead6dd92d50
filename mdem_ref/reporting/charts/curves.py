"""A metric against training rows or noise: a line and a band for each learner, on one axis."""

import math
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from mdem_ref.evaluation.standings import Standings
from mdem_ref.reporting.charts.drawing import COLOURS
from mdem_ref.reporting.document import Chart, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS, _DASHES = "os^Dv", ("-", "--", "-.")
_MOST_PANELS, _MOST_TICKS = 6, 10


def learning_chart(levels: Sequence[Standings], sizes: Sequence[float]) -> Chart:
    """`levels` are the standings on one dataset with each of `sizes` training rows."""
    return _chart(levels, levels[0].datasets, sizes, "training rows")


def noise_charts(levels: Sequence[Standings], *, always: bool = False) -> list[Chart]:
    """A panel for each dataset. Unless `always`, there is none for a single noise level."""
    if len(levels) < 2 and not always:
        return []
    levels = sorted(levels, key=lambda level: level.noise)
    datasets, noise = levels[0].datasets, [100 * level.noise for level in levels]
    return [
        _chart(levels, datasets[start : start + _MOST_PANELS], noise, "noise")
        for start in range(0, len(datasets), _MOST_PANELS)
    ]


def _chart(
    levels: Sequence[Standings], datasets: Sequence[str], places: Sequence[float], over: str
) -> Chart:
    metric, labels = levels[0].metric, levels[0].labels
    columns = min(len(datasets), 2)
    rows = math.ceil(len(datasets) / columns)
    drawn = {r.label for level in levels for r in level.rows if not math.isnan(r[metric.key])}
    names = [shortened(label, 40) + " (n/a)" * (label not in drawn) for label in labels]
    across = max(1, min(5, 88 // (8 + max(map(len, names)))))  # As many as the width holds.

    def draw(figure: "Figure") -> None:
        for place, dataset in enumerate(datasets):
            axes = figure.add_subplot(rows, columns, place + 1)
            lines = _draw_lines(axes, levels, dataset, places)
            _draw_scale(axes, places, is_log=over != "noise")
            if columns > 1:
                axes.set_title(shortened(dataset, 40), loc="left", size="medium")
            if place % columns == 0:
                axes.set_ylabel(metric.title + " (lower is better)" * (metric.sign < 0))
            if place + columns >= len(datasets):
                is_noise = over == "noise"
                axes.set_xlabel(
                    "Training labels flipped, %" if is_noise else "Training rows, log scale"
                )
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
    metric, learners, baselines, lines = levels[0].metric, count(), count(), []
    opacity = min(0.16, 0.5 / len(levels[0].labels))
    ceiling = 100 if metric.per_cent else np.inf
    for label in levels[0].labels:
        rows = [level.cells[dataset, label] for level in levels]
        figures = np.array([row[metric.key] for row in rows])
        spreads = np.array([row.spread(metric) for row in rows])
        style = _baseline_style(next(baselines)) if rows[0].is_baseline else _style(next(learners))
        lines += axes.plot(places, figures, markersize=4, linewidth=1.4, **style)
        low, high = figures - spreads, np.minimum(figures + spreads, ceiling)
        axes.fill_between(places, low, high, color=style["color"], alpha=opacity, linewidth=0)
    return lines


def _baseline_style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[-1], "linestyle": ":", "marker": ".x+"[number % 3]}


def _style(number: int) -> dict[str, Any]:
    """Grey, the last colour, is the baselines'. No two of the first 105 learners look the same."""
    turn, colour = divmod(number, len(COLOURS) - 1)
    return {
        "color": COLOURS[colour],
        "linestyle": _DASHES[turn % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
    }


def _draw_scale(axes: "Axes", places: Sequence[float], *, is_log: bool) -> None:
    """The points are the ticks, less those that would run into a neighbour."""
    if is_log:
        axes.set_xscale("log")
        axes.minorticks_off()
    positions = np.log(places) if is_log else np.array(places)
    kept = [len(places) - 1]
    for point in reversed(range(len(places) - 1)):
        if positions[kept[-1]] - positions[point] >= np.ptp(positions) / _MOST_TICKS - 1e-9:
            kept.append(point)
    ticks = [places[point] for point in reversed(kept)]
    axes.set_xticks(ticks, [f"{tick:,.0f}" if is_log else f"{tick:.4g}" for tick in ticks])
