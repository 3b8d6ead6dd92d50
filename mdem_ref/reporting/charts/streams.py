"""Accuracy and purging along a stream, and the curves from which its window size is chosen."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mdem_ref.evaluation.prequential.design import Prequential, StreamComparison
from mdem_ref.evaluation.prequential.loop import CUMULATIVE, Smoothing
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.window_size import SizeCurve
from mdem_ref.reporting.charts import COLOURS, filter_looks, line_looks, log_x_axis, panel_grid
from mdem_ref.reporting.document import Chart, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CHANGE_LINES = 20  # More would hide the curves, so then only their marks are drawn.

_Look = dict[str, Any]


def stream_chart(outcome: StreamComparison, smooth: Smoothing = None) -> Chart:
    """All learners in one panel; with filters, a panel each and a colour for each filter."""
    rows = [row for row in outcome.rows if row.records[0].along]
    purging = [row for row in rows if row.purge]
    looks, by_filter = line_looks(rows), filter_looks(rows)
    groups = {"": rows}
    if by_filter:
        looks |= {row.label: by_filter[row.filter] for row in rows if not row.is_baseline}
        learners = dict.fromkeys(row.learner for row in rows if not row.is_baseline)
        groups = {n: [r for r in rows if r.is_baseline or r.learner == n] for n in learners}

    def draw(figure: "Figure") -> None:
        heights = [2 if by_filter else 3] * len(groups) + [1] * bool(purging)
        grid = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
        bottom = grid[-1, 0]
        for axes, (learner, own) in zip(grid[:, 0], groups.items(), strict=False):
            axes.set_title(shortened(learner))
            _draw_accuracy(axes, own, smooth, looks)
        if purging:
            _draw_purges(bottom, purging, smooth, looks, outcome.design, bool(by_filter))
        bottom.set_xlim(0, rows[0]["rows"])
        bottom.xaxis.set_major_formatter("{x:,.0f}")
        bottom.locator_params(axis="x", nbins=7, integer=True)
        bottom.set_xlabel(f"Row (a point covers {_coverage(rows[0], smooth)})")

    title = f"{outcome.schema.name}: accuracy{' and purging' if purging else ''} along the stream"
    height = 1.2 + sum(max(2.2, 0.24 * len(own)) for own in groups.values())
    return Chart(title, draw, (9.5, max(4.5, height) + 1.4 * bool(purging)))


def _draw_accuracy(
    axes: "Axes", rows: Sequence[LearnerResult], smooth: Smoothing, looks: dict[str, _Look]
) -> None:
    lines = {row.label: _plot(axes, row, "accuracy", smooth, looks[row.label]) for row in rows}
    ranked = sorted(rows, key=lambda row: -row["accuracy"])
    key = [(lines[r.label], f"{r['accuracy']:.1f}  {shortened(r.label)}") for r in ranked]
    if marks := _mark_changes(axes, rows, looks):
        key.append((marks[0], "change reported"))
    axes.legend(*zip(*key, strict=True), loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_ylabel("Accuracy, %")


def filter_name(row: LearnerResult) -> str:
    """Its filter's name; or its label, if an automatic window gives it a filter of its own."""
    return row.label if row.records[0].windows else row.filter


def _coverage(row: LearnerResult, smooth: Smoothing) -> str:
    if smooth == CUMULATIVE:
        return "all scored rows so far"
    first = row.records[0].points(smooth)[0]
    return f"{first.end - first.start + 1:,} rows"


def _plot(axes: "Axes", row: LearnerResult, field: str, smooth: Smoothing, look: _Look) -> Any:
    scale, points = 100 if field == "purged" else 1, row.records[0].points(smooth)
    ends, values = [p.end for p in points], [scale * getattr(p, field) for p in points]
    every = max(len(points) // 10, 1)
    return axes.plot(ends, values, linewidth=1.3, markersize=3, markevery=every, **look)[0]


def _mark_changes(
    axes: "Axes", rows: Sequence[LearnerResult], looks: dict[str, _Look]
) -> list[Any]:
    """Marks reported changes along the top, in the learner's colour: hollow behind a filter."""
    reporting = [(row, changes) for row in rows if (changes := row.records[0].changes)]
    edge, marks = axes.get_xaxis_transform(), []
    for row, changes in reporting:
        colour, style = looks[row.label]["color"], looks[row.label]["ls"]
        look: _Look = {"color": colour, "fillstyle": "none" if row.purge else "full"}
        marks += axes.plot(changes, [1] * len(changes), "v", transform=edge, clip_on=False, **look)
        if sum(len(each) for _, each in reporting) <= _MOST_CHANGE_LINES:
            axes.vlines(changes, 0, 1, colour, style, transform=edge, linewidth=0.7, alpha=0.5)
    return marks


def _draw_purges(
    axes: "Axes",
    rows: Sequence[LearnerResult],
    smooth: Smoothing,
    looks: dict[str, _Look],
    design: Prequential,
    by_filter: bool,
) -> None:
    """Draws the share purged. Where colours stand for learners, a shared filter is grey."""
    for name, row in {filter_name(row): row for row in rows}.items():
        look = looks[row.label]
        if name == row.filter:
            grey = {} if by_filter else {"color": "#444444", "marker": "o"}
            look = look | grey | {"label": f"filter {shortened(name)}"}
        _plot(axes, row, "purged", smooth, look)
    if design.noisy:
        share = 100 * (1 - (1 - design.noise.rate) * (1 - design.attribute_noise))
        axes.axhline(share, color="black", linewidth=0.6, label=f"{share:.3g}% noise")
    axes.legend(*axes.get_legend_handles_labels(), loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_ylabel("Purged, %")
    axes.set_ylim(bottom=0)


def window_size_chart(
    dataset: str, curves: Sequence[SizeCurve], measure: str, floor: float | None = None
) -> Chart:
    rows = max(math.ceil(len(curves) / 2), 1)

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
    size = 9.0 if len(curves) > 1 else 8.0, 1.3 + (2.0 if rows > 1 else 3) * rows
    return Chart(title, draw, size)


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
