"""The project's style of figure. Importing this needs matplotlib."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from mdem_ref.reporting.charts import COLOURS


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcdefaults()
        matplotlib.rc("text", parse_math=False)  # A name with two $ in it stays text.
        matplotlib.rc("axes", prop_cycle=cycler(color=COLOURS), grid=True, axisbelow=True)
        matplotlib.rc("axes", titlelocation="left", titlesize="medium")
        matplotlib.rc("axes.spines", top=False, right=False)
        matplotlib.rc("grid", color="#e6e6e6")
        matplotlib.rc("legend", frameon=False)
        matplotlib.rc("svg", hashsalt="mdem-ref")
        matplotlib.rc("pdf", fonttype=42)  # Publishers refuse the default, Type 3.
        yield


class StyledFigure(Figure):
    """It keeps the style whenever it is saved, and a notebook shows it without pyplot."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with style():
            super().savefig(*arguments, **keywords)

    def picture(self, kind: str = "png") -> bytes:
        self.savefig(stream := io.BytesIO(), format=kind, dpi=120)
        return stream.getvalue()

    _repr_png_ = picture
