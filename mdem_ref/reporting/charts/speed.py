"""Accuracy against time."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mdem_ref.reporting.charts.drawing import COLOURS
from mdem_ref.reporting.document import Chart, visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHORTEST = 1e-4  # Seconds. A log scale has no place for 0.


def speed_chart(title: str, points: Sequence[tuple[str, float, float]]) -> Chart:
    """`points` are (name, seconds, accuracy). Each has a line of its own, so no names collide."""
    shown = sorted((p for p in points if not math.isnan(p[1] + p[2])), key=lambda point: point[2])
    names = [visible(name if len(name) <= 40 else f"{name[:39]}…") for name, _, _ in shown]
    seconds = [max(point[1], _SHORTEST) for point in shown]
    accuracies = [point[2] for point in shown]

    def draw(figure: "Figure") -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        places = range(len(shown))
        left.plot(accuracies, places, "o", color=COLOURS[0])
        left.set_yticks(places, names)
        left.set_xlabel("Accuracy, % (right is better)")
        right.plot(seconds, places, "o", color=COLOURS[1])
        right.set_xscale("log")
        right.set_xlim(min(seconds, default=1) / 4, max(seconds, default=1) * 4)
        right.xaxis.set_major_formatter("{x:g}")
        right.tick_params(axis="x", which="minor", labelbottom=False)
        right.tick_params(axis="y", left=False)
        right.set_xlabel("CPU seconds, log scale (left is better)")
        left.set_ylim(-0.7, len(shown) - 0.3)

    return Chart(title, draw, (8.0, 1.4 + 0.25 * len(shown)))
