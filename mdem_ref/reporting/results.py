"""Shows, plots and saves the results of the Python functions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdem_ref.base.options import refuse_unknown
from mdem_ref.batch.audit import Audit
from mdem_ref.batch.explain import Explanation
from mdem_ref.batch.outputs import check_files
from mdem_ref.evaluation.crossval.run import Comparison
from mdem_ref.evaluation.curves import Curves
from mdem_ref.evaluation.prequential.design import StreamComparison
from mdem_ref.evaluation.result_frames import Report, ShownAsTable
from mdem_ref.evaluation.window_size import WindowSizing
from mdem_ref.reporting.charts import PICTURES, drawn, save_chart
from mdem_ref.reporting.document import Document
from mdem_ref.reporting.formats import choose_format, html, render
from mdem_ref.reporting.table_options import SHAPING, SUMMARIES, TESTS, TableOptions
from mdem_ref.reporting.tables.comparison import comparison_document
from mdem_ref.reporting.tables.curves import curves_document
from mdem_ref.reporting.tables.grid import grid_document
from mdem_ref.reporting.tables.models import explanation_document
from mdem_ref.reporting.tables.streams import stream_document
from mdem_ref.reporting.tables.window_size import window_size_document
from mdem_ref.reporting.tables.wrong_labels import audit_document
from mdem_ref.runtime.files import private_as, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def document_of(result: ShownAsTable, **keywords: Any) -> Document:
    """What the result's command would show, with these of its table options."""
    further = {Report: (*TESTS, *SUMMARIES), Comparison: TESTS}.get(type(result), ())
    refuse_unknown(keywords, {*SHAPING, *further} - {"rope"}, "keyword")
    options = TableOptions(**keywords)
    match result:
        case Report():
            return grid_document(result.grid, result.levels, options=options)
        case Comparison():
            return comparison_document(result, options=options)
        case StreamComparison():
            return stream_document(result, options=options)
        case Curves():
            return curves_document(result, options)
        case WindowSizing():
            return window_size_document(result, options=options)
        case Explanation():
            return options.applied_to(explanation_document(result))
    assert isinstance(result, Audit)
    return options.applied_to(audit_document(result, top=20))


def shown(result: ShownAsTable, format: str) -> str:
    """Its tables alone, for a prompt or a notebook."""
    document = document_of(result)
    return html.tables(document) if format == "html" else render(document, format)


def plot(result: ShownAsTable, chart: str) -> "Figure":
    return drawn(document_of(result).chart(chart))


def save(result: ShownAsTable, path: Path, chart: str, format: str | None, **keywords: Any) -> None:
    check_files(result.inputs, [path])
    document = document_of(result, **keywords)
    with private_as(result.inputs):
        if chart or path.suffix.lower()[1:] in PICTURES:
            save_chart(document.chart(chart), path)
        else:
            write_text(path, render(document, choose_format(format, path)))
