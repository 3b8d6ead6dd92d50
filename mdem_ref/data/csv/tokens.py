"""CSV's cells, in double quotes as spreadsheets write them or single quotes as Weka does."""

import re
from collections.abc import Iterator, Sequence

from mdem_ref.data.arff.tokens import unquoted

Row = list[str | None]
_PADDING = " \t\n\xa0\x1a"
_MAX_LINES_IN_A_CELL = 1000


class Tokenizer:
    def __init__(self, delimiter: str, missing: Sequence[str] = (), from_r: bool = False) -> None:
        self.delimiter = delimiter
        self.plain_missing = ("", "?", "NA") if from_r else ("", "?")  # R quotes a label "NA".
        self._missing_in_quotes = {"", "?", *missing}
        self._missing = {*self.plain_missing, *missing}
        self._nothing = f'{_PADDING}{delimiter}"'
        mark, pad = re.escape(delimiter), "[ \xa0]*+" if delimiter == "\t" else "[ \t\xa0]*+"
        self._cell = re.compile(
            rf"""{pad}(?:"((?:[^"]++|"")*+)"{pad}|('(?:[^'\\\n]|\\.)*+'){pad}|(?!")([^{mark}\n]*+))"""
            rf"({mark}|\n?\Z)"
        )
        self._open_cell = re.compile(rf'{pad}"(?:[^"]++|"")*+\Z')

    def is_empty(self, line: str) -> bool:
        return not line.strip(self._nothing)

    def row(self, line: str, following: Iterator[str]) -> tuple[Row, int]:
        """A row, and the number of lines that it spans. Raises ValueError with the cause."""
        if '"' not in line and "'" not in line:
            texts = (piece.strip(_PADDING) for piece in line.split(self.delimiter))
            return [None if text in self._missing else text for text in texts], 1
        cells: Row = []
        position, span = 0, 1
        while True:
            if match := self._cell.match(line, position):
                cells.append(self._value(*match.groups()[:3]))
                position = match.end()
                if match[4] != self.delimiter:
                    return cells, span
            elif not self._open_cell.match(line, position):
                raise ValueError(
                    "text follows a closing quote, or a quote is never closed. "
                    'Write a quote inside quotes twice, as in "a 2"" plank".'
                )
            elif span < _MAX_LINES_IN_A_CELL and (more := next(following, "")):
                line, span = line + more, span + 1
            else:
                raise ValueError("a quote is never closed. Close it, or remove it.")

    def lone_value(self, piece: str) -> Row | None:
        """What lies between two delimiters, unless it may be part of a longer quoted cell."""
        match = self._cell.fullmatch(piece)
        if match is None or (match[3] or "").startswith("'"):
            return None
        return [self._value(*match.groups()[:3])]

    def _value(self, double: str | None, single: str | None, bare: str | None) -> str | None:
        if single is not None:
            return unquoted(single)
        if double is not None:
            text = double.replace('""', '"')
            return None if text in self._missing_in_quotes else text
        text = (bare or "").strip(_PADDING)
        return None if text in self._missing else text
