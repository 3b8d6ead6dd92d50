"""Draws a Chart in the project's style, with no window and no global state left changed."""

import math
import textwrap
from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdem_ref.base.errors import DataError, require_extra
from mdem_ref.reporting.document import Chart, visible
from mdem_ref.runtime.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from mdem_ref.evaluation.results import LearnerResult
    from mdem_ref.reporting.charts.figure import StyledFigure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_LEARNER_COLOURS = (*COLOURS[:7], "#7b3fb5", "#8c510a", "#a6b800", "#e7298a")
_FILTER_COLOURS = (*COLOURS[:6], *_LEARNER_COLOURS[7:])
_BASELINE_COLOURS = ("#ababab", "#757575")
_MARKERS = ("o", "s", "^", "D")  # For when the colours run out.
_DASHES = ("-", "--", ":", "-.")
PICTURES = ("png", "svg", "pdf")


def check_chart_file(path: Path) -> str:
    """The kind of picture that `path` names. Refuses before any work is done."""
    require_extra("report", "a plot")
    if (kind := path.suffix.lower().removeprefix(".")) not in PICTURES:
        raise DataError("a plot's name must end in .png, .svg or .pdf.", str(path))
    return kind


def save_chart(chart: Chart, path: Path) -> None:
    kind = check_chart_file(path)
    picture = drawn(chart).picture(kind)
    with replacing(path) as stream:
        stream.write(picture)


def drawn(chart: Chart) -> "StyledFigure":
    require_extra("report", "a plot")
    from mdem_ref.reporting.charts.figure import StyledFigure, style

    with style():
        figure = StyledFigure(figsize=chart.size, layout="constrained")
        # matplotlib's own wrapping would read the title as mathematics.
        title = textwrap.fill(visible(chart.title), int(9.5 * chart.size[0]))
        figure.suptitle(title, fontweight="bold")
        chart.draw(figure)
    return figure


def line_looks(rows: Sequence["LearnerResult"]) -> dict[str, dict[str, Any]]:
    """Line styles by label: a colour for each learner, grey for a baseline, a dash for a filter."""
    pens, greys = cycle(product(_MARKERS, _LEARNER_COLOURS)), cycle(product(".", _BASELINE_COLOURS))
    learners = {row.learner: row.is_baseline for row in rows}
    pen = {name: next(greys if is_baseline else pens) for name, is_baseline in learners.items()}
    dash = dict(zip(dict.fromkeys(row.filter for row in rows), cycle(_DASHES)))
    return {
        r.label: {"marker": pen[r.learner][0], "color": pen[r.learner][1], "ls": dash[r.filter]}
        for r in rows
    }


def filter_looks(rows: Sequence["LearnerResult"]) -> dict[str, dict[str, Any]]:
    """Line styles by filter, if there are several: a colour for each, and black for none."""
    from mdem_ref.learners.filters import NO_FILTER

    pens = cycle(product(_MARKERS, _FILTER_COLOURS))
    looks: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys(row.filter for row in rows if not row.is_baseline):
        marker, colour = ("o", "black") if name == NO_FILTER else next(pens)
        looks[name] = {"marker": marker, "color": colour, "ls": "--" if name == NO_FILTER else "-"}
    return looks if len(looks) > 1 else {}


def panel_grid(figure: "Figure", count: int, x_label: str) -> list["Axes"]:
    """Panels, two to a row. The lowest in each column gets the label."""
    panels = [figure.add_subplot(math.ceil(count / 2), min(count, 2), n + 1) for n in range(count)]
    for axes in panels[-2:]:
        axes.set_xlabel(x_label)
    return panels


def log_x_axis(axes: "Axes", values: Sequence[float], margin: float) -> None:
    """A log scale with plain numbers, which reaches `margin` times beyond these values."""
    low, high = min(values, default=1) / margin, max(values, default=1) * margin
    axes.set(xscale="log", xlim=(low, high))
    axes.locator_params(axis="x", subs=(1, 2, 5) if high < 100 * low else (1,))
    axes.xaxis.set_major_formatter("{x:,.9g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
