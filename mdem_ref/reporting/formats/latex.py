"""Floating tables to paste into a paper. They need booktabs and nothing else."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

from mdem_ref.reporting.document import Best, Document, Table, beside_bold, visible

_SYMBOLS = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # After \\ or a rule, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "≤": r"$\le$",
}
# The accents and letters that pdfLaTeX sets with no further package.
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")
_LETTERS = set("ßæÆøØœŒłŁ°µ§£€")
# What fits an article's page.
_LINE_CHARACTERS, _PAGE_ROWS, _LONGEST_TEXT, _WRAPPED_TEXT = 90, 40, 32, 26
_MOST_FLOATS = 18  # An older LaTeX stops when more than this wait for a page.


def render(document: Document) -> str:
    pieces = ["% Needs \\usepackage{booktabs}."]
    for number, text in enumerate(text for table in document.tables for text in _floats(table)):
        if number and number % _MOST_FLOATS == 0:
            pieces.append(r"\clearpage")
        pieces.append(text)
    return "\n".join(pieces)


def _floats(table: Table) -> Iterator[str]:
    parts = [
        (columns, table.rows[start : start + _PAGE_ROWS])
        for columns in _column_blocks(table)
        for start in range(0, max(len(table.rows), 1), _PAGE_ROWS)
    ]
    for number, (columns, rows) in enumerate(parts, 1):
        title = table.title if len(parts) == 1 else f"{table.title} ({number} of {len(parts)})"
        lines = [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [rf"\caption{{{_breakable(_escape(title))}}}", r"\smallskip"]
        lines += [rf"\begin{{tabular}}{{{''.join(_alignment(table, c) for c in columns)}}}"]
        lines += [r"\toprule", _row(table.header, columns), r"\midrule"]
        lines += [_row(row, columns) for row in rows]
        lines += [r"\bottomrule", r"\end{tabular}"]
        if table.notes and number == len(parts):
            notes = " ".join(map(_escape, table.notes)).replace("+ and -:", "+ and $-$:")
            lines += [rf"\par\smallskip\parbox{{\linewidth}}{{{_breakable(notes)}}}"]
        yield "\n".join([*lines, r"\end{table}", ""])


def _width(table: Table, column: int) -> int:
    lengths = (_length(beside_bold(row[column])) for row in [table.header, *table.rows])
    return max(length if length <= _LONGEST_TEXT else _WRAPPED_TEXT for length in lengths)


def _length(text: str) -> int:
    """In digits. Capitals and most symbols are about half as wide again."""
    return len(text) + math.ceil(len(re.findall(r"[A-Zmw#%&@+=<>±]|-$", text)) / 2)


def _alignment(table: Table, column: int) -> str:
    return "l" if column in table.text_columns else "r"


def _column_blocks(table: Table) -> Iterator[list[int]]:
    widths = [_width(table, c) + 2 for c in range(len(table.header))]
    block = [0]
    for column in range(1, len(widths)):
        if len(block) > 1 and sum(widths[c] for c in [*block, column]) > _LINE_CHARACTERS:
            yield block
            block = [0]
        block.append(column)
    yield block


def _row(cells: Sequence[str], columns: Sequence[int]) -> str:
    return " & ".join(_cell(cells[column]) for column in columns) + r" \\"


def _cell(text: str) -> str:
    escaped = re.sub(r"^-(?=[\d.]*$)|(?<=\d )-$", "$-$", _escape(beside_bold(text)).strip())
    escaped = re.sub(r"^\(", "{(}", escaped)
    if _length(text) > _LONGEST_TEXT:
        escaped = rf"\parbox[t]{{0.26\linewidth}}{{\raggedright {_breakable(escaped)}\strut}}"
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


def _breakable(escaped: str) -> str:
    """Lets a line end inside a long name such as weka.classifiers.trees.J48."""
    return re.sub(r"(?<=[a-z][.,/])(?=[A-Za-z])|(?<=\\_)", r"\\allowbreak{}", escaped)


def _escape(text: str) -> str:
    text = unicodedata.normalize("NFC", visible(text))
    return "".join(map(_character, re.sub(r"-(?=-)", "-\0", text)))


def _character(character: str) -> str:
    if character == "\0":  # Keeps two hyphens from becoming a dash.
        return "{}"
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    parts = unicodedata.normalize("NFD", character)
    accented = parts[0].isascii() and set(parts[1:]) <= _ACCENTS and ord(character) < 0x17F
    if character.isascii() or accented or character in _LETTERS:
        return character
    return f"{{[}}U+{ord(character):04X}]"  # It would stop pdfLaTeX.
