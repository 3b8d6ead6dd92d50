"""Accuracy and the share purged along a stream."""

from collections.abc import Sequence
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.stream.design import Prequential
from mdem_ref.evaluation.stream.history import CUMULATIVE, Smoothing
from mdem_ref.evaluation.stream.result import StreamComparison
from mdem_ref.learners.baselines import MAJORITY, NO_CHANGE
from mdem_ref.reporting.charts.drawing import COLOURS
from mdem_ref.reporting.document import Chart, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GREYS = {MAJORITY: "#c4c4c4", NO_CHANGE: "#8c8c8c"}
_LEARNER_COLOURS = (*COLOURS[:7], "#7b3fb5", "#8c510a", "#a6b800", "#e7298a")
_MARKERS = ("", "o", "s", "^")  # For when the colours run out.
_FILTER_STYLES = ("-", "--", ":", "-.")
_MOST_CHANGE_LINES = 20  # More would hide the curves, so then only their marks are drawn.
_LONGEST_LABEL = 36

_Look = dict[str, Any]


def stream_chart(outcome: StreamComparison, smooth: Smoothing = None) -> Chart:
    """All learners on one axis, with a colour for each learner and a dash for each filter."""
    rows = [row for row in outcome.rows if row.records[0].along]
    purging = [row for row in rows if row.purge]
    looks = _looks(rows)

    def draw(figure: "Figure") -> None:
        heights = [3, 1] if purging else [1]
        grid = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
        top, bottom = grid[0, 0], grid[-1, 0]
        lines = {row.label: _plot(top, row, "accuracy", smooth, looks[row.label]) for row in rows}
        ranked = sorted(rows, key=lambda row: -row["accuracy"])
        key = [(lines[r.label], f"{r['accuracy']:.1f}  {_shortened(r.label)}") for r in ranked]
        if marks := _mark_changes(top, rows, looks):
            key.append((marks[0], "change reported"))
        top.legend(*zip(*key, strict=True), loc="upper left", bbox_to_anchor=(1, 1))
        top.set_ylabel("Accuracy, %")
        if purging:
            _draw_purges(bottom, purging, smooth, looks, outcome.design)
        bottom.set_xlim(0, rows[0]["rows"])
        bottom.xaxis.set_major_formatter("{x:,.0f}")
        bottom.locator_params(axis="x", nbins=7, integer=True)
        bottom.set_xlabel(f"Row (a point covers {_coverage(rows[0], smooth)})")

    title = f"{outcome.schema.name}: accuracy{' and purging' if purging else ''} along the stream"
    return Chart(title, draw, (9.5, max(4.5, 1.2 + 0.24 * len(rows)) + 1.4 * bool(purging)))


def _looks(rows: Sequence[LearnerResult]) -> dict[str, _Look]:
    names = dict.fromkeys(row.learner for row in rows if not row.is_baseline)
    pens = dict(zip(names, cycle(product(_MARKERS, _LEARNER_COLOURS))))
    styles = dict(zip(dict.fromkeys(row.filter for row in rows), cycle(_FILTER_STYLES)))
    looks = {}
    for row in rows:
        marker, colour = ("", _GREYS[row.learner.lower()]) if row.is_baseline else pens[row.learner]
        looks[row.label] = {"color": colour, "marker": marker, "linestyle": styles[row.filter]}
    return looks


def _shortened(label: str) -> str:
    """By its middle, as the filter's name is at the end."""
    half = _LONGEST_LABEL // 2
    return visible(label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}")


def _coverage(row: LearnerResult, smooth: Smoothing) -> str:
    if smooth == CUMULATIVE:
        return "all scored rows so far"
    first = row.records[0].points(smooth)[0]
    return f"{first.end - first.start + 1:,} rows"


def _plot(axes: "Axes", row: LearnerResult, field: str, smooth: Smoothing, look: _Look) -> Any:
    scale, points = 100 if field == "purged" else 1, row.records[0].points(smooth)
    ends, values = [p.end for p in points], [scale * getattr(p, field) for p in points]
    if len(points) < 10:
        look = look | {"marker": look["marker"] or "o"}
    every = max(len(points) // 10, 1)
    return axes.plot(ends, values, linewidth=1.3, markersize=4, markevery=every, **look)[0]


def _mark_changes(
    axes: "Axes", rows: Sequence[LearnerResult], looks: dict[str, _Look]
) -> list[Any]:
    """Along the top edge, in the learner's colour. Those behind a filter are hollow."""
    reporting = [(row, changes) for row in rows if (changes := row.records[0].changes)]
    edge, marks = axes.get_xaxis_transform(), []
    for row, changes in reporting:
        colour, style = looks[row.label]["color"], looks[row.label]["linestyle"]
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
) -> None:
    """An automatic window gives each learner a filter of its own, drawn in its colour."""
    key: dict[str, Any] = {}
    for row in {r.label if r.records[0].windows else r.filter: r for r in rows}.values():
        shared = {} if row.records[0].windows else {"color": "#444444", "marker": ""}
        line = _plot(axes, row, "purged", smooth, looks[row.label] | shared)
        key |= {f"filter {_shortened(row.filter)}": line} if shared else {}
    if design.noisy:
        share = 100 * (1 - (1 - design.noise) * (1 - design.attribute_noise))
        key[f"{share:.3g}% noise"] = axes.axhline(share, color="black", linewidth=0.6)
    if key:
        axes.legend(key.values(), key, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_ylabel("Purged, %")
    axes.set_ylim(bottom=0)
