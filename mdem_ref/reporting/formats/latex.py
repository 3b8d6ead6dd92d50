"""Floating tables for a paper of one column or two. LaTeX shrinks one that is too wide."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product

from mdem_ref.reporting.document import Best, Document, Table, beside_bold, column_blocks, visible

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
# Sizes in characters and lines. An article's line holds about 80, and one of two columns 54.
# A table may shrink a little.
_MOST_CHARACTERS, _MOST_IN_A_COLUMN, _MOST_LINES, _GAP = 100, 58, 40, 2
_LONGEST_TEXT, _LONGEST_HEADING, _LONGEST_FILTER = 30, 10, 15
# Where a line may end within a name, such as weka.classifiers.trees.J48, once it is escaped.
_BREAK = re.compile(r"(?<=[a-z][.,/])(?=[A-Za-z])|(?<=\\_)|(?<=\w\])|(?<=\w{22})(?=\w{3})")
# A matrix's cell: a figure, its details in small type, and its mark.
_FIGURE = re.compile(r"([+-]?\d[\d.]*)( ± \d[\d.]*)?( \(.*\))?(?: ([+-]))?")
_MOST_FLOATS = 18  # An older LaTeX stops when more than this wait for a page.


def render(document: Document) -> str:
    pieces = [r"% Needs \usepackage{booktabs,graphicx}."]
    for number, text in enumerate(text for table in document.tables for text in _floats(table)):
        if number and number % _MOST_FLOATS == 0:
            pieces.append(r"\clearpage")
        pieces.append(text)
    return "\n".join(pieces)


def _floats(table: Table) -> Iterator[str]:
    """One float, or several for a table that would shrink too far or pass the page's end.

    Each has its own legend and all the notes, since LaTeX may put them on different pages.
    """
    tiers = [table.tiers.get(heading, ("", heading)) for heading in table.header]
    learners = [learner for learner, _ in tiers]
    table = replace(table, header=[heading for _, heading in tiers])
    stacked = table.is_matrix and _is_too_wide(_widths(table, stacked=False))
    names, keys = table.header, _numbered_headings(table) if stacked else {}
    table = replace(table, header=[*names[:1], *(keys.get(name, name) for name in names[1:])])
    widths = _widths(table, stacked)
    blocks = _even_blocks(widths, learners)
    is_wide = any(sum(widths[c] + _GAP for c in block) > _MOST_IN_A_COLUMN for block in blocks)
    kind = "table*" if is_wide else "table"  # They differ only where there are two columns.
    parts = list(product(blocks or [[]], _pages(table, stacked)))
    for number, (columns, rows) in enumerate(parts, 1):
        title = table.title if len(parts) == 1 else f"{table.title} ({number} of {len(parts)})"
        lines = [rf"\begin{{{kind}}}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{5pt}"]
        lines += [rf"\caption{{{_breakable(_escape(title))}}}"]
        lines += [rf"\label{{{table.label}}}"] if table.label and number == 1 else []
        if columns:
            tabular = _tabular(table, learners, columns, rows, stacked)
            lines += [r"\smallskip\sbox0{%", *tabular, "}%"]
            lines += [r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"]
        shown = {names[c] for c in columns[1:]}
        legend = "; ".join(f"{key} {name}" for name, key in keys.items() if name in shown)
        for paragraph in filter(None, [legend and f"{legend}.", " ".join(table.notes)]):
            text = _breakable(_escape(paragraph).replace("+ and -:", "+ and $-$:"))
            lines += [rf"\par\smallskip\parbox{{\linewidth}}{{\sloppy {text}}}"]
        yield "\n".join([*lines, rf"\end{{{kind}}}", ""])


def _is_too_wide(widths: Sequence[int]) -> bool:
    return sum(widths) + _GAP * (len(widths) - 1) > _MOST_CHARACTERS


def _numbered_headings(table: Table) -> dict[str, str]:
    """(1), (2) and so on for every heading, if long ones leave the table too wide."""
    names = dict.fromkeys(table.header[1:])
    is_long = max(map(len, names)) > (_LONGEST_FILTER if table.tiers else _LONGEST_HEADING)
    if is_long and _is_too_wide(_widths(table, stacked=True)):
        return {name: f"({number})" for number, name in enumerate(names, 1)}
    return {}


def _even_blocks(widths: Sequence[int], learners: Sequence[str]) -> list[list[int]]:
    """The fewest runs of columns, as even as can be. A learner's stay together if they fit."""
    if not widths:
        return []
    units = [[0]]
    others = [c for c in range(len(widths)) if not learners[c]]  # A baseline gets no part alone.
    for learner, columns in groupby(range(1, len(widths)), learners.__getitem__):
        own = list(columns)
        is_whole = learner and not _is_too_wide([widths[c] for c in (*others, *own)])
        units += [own] if is_whole else [[c] for c in own]
    sizes = [sum(widths[c] + _GAP for c in unit) - _GAP for unit in units]
    splits = (column_blocks(sizes, most, _GAP) for most in range(_MOST_CHARACTERS + 1))
    return [[c for unit in block for c in units[unit]] for block in min(splits, key=len)]


def _lines(cell: str, stacked: bool) -> list[str]:
    """Where a matrix is crowded, a figure's details go beneath it."""
    parts = _FIGURE.fullmatch(cell) if stacked else None
    return [each.strip() for each in parts.groups()[:3] if each] if parts else [cell]


def _widths(table: Table, stacked: bool) -> list[int]:
    def width(cell: str) -> int:
        first, *small = map(len, _lines(cell, stacked))
        return min(max([first, *(size * 7 // 8 for size in small)]), _LONGEST_TEXT)

    return [max(map(width, column)) for column in zip(table.header, *table.rows, strict=True)]


def _pages(table: Table, stacked: bool) -> Iterator[range]:
    def height(cell: str) -> int:
        return sum(math.ceil(len(line) / _LONGEST_TEXT) for line in _lines(cell, stacked))

    start = lines = 0
    for number, row in enumerate(table.rows):
        needed = max(map(height, row))
        if lines and lines + needed > _MOST_LINES:
            yield range(start, number)
            start, lines = number, 0
        lines += needed
    yield range(start, len(table.rows))


def _tabular(
    table: Table, learners: Sequence[str], columns: Sequence[int], rows: range, stacked: bool
) -> Iterator[str]:
    text_columns = (0,) if table.is_matrix else table.text_columns
    kinds = "".join("l" if column in text_columns else "r" for column in columns)
    yield rf"\begin{{tabular}}{{{kinds}}}\toprule"
    if table.tiers:
        yield _spanning_headings([learners[column] for column in columns])
    yield " & ".join(_cell(table.header[column]) for column in columns) + r" \\"
    for number in rows:
        if number in (rows[0], len(table.rows) - table.totals):
            yield r"\midrule"
        first, *others = (table.rows[number][column] for column in columns)
        cells = (_figure(cell, stacked) if table.is_matrix else _cell(cell) for cell in others)
        yield " & ".join([_cell(first), *cells]) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}%")


def _spanning_headings(learners: Sequence[str]) -> str:
    """Each learner's name once, above its columns, with a rule beneath it."""
    cells, rules, end = [], "", 0
    for learner, own in groupby(learners):
        span = len(list(own))
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{_cell(learner)}}}")
        rules += rf"\cmidrule(lr){{{end + 1}-{end + span}}}" if learner else ""
        end += span
    return " & ".join(cells) + rf" \\{rules}"


def _figure(text: str, stacked: bool) -> str:
    """A matrix's cell. Its mark hangs between the columns, so that the digits stay in line."""
    if not (parts := _FIGURE.fullmatch(text)):
        return _cell(text)
    value = _cell((Best if isinstance(text, Best) else str)(parts[1]))
    details = [each.strip().replace("± ", "±") for each in parts.group(2, 3) if each]
    small = [rf"{{\scriptsize {_escape(each)}}}" for each in details]
    mark = rf"\rlap{{$^{{{parts[4]}}}$}}" if parts[4] else ""
    if small and stacked:
        lines = r"\\[-1pt]".join([value + mark, *small])
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\\[2pt]\end{{tabular}}"
    return r"\,".join([value, *small]) + mark


def _cell(text: str) -> str:
    escaped = re.sub(r"^-(?=[\d.]*$)|(?<=\d )-$", "$-$", _escape(beside_bold(text)).strip())
    escaped = re.sub(r"^\(", "{(}", escaped)
    if len(text) > _LONGEST_TEXT:
        # Further lines are indented, so that none looks like a row of its own.
        escaped = (
            r"\parbox[t]{15em}"
            rf"{{\raggedright\hangindent=1em\hspace{{0pt}}{_breakable(escaped)}\strut}}"
        )
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


def _breakable(escaped: str) -> str:
    return _BREAK.sub(r"\\allowbreak{}", escaped)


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
