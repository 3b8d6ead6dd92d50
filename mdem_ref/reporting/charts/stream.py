"""Accuracy and the share purged along a stream."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mdem_ref.evaluation.rows import Row
from mdem_ref.evaluation.stream.result import StreamComparison
from mdem_ref.learners.baselines import MAJORITY, NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.charts.drawing import COLOURS
from mdem_ref.reporting.document import Chart, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BASELINE_STYLES = {MAJORITY: ":", NO_CHANGE: "--"}
_MOST_PANELS_IN_ONE_COLUMN = 4


def stream_chart(outcome: StreamComparison) -> Chart:
    """A panel a learner and a colour a filter, so that no panel has more than a few lines."""
    rows = [row for row in outcome.rows if row.records[0].history]
    learners = [row for row in rows if not row.is_baseline]
    names = list(dict.fromkeys(row.learner for row in learners)) or ["baselines"]
    filters = list(dict.fromkeys(r.filter for r in rows if r.purge or not r.is_baseline))
    colours = {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(filters)}
    purging = [row for row in rows if row.purge]
    count = len(names) + bool(purging)
    columns = 1 if count <= _MOST_PANELS_IN_ONE_COLUMN else 2
    panel_rows = math.ceil(count / columns)

    def draw(figure: "Figure") -> None:
        panels = [figure.add_subplot(panel_rows, columns, place + 1) for place in range(count)]
        lines: dict[str, Any] = {}
        for name, axes in zip(names, panels, strict=False):
            for row in (row for row in rows if row.is_baseline):
                style = _BASELINE_STYLES[row.learner.lower()]
                colour = "#777777" if row.filter == NO_FILTER else colours[row.filter]
                lines[row.label] = _plot(axes, row, "accuracy", colour, style, 1.0)
            for row in (row for row in learners if row.learner == name):
                label = "no filter" if row.filter == NO_FILTER else f"filter {row.filter}"
                label = "the learner" if filters == [NO_FILTER] else label
                lines[label] = _plot(axes, row, "accuracy", colours[row.filter])
            axes.set_title(visible(name[:45]), loc="left", fontsize="medium")
            axes.set_ylabel("Accuracy, %")
        if purging:
            _draw_purges(panels[-1], purging, colours, outcome)
        for axes in panels:
            axes.set_xlim(0, rows[0]["rows"])
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.locator_params(axis="x", nbins=8 // columns + 1, integer=True)
        for axes in panels[1 : len(names)]:
            axes.sharey(panels[0])
        panels[0].autoscale(axis="y")
        for axes in panels[-columns:]:
            axes.set_xlabel(f"Row (a point covers {_stretch(rows[0]):,} rows)")
        labels = [visible(label) for label in lines]
        figure.legend(lines.values(), labels, loc="outside lower center", ncols=min(len(lines), 5))

    title = f"{outcome.schema.name}: accuracy{' and purging' if purging else ''} along the stream"
    return Chart(title, draw, (8.0 + columns - 1, 1.6 + 1.7 * panel_rows))


def _stretch(row: Row) -> int:
    return int(row.records[0].history[0].end - row["warm_up"])


def _plot(
    axes: "Axes",
    row: Row,
    field: str,
    colour: str,
    style: str = "-",
    width: float = 1.4,
) -> Any:
    scale = 100 if field == "purged" else 1
    ends = [stretch.end for stretch in row.records[0].history]
    values = [scale * getattr(stretch, field) for stretch in row.records[0].history]
    marker = "." if len(ends) < 10 else ""
    return axes.plot(ends, values, style + marker, color=colour, linewidth=width)[0]


def _draw_purges(
    axes: "Axes",
    rows: Sequence[Row],
    colours: dict[str, str],
    outcome: StreamComparison,
) -> None:
    for row in {r.label if r.records[0].windows else r.filter: r for r in rows}.values():
        _plot(axes, row, "purged", colours[row.filter])
    title, design = "Rows that the filter purged", outcome.design
    if any(row.records[0].windows for row in rows):
        title = "Purged, for each learner"
    if design.noisy:
        share = 100 * (1 - (1 - design.noise) * (1 - design.attribute_noise))
        axes.axhline(share, color="black", linewidth=0.8)
        title += f" (black: {share:.3g}% noise)"
    axes.set_title(title, loc="left", fontsize="medium")
    axes.set_ylabel("Purged, %")
    axes.set_ylim(bottom=0)
