"""Draws a Chart in the project's style, with no window and no global state left changed."""

import io
import textwrap
import warnings
from pathlib import Path

from mdem_ref.core.errors import DataError, require_extra
from mdem_ref.core.files import replacing
from mdem_ref.reporting.document import Chart, visible

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_KINDS = ("png", "svg", "pdf")


def check_chart_file(path: Path) -> str:
    """The kind of picture that `path` names. Refuses before any work is done."""
    require_extra("report", "a plot")
    if (kind := path.suffix.lower().removeprefix(".")) not in _KINDS:
        raise DataError("a plot's name must end in .png, .svg or .pdf.", str(path))
    return kind


def save_chart(chart: Chart, path: Path) -> None:
    picture = chart_bytes(chart, check_chart_file(path))
    with replacing(path) as stream:
        stream.write(picture)


def chart_bytes(chart: Chart, kind: str) -> bytes:
    import matplotlib
    from cycler import cycler
    from matplotlib.figure import Figure

    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcdefaults()
        matplotlib.rc("text", parse_math=False)  # A name with two $ in it stays text.
        matplotlib.rc("axes", prop_cycle=cycler(color=COLOURS), grid=True, axisbelow=True)
        matplotlib.rc("axes.spines", top=False, right=False)
        matplotlib.rc("grid", color="#e6e6e6")
        matplotlib.rc("legend", frameon=False)
        matplotlib.rc("svg", hashsalt="mdem-ref")
        figure = Figure(figsize=chart.size, layout="constrained")
        # matplotlib's own wrapping would read the title as mathematics.
        title = textwrap.fill(visible(chart.title), int(9.5 * chart.size[0]))
        figure.suptitle(title, fontweight="bold")
        chart.draw(figure)
        picture = io.BytesIO()
        figure.savefig(picture, format=kind, dpi=120)
    return picture.getvalue()
