"""Floating tables to paste into a paper. They need booktabs and nothing else."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
# What fits an article's page. Widths are in points, of Computer Modern at \footnotesize.
_LINE_WIDTH, _PAGE_LINES = 345, 44
_LONGEST_TEXT, _HANGING_INDENT = 130, 9
_BREAK = r"(?<=[a-z][.,/])(?=[A-Za-z])"
_WIDTHS = {
    **dict.fromkeys("il.,:;'![]", 2.4),
    **dict.fromkeys("fj -", 2.9),
    **dict.fromkeys("Irst()", 3.4),
    **dict.fromkeys("cez", 3.8),
    **dict.fromkeys("0123456789ago/", 4.3),
    **dict.fromkeys("bdhknpquvxy", 4.8),
    **dict.fromkeys("mMW%#", 8.0),
}
_OTHER_WIDTH, _BOLD_STRETCH, _MARK_WIDTH = 6.7, 1.16, 5.7
_SD_SHRINK, _SD_OVERHANG = 0.94, 4  # An SD beneath its figure reaches under the mark.
_FIGURE = re.compile(r"(-?\d[\d.]*)(?: ± (\d[\d.]*))?(?: ([+-]))?")
_MOST_FLOATS = 18  # An older LaTeX stops when more than this wait for a page.


def render(document: Document) -> str:
    pieces = ["% Needs \\usepackage{booktabs}."]
    for number, text in enumerate(text for table in document.tables for text in _floats(table)):
        if number and number % _MOST_FLOATS == 0:
            pieces.append(r"\clearpage")
        pieces.append(text)
    return "\n".join(pieces)


@dataclass(frozen=True)
class _Setting:
    """How tightly a table is set."""

    padding: float = 4  # On each side of a cell.
    sd_beneath: bool = False
    wrapped_width: int = 90  # Of a text that is too long for one line.
    longest_text: int = _LONGEST_TEXT


_SETTINGS = (
    _Setting(),
    _Setting(padding=2.5),
    _Setting(sd_beneath=True),
    _Setting(padding=2.5, sd_beneath=True),
    _Setting(padding=2.5, sd_beneath=True, longest_text=90),
    _Setting(padding=2.5, sd_beneath=True, wrapped_width=70, longest_text=70),
)


def _floats(table: Table) -> Iterator[str]:
    table, setting = _fitted(table)
    parts = [
        (columns, rows)
        for columns in _column_blocks(table, setting)
        for rows in _pages(table, setting)
    ]
    for number, (columns, rows) in enumerate(parts, 1):
        title = table.title if len(parts) == 1 else f"{table.title} ({number} of {len(parts)})"
        lines = [r"\begin{table}[htbp]"]
        lines += [rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{setting.padding:g}pt}}"]
        lines += [rf"\caption{{{_breakable(_escape(title))}}}"]
        lines += [rf"\label{{{table.label}}}"] if table.label and number == 1 else []
        lines += [r"\smallskip", *(_tabular(table, setting, columns, rows) if table.header else [])]
        if table.notes and number == len(parts):
            notes = " ".join(map(_escape, table.notes)).replace("+ and -:", "+ and $-$:")
            lines += [rf"\par\smallskip\parbox{{\linewidth}}{{\sloppy {_breakable(notes)}}}"]
        yield "\n".join([*lines, r"\end{table}", ""])


def _fitted(table: Table) -> tuple[Table, _Setting]:
    """Sets it ever tighter until it fits. At last, a matrix's longest headings become numbers."""
    places = range(1, len(table.header)) if table.is_matrix else ()
    longest = sorted(places, key=lambda place: -_length(table.header[place]))
    for count in range(len(longest) + 1):
        keys = {place: f"({n})" for n, place in enumerate(sorted(longest[:count]), 1)}
        header = [keys.get(place, heading) for place, heading in enumerate(table.header)]
        legend = "; ".join(f"{key} {table.header[place]}" for place, key in keys.items())
        keyed = replace(table, header=header, notes=[f"{legend}."] * bool(keys) + [*table.notes])
        for setting in _SETTINGS:
            if len(list(_column_blocks(keyed, setting))) == 1:
                return keyed, setting
    return table, _Setting(sd_beneath=True)


def _pages(table: Table, setting: _Setting) -> Iterator[range]:
    def height(cell: str) -> int:
        if table.is_matrix and (parts := _FIGURE.fullmatch(cell)):
            return 2 if parts[2] and setting.sd_beneath else 1
        return math.ceil(_length(cell) / box) if (box := _box_width(cell, setting)) else 1

    start = lines = 0
    for number, row in enumerate(table.rows):
        needed = max(map(height, row))
        if lines and lines + needed > _PAGE_LINES:
            yield range(start, number)
            start, lines = number, 0
        lines += needed
    yield range(start, len(table.rows))


def _tabular(table: Table, setting: _Setting, columns: Sequence[int], rows: range) -> Iterator[str]:
    def is_figures(column: int) -> bool:
        return column > 0 if table.is_matrix else column not in table.text_columns

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    def plain(row: Sequence[str]) -> str:
        return line([_cell(row[column], setting) for column in columns])

    # A mark hangs in a gap of its own, so that the digits of a column stay in line.
    gap = rf"@{{\hspace{{{_MARK_WIDTH + 2 * setting.padding:g}pt}}}}"
    marked = {column for column in columns if _is_marked(table, column)}
    kinds = (("r" if is_figures(c) else "l") + gap * (c in marked) for c in columns)
    yield from (rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\toprule", plain(table.header))
    for number in rows:
        if number in (rows[0], len(table.rows) - table.totals):
            yield r"\midrule"
        row = table.rows[number]
        if not table.is_matrix:
            yield plain(row)
            continue
        figures = (_figure(row[c], setting, c in marked) for c in columns[1:])
        yield line([_cell(row[0], setting), *figures])
    yield from (r"\bottomrule", r"\end{tabular}")


def _figure(text: str, setting: _Setting, in_marked_column: bool) -> str:
    if not (parts := _FIGURE.fullmatch(text)):
        return _cell(text, setting)
    value = _cell((Best if isinstance(text, Best) else str)(parts[1]), setting)
    sd = rf"{{\scriptsize$\pm${parts[2]}}}" if parts[2] else ""
    mark = rf"\rlap{{$^{{{parts[3]}}}$}}" if parts[3] else ""
    if sd and setting.sd_beneath:
        sd += rf"\kern-{_SD_OVERHANG}pt" * in_marked_column
        return (
            rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}{mark}\\[-1pt]{sd}\\[2pt]\end{{tabular}}"
        )
    return value + r"\," * bool(sd) + sd + mark


def _is_marked(table: Table, column: int) -> bool:
    cells = (row[column] for row in table.rows)
    return table.is_matrix and column > 0 and any(cell.endswith((" +", " -")) for cell in cells)


def _width(table: Table, setting: _Setting, column: int) -> float:
    marked = _is_marked(table, column)

    def width(text: str, is_figure: bool) -> float:
        stretch = _BOLD_STRETCH if isinstance(text, Best) else 1
        if is_figure and (parts := _FIGURE.fullmatch(text)):
            value = stretch * _length(parts[1])
            sd = _SD_SHRINK * _length(f"±{parts[2]}") if parts[2] else 0
            return max(value, sd - _SD_OVERHANG * marked) if setting.sd_beneath else value + sd + 2
        return _box_width(text, setting) or stretch * _length(beside_bold(text))

    widths = [width(row[column], table.is_matrix and column > 0) for row in table.rows]
    widest = max([width(table.header[column], False), *widths])
    return widest + _MARK_WIDTH * marked + 2 * setting.padding


def _box_width(text: str, setting: _Setting) -> int | None:
    """None for a text that stays on one line. A box is as wide as a long word needs, if it can."""
    if (length := _length(beside_bold(text))) <= setting.longest_text:
        return None
    word = max(map(_length, re.split(rf"[ -]|{_BREAK}|(?<=_)", text)))
    width = max(setting.wrapped_width, min(math.ceil(word) + _HANGING_INDENT, _LONGEST_TEXT))
    return width if width < length else None


def _length(text: str) -> float:
    return sum(_WIDTHS.get(character, _OTHER_WIDTH) for character in text)


def _column_blocks(table: Table, setting: _Setting) -> Iterator[list[int]]:
    widths = [_width(table, setting, c) for c in range(len(table.header))]
    block = [0]
    for column in range(1, len(widths)):
        if len(block) > 1 and sum(widths[c] for c in [*block, column]) > _LINE_WIDTH:
            yield block
            block = [0]
        block.append(column)
    yield block


def _cell(text: str, setting: _Setting) -> str:
    escaped = re.sub(r"^-(?=[\d.]*$)|(?<=\d )-$", "$-$", _escape(beside_bold(text)).strip())
    escaped = re.sub(r"^\(", "{(}", escaped)
    if width := _box_width(text, setting):
        # Further lines are indented, so that none looks like a row of its own.
        escaped = (
            rf"\parbox[t]{{{width}pt}}"
            rf"{{\raggedright\hangindent=1em\hspace{{0pt}}{_breakable(escaped)}\strut}}"
        )
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


def _breakable(escaped: str) -> str:
    """Lets a line end inside a long name such as weka.classifiers.trees.J48."""
    return re.sub(rf"{_BREAK}|(?<=\\_)", r"\\allowbreak{}", escaped)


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
