"""One self-contained page: the conclusion, tables, charts, and how to run it again."""

import base64
import html
from collections.abc import Sequence
from importlib.resources import files
from itertools import groupby

from mdem_ref import __version__
from mdem_ref.base.errors import has_extra, install_hint
from mdem_ref.reporting.charts import drawn
from mdem_ref.reporting.document import Best, Chart, Document, Table, beside_bold, visible

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def render(document: Document) -> str:
    parts = [_element("h1", document.title)]
    if document.conclusion:
        sentences = "".join(_element("p", text) for text in document.conclusion)
        parts.append(f'<section class="conclusion">{sentences}</section>')
    parts.append(tables(document))
    parts += [*_charts(document.charts), *map(_note, document.chart_notes)]
    if document.appendix:
        parts.append('<details open><summary>In detail</summary><div class="appendix">')
        parts += [*map(_table, document.appendix), "</div></details>"]
    if document.rerun:
        parts += ["<h2>To run it again</h2>", _element("pre", document.rerun)]
    body = "\n".join(parts)
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
{_element("title", document.title)}
<style>
{style}</style>
</head>
<body>
<main>
{body}
<footer>Made with mdem-ref {__version__}.</footer>
</main>
</body>
</html>
"""


def tables(document: Document) -> str:
    return "\n".join(map(_table, document.tables))


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{_escape(text)}</{tag}>"


def _note(text: str) -> str:
    return _element("p", text, ' class="note"')


def _escape(text: str) -> str:
    return html.escape(visible(text))


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str, is_total: bool = False) -> str:
        set_cells = []
        for column, cell in enumerate(cells):
            styles = ["text"] * (column in table.text_columns) + ["best"] * isinstance(cell, Best)
            styles += ["total"] * is_total + ["whole"] * (table.is_matrix and column > 0)
            attributes = f' class="{" ".join(styles)}"' if styles else ""
            set_cells.append(_element(tag, beside_bold(cell), attributes))
        return f"<tr>{''.join(set_cells)}</tr>"

    first_total = len(table.rows) - table.totals
    grid = [
        f'<div class="scroll"><table><thead>{row(table.header, "th")}</thead><tbody>',
        *(row(cells, "td", number == first_total) for number, cells in enumerate(table.rows)),
        "</tbody></table></div>",
    ]
    title = _element("h2", table.title) if table.title else ""
    parts = [title, *(grid if table.header else []), *map(_note, table.notes)]
    return "\n".join(["<section>", *parts, "</section>"])


def _charts(charts: Sequence[Chart]) -> list[str]:
    if charts and not has_extra("report"):
        return [_note(f"The charts need the report extra: {install_hint('report')}.")]
    parts: list[str] = []
    state = " open"  # The first section shows what the others hold.
    for section, members in groupby(charts, lambda chart: chart.section):
        figures = map(_figure, members)
        if section:
            parts += [f"<details{state}>{_element('summary', section)}", *figures, "</details>"]
            state = ""
        else:
            parts += figures
    return parts


def _figure(chart: Chart) -> str:
    picture = base64.b64encode(drawn(chart).picture("svg")).decode()
    return (
        f'<figure class="scroll"><img alt="{_escape(chart.title)}" '
        f'src="data:image/svg+xml;base64,{picture}">{_note(chart.note) if chart.note else ""}'
        "</figure>"
    )
