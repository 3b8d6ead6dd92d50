"""A metric against training rows or noise: a line and a band for each learner, on one axis."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mdem_ref.evaluation.standings import Standings
from mdem_ref.reporting.charts.drawing import line_looks, log_x_axis, panel_grid
from mdem_ref.reporting.document import Chart, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 6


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
    names = [shortened(label) + " (n/a)" * (label not in drawn) for label in labels]
    across = max(1, min(5, 88 // (8 + max(map(len, names)))))  # As many as the width holds.

    def draw(figure: "Figure") -> None:
        x_label = "Training labels flipped, %" if over == "noise" else "Training rows, log scale"
        panels = panel_grid(figure, len(datasets), x_label)
        for axes, dataset in zip(panels, datasets, strict=True):
            lines = _draw_lines(axes, levels, dataset, places)
            axes.set_title(shortened(dataset) if columns > 1 else "")
            if over != "noise":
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
        rows = [level.cells[dataset, label] for level in levels]
        figures = np.array([row[metric.key] for row in rows])
        spreads = np.array([row.spread(metric) for row in rows])
        lines += axes.plot(places, figures, markersize=4, linewidth=1.4, **style)
        low, high = figures - spreads, np.minimum(figures + spreads, ceiling)
        axes.fill_between(places, low, high, color=style["color"], alpha=opacity, linewidth=0)
    return lines
