"""A metric against time."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.reporting.charts.drawing import COLOURS, log_x_axis
from mdem_ref.reporting.document import Chart, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHORTEST = 1e-4  # Seconds. A log scale has no place for 0.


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
