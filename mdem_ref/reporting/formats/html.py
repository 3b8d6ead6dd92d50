"""One self-contained page: the conclusion, tables, charts, and how to run it again."""

import base64
import html
from collections.abc import Sequence
from importlib.resources import files

from mdem_ref import __version__
from mdem_ref.core.errors import has_extra, install_hint
from mdem_ref.reporting.charts.drawing import chart_bytes
from mdem_ref.reporting.document import Best, Chart, Document, Table, beside_bold, visible

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def render(document: Document) -> str:
    parts = [_element("h1", document.title)]
    if document.conclusion:
        sentences = "".join(_element("p", text) for text in document.conclusion)
        parts.append(f'<section class="conclusion">{sentences}</section>')
    parts += map(_table, document.tables)
    parts += _charts(document.charts)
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


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{_escape(text)}</{tag}>"


def _escape(text: str) -> str:
    return html.escape(visible(text))


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        set_cells = []
        for column, cell in enumerate(cells):
            styles = ["text"] * (column in table.text_columns) + ["best"] * isinstance(cell, Best)
            attributes = f' class="{" ".join(styles)}"' if styles else ""
            set_cells.append(_element(tag, beside_bold(cell), attributes))
        return f"<tr>{''.join(set_cells)}</tr>"

    return "\n".join(
        [
            "<section>",
            _element("h2", table.title) if table.title else "",
            f'<div class="scroll"><table><thead>{row(table.header, "th")}</thead><tbody>',
            *(row(cells, "td") for cells in table.rows),
            "</tbody></table></div>",
            *(_element("p", note, ' class="note"') for note in table.notes),
            "</section>",
        ]
    )


def _charts(charts: Sequence[Chart]) -> list[str]:
    if charts and not has_extra("report"):
        hint = f"The charts need the report extra: {install_hint('report')}."
        return [_element("p", hint, ' class="note"')]
    return [
        f'<figure class="scroll"><img alt="{_escape(chart.title)}" src="data:image/svg+xml;base64,'
        f'{base64.b64encode(chart_bytes(chart, "svg")).decode()}"></figure>'
        for chart in charts
    ]
