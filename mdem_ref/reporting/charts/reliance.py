"""A model's reliance on each column, as bars."""

from typing import TYPE_CHECKING

from mdem_ref.jobs.explain import Explanation
from mdem_ref.reporting.charts.drawing import COLOURS
from mdem_ref.reporting.document import Chart, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 25


def reliance_chart(explanation: Explanation) -> Chart:
    """The strongest at the top, with one standard deviation between the shuffles either way."""
    shown = explanation.table.head(_MOST_BARS)
    effect = (
        "Probability moved, in points"
        if explanation.has_probabilities
        else "Rows that change class, %"
    )

    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), range(len(shown))
        spread = shown["reliance_sd"].fillna(0)
        axes.barh(places, shown["reliance"], 0.7, xerr=spread, color=COLOURS[0], ecolor="#333333")
        axes.set_yticks(places, [shortened(name) for name in shown["column"]])
        axes.set_ylim(len(shown) - 0.4, -0.6)
        axes.set_xlim(0, max(1.05 * (shown["reliance"] + spread).max(), 1))
        axes.grid(axis="y", visible=False)
        axes.set_xlabel(f"{effect}, when the column is shuffled")

    title, columns = f"What {shortened(explanation.model, 60)} relies on", len(explanation.table)
    if len(shown) < columns:
        title += f": the first {len(shown)} of {columns:,} columns"
    return Chart(title, draw, (8.0, 1.4 + 0.28 * len(shown)))
