"""GitHub's pipe tables."""

import re
from collections.abc import Iterable

from mdem_ref.reporting.document import Best, Document, Table, visible

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# The second line keeps addresses from becoming links.
_MARKUP = re.compile(r"[\\`*_\[\]|~$#&<>]" r"|:(?=//)|(?<=www)\.|@")
_LIST_MARK = re.compile(r"^(\d*)([-+=.)])(?=\s|$|[-=])")


def render(document: Document) -> str:
    return "\n".join(map(_table, document.tables))


def _table(table: Table) -> str:
    alignments = (":--" if c in table.text_columns else "--:" for c in range(len(table.header)))
    lines = [f"### {_escape(table.title)}", ""] if table.title else []
    lines += [_row(map(_cell, table.header)), _row(alignments)] if table.header else []
    lines += [_row(map(_cell, row)) for row in table.rows]
    for note in table.notes:
        lines += ["", _LIST_MARK.sub(r"\1\\\2", _escape(note).strip())]
    return "\n".join(lines) + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(text: str) -> str:
    escaped = _escape(text).strip()
    return f"**{escaped}**" if isinstance(text, Best) else escaped


def _escape(text: str) -> str:
    return _MARKUP.sub(lambda mark: _ENTITIES.get(mark[0], f"\\{mark[0]}"), visible(text))
