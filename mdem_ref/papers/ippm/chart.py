"""The IPPM paper's last chart: accuracy against time, for each learner and way of learning."""

from typing import TYPE_CHECKING

from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.papers.ippm.study import BATCH, INCREMENTAL, OUR_ADMISSION, IppmStudy
from mdem_ref.reporting.charts.drawing import line_looks, log_x_axis
from mdem_ref.reporting.document import Chart, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The shape tells batch from incremental, and an empty marker has no filter.
_WAYS = {
    (BATCH, NO_FILTER): ("batch, no filter", "s", "none"),
    (BATCH, "local"): ("batch, local", "s", "full"),
    (INCREMENTAL, NO_FILTER): ("incremental, no filter", "o", "none"),
    (INCREMENTAL, "local"): ("incremental, local", "o", "full"),
    (INCREMENTAL, "global"): ("incremental, global", "^", "full"),
}
_PANELS = {
    "accuracy": "Fair: every row, true labels",
    "kept_rows_accuracy": "Scored on kept rows, noisy labels",
}
_SHORTEST = 1e-4  # Milliseconds. A log scale has no place for 0.


def accuracy_time_chart(study: IppmStudy) -> Chart:
    """Time is per row and on a log scale: as efficiency, all but three would sit at 100."""
    points = [
        (row, _WAYS[stage.mode, row.filter], max(1000 * row["seconds"] / stage.size, _SHORTEST))
        for stage in study.stages
        for row in stage.admitting(OUR_ADMISSION)
        if not (row.is_baseline or row.error)
    ]
    looks = line_looks([row for row, _, _ in points])
    colours = {row.learner: looks[row.label]["color"] for row, _, _ in points}
    most = {mode: max(p.size for p in study.stages if p.mode == mode) for mode, _ in _WAYS}
    cut = {row.learner for p in study.stages if p.size < most[p.mode] for row in p.rows}

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, (field, title) in zip(panels, _PANELS.items(), strict=True):
            for row, (_, marker, fill), time in points:
                colour = colours[row.learner]
                axes.plot(time, row[field], marker, color=colour, fillstyle=fill)
            axes.set(title=title, xlabel="CPU ms a row, log scale (right is faster)")
            log_x_axis(axes, [time for _, _, time in points], margin=2)
        first = panels[0]
        first.invert_xaxis()
        first.set_ylabel("Accuracy, %")
        for name, colour in colours.items():
            label = shortened(name, 30) + " (fewer rows)" * (name in cut)
            first.plot([], [], color=colour, linewidth=6, label=label)
        for name, marker, fill in _WAYS.values():
            first.plot([], [], marker, color="#555555", fillstyle=fill, label=name)
        figure.legend(loc="outside right center")

    return Chart(f"{study.dataset}: accuracy against time (upper right is best)", draw, (10.0, 4.8))
