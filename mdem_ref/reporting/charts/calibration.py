"""The curves from which a window's size is chosen, with a panel a learner."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mdem_ref.evaluation.calibration.result import SizeCurve
from mdem_ref.reporting.charts.drawing import COLOURS, log_x_axis, panel_grid
from mdem_ref.reporting.document import Chart, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def window_size_chart(
    dataset: str, curves: Sequence[SizeCurve], measure: str, floor: float | None = None
) -> Chart:
    columns = 1 if len(curves) < 2 else 2
    rows = max(math.ceil(len(curves) / columns), 1)

    def draw(figure: "Figure") -> None:
        legend: dict[str, Any] = {}
        x_label = f"Training rows{'' if floor is None else ', log scale'}"
        panels = panel_grid(figure, len(curves), x_label)
        for axes, curve in zip(panels, curves, strict=True):
            if floor is None:
                finding = _draw_crossing(axes, curve, measure)
            else:
                finding = _draw_floor(axes, curve, measure, floor)
            axes.set_title(f"{shortened(curve.learner, 30)}: {finding}")
            axes.set_ylabel("Points out of 100")
            handles, labels = axes.get_legend_handles_labels()
            legend |= dict(zip(labels, handles, strict=True))
        figure.legend(legend.values(), list(legend), loc="outside lower center", ncols=4)

    subject = "and time efficiency" if floor is None else f"against a floor of {floor:g},"
    title = f"{dataset}: {measure} {subject} by sample size"
    return Chart(title, draw, (9.0 if columns > 1 else 8.0, 1.3 + (2.0 if rows > 1 else 3) * rows))


def _draw_crossing(axes: "Axes", curve: SizeCurve, measure: str) -> str:
    ends = [min(curve.sizes), max(curve.sizes)]
    series = (
        (measure, [point.score for point in curve.points], curve.score_line),
        ("time efficiency (0 is the slowest run)", curve.efficiencies, curve.efficiency_line),
    )
    for (name, values, line), colour, marker in zip(series, COLOURS, "os", strict=False):
        axes.plot(curve.sizes, values, marker, color=colour, markersize=3.5, label=name)
        axes.plot(ends, [line.at(end) for end in ends], color=colour, linewidth=1.2)
    axes.plot([], [], color="#777777", linewidth=1.2, label="trend")
    axes.set(xlim=(0, None), ylim=(min(0, *series[0][1]) - 4, 104))
    axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    if math.isnan(crossing := curve.crossing):
        return "the lines do not cross"
    axes.axvline(crossing, color="black", linestyle=":", label="crossing")
    return f"crossing at {crossing:,.0f} rows ({100 * crossing / ends[1]:.0f}%)"


def _draw_floor(axes: "Axes", curve: SizeCurve, measure: str, floor: float) -> str:
    axes.plot(curve.sizes, [p.score for p in curve.points], "o-", markersize=3.5, label=measure)
    axes.axhline(floor, color=COLOURS[1], label="floor")
    log_x_axis(axes, curve.sizes, margin=2)
    if (last := curve.smallest_above(floor)) is None:
        return "below the floor from the start"
    axes.axvline(last.rows, color="black", linestyle=":", label="window")
    return f"a window of {last.rows:,} rows"
