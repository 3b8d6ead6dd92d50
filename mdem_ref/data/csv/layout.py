"""What a CSV file's first lines show: its delimiter, header and decimal mark."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from mdem_ref.core.errors import DataError, warn
from mdem_ref.data.csv.numbers import decimal_mark, is_number
from mdem_ref.data.csv.tokens import Row, Tokenizer
from mdem_ref.data.limits import MAX_ATTRIBUTES
from mdem_ref.data.names import first_repeat, shown
from mdem_ref.data.options import DataOptions
from mdem_ref.data.survey import UNNAMED_INDEX
from mdem_ref.data.text.lines import Lines

_DELIMITERS = "\t;,|"  # In order of preference: a comma may also be a decimal mark.
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 200_000
_EXCELS_HINT = re.compile(r'"?sep=([\t;,|])"?\s*', re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_RS_BARE_WORDS = {"NA", "NaN", "Inf", "TRUE", "FALSE", "e"}


@dataclass
class CsvLayout:
    tokenizer: Tokenizer
    names: tuple[str, ...]
    decimal: str | None  # None if the numbers do not show it.
    lines_before_rows: int
    sample: list[Row]
    header_lines: tuple[str, ...]  # The header as it comes again where files were joined.
    header_recurs: bool = False

    def rows_among(self, block: list[str]) -> list[int]:
        """The places of the lines that are neither empty nor the header again."""
        is_empty = self.tokenizer.is_empty
        filled = [i for i, line in enumerate(block) if not is_empty(line)]
        if not any(line in block for line in self.header_lines):
            return filled
        self.header_recurs = True
        return [i for i in filled if block[i] not in self.header_lines]


class _Record(NamedTuple):
    first_line: int
    last_line: int
    cells: Row

    @property
    def filled(self) -> int:
        return sum(cell is not None for cell in self.cells)


def find_layout(lines: Lines, options: DataOptions) -> CsvLayout:
    source = lines.source
    hint = _EXCELS_HINT.fullmatch("".join(lines.peek(1)))
    skipped = len(lines.take(max((options.header_row or 0) - 1, bool(hint))))
    head = _head(lines)
    if any("\0" in line for line in head):
        cause = "this is not text. If it is UTF-16, say so with --encoding utf-16-le."
        raise DataError(cause, source)
    marks = hint[1] if hint else _DELIMITERS
    marks = marks if options.delimiter is None else _delimiter(options.delimiter)
    readings = {mark: _records(head, skipped, Tokenizer(mark)) for mark in marks}
    delimiter = max(readings, key=lambda mark: _regularity(readings[mark]))
    if not _regularity(readings[delimiter]) and len(marks) > 1:
        delimiter = ","
    if not (records := readings[delimiter]):
        raise DataError(
            "found no header: the file is empty, a quote is never closed, or the values are not "
            "parted by commas, semicolons or tabs.",
            source,
        )
    if options.header_row == 0:
        header = _Record(0, 0, [None] * len(records[0].cells))
    else:
        header, *records = records if options.header_row else _from_header(records, source)
    sample = [record.cells for record in records]
    text = head[header.first_line - skipped - 1 :] if header.first_line else []
    from_r = _is_from_r(text, delimiter)
    if from_r and _lacks_index_name(header, sample, text):
        header = header._replace(cells=[None, *header.cells])
    return CsvLayout(
        Tokenizer(delimiter, options.missing, from_r),
        _names(header, sample, source),
        _decimal(records, lines, delimiter, options),
        max(header.last_line, skipped),
        sample,
        _as_repeated(header, text),
    )


def _is_from_r(text: list[str], delimiter: str) -> bool:
    """R puts every name and label in quotes, so its bare NA is no label."""
    if not text or _QUOTED.sub("", text[0]).strip(f"{delimiter}\n"):
        return False
    body = "".join(line for line in text[1:] if line != text[0])
    bare, quoted = _QUOTED.subn("", body)
    words = set(re.findall(r"[^\W\d]+", bare))
    return words <= _RS_BARE_WORDS and bool(quoted or words & {"TRUE", "FALSE"})


def _lacks_index_name(header: _Record, sample: list[Row], text: list[str]) -> bool:
    """As R's write.table leaves a file: each row starts with a name that has no column."""
    longer = all(len(row) == len(header.cells) + 1 and row[-1] for row in sample)
    return longer and text[1].startswith('"')


def _as_repeated(header: _Record, text: list[str]) -> tuple[str, ...]:
    """Nothing for a header that a real row might equal, such as pandas' 0,1,2."""
    if (
        header.filled < 2
        or header.last_line > header.first_line
        or all(cell is None or is_number(cell) for cell in header.cells)
    ):
        return ()
    return text[0], f"\ufeff{text[0]}", text[0].rstrip("\n")


def _head(lines: Lines) -> list[str]:
    count = 5
    while count < _SAMPLE_LINES and sum(map(len, lines.peek(count))) < _SAMPLE_CHARACTERS:
        count *= 2
    head = lines.peek(count)
    if any(line.count(mark) > 2 * MAX_ATTRIBUTES for line in head[:1] for mark in _DELIMITERS):
        raise _too_wide(lines.source)
    return head


def _too_wide(source: str) -> DataError:
    return DataError(f"there are more columns than the limit, {MAX_ATTRIBUTES:,}.", source)


def _delimiter(given: str) -> str:
    mark = _DELIMITER_NAMES.get(given.lower(), given)
    if len(mark) != 1 or mark not in "\t,;|:~^!#$&*/@":
        raise DataError(f"{given!r} cannot be the delimiter. Use one sign, such as ';', or tab.")
    return mark


def _records(head: list[str], number: int, tokenizer: Tokenizer) -> list[_Record]:
    records, following = [], iter(head)
    for line in following:
        number, line = number + 1, line.removeprefix("\ufeff")
        if not tokenizer.is_empty(line):
            try:
                cells, span = tokenizer.row(line, following)
            except ValueError:  # The wrong delimiter, or a fault that reading the rows will report.
                break
            records.append(_Record(number, number + span - 1, cells))
            number += span - 1
    return records


def _regularity(records: list[_Record]) -> int:
    """How many rows have the commonest width, among those that are split at all."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return max(widths.values(), default=0)


def _from_header(records: list[_Record], source: str) -> list[_Record]:
    """Drops titles and notes: lines at the top that fill at most half of the columns."""
    used = Counter(record.filled for record in records).most_common(1)[0][0]
    used = max(used, records[len(records) // 2].filled)
    start = 0
    while start < len(records) - 1 and _is_title(records[start], records[-1], used):
        start += 1
    header, *body = records[start:]
    if _looks_like_a_row(header.cells, [each.cells for each in body if each.cells != header.cells]):
        raise DataError(
            "this looks like a row of values, where the columns' names should be. Use --no-header "
            "if there are no names, or give the line that holds them with --header-row.",
            source,
            header.first_line,
        )
    if start:
        cause = "taken as the header; the text above it is skipped. --header-row overrides that."
        warn(cause, source, header.first_line)
    return records[start:]


def _is_title(record: _Record, last: _Record, used: int) -> bool:
    first, fits = record.cells[0], len(record.cells) == len(last.cells)
    if first is None and fits and record.filled == used - 1:  # pandas leaves its index unnamed.
        return False
    return 2 * record.filled <= used or ((first or "").startswith("#") and not fits)


def _looks_like_a_row(header: Row, body: list[Row]) -> bool:
    numbers = [cell for cell in header if is_number(cell)]
    if len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]:  # pandas' names.
        return False
    recurs = []
    for j, name in enumerate(header):
        below = [row[j] for row in body[:50] if j < len(row) and row[j] is not None]
        if name is not None and not is_number(name):
            if below and all(map(is_number, below)):
                return False
            recurs.append(name in below)
    return bool(numbers) or (len(recurs) > 1 and 2 * sum(recurs) > len(recurs))


def _names(header: _Record, sample: list[Row], source: str) -> tuple[str, ...]:
    cells = header.cells.copy()
    if len(cells) > MAX_ATTRIBUTES:
        raise _too_wide(source)
    while len(cells) > 1 and cells[-1] is None:  # Spreadsheets save empty columns at the right.
        if any(len(row) >= len(cells) and row[len(cells) - 1] is not None for row in sample):
            break
        cells.pop()
    if header.first_line and cells[0] is None and UNNAMED_INDEX not in cells:
        cells[0] = UNNAMED_INDEX
    names = tuple(cell or f"column {j}" for j, cell in enumerate(cells, 1))
    if (repeat := first_repeat(names)) is not None:
        cause = f"two columns have the name {shown(repeat)}. Rename one."
        raise DataError(cause, source, header.first_line)
    return names


def _decimal(
    records: list[_Record], lines: Lines, delimiter: str, options: DataOptions
) -> str | None:
    if options.decimal is not None:
        mark = {"point": ".", "comma": ","}.get(options.decimal, options.decimal)
        if mark not in (".", ","):
            raise DataError(f"the decimal mark is '.' or ',', not {options.decimal!r}.")
        return mark
    source, texts = lines.source, _first_lines(records)
    needed, doubtful = decimal_mark(texts)
    if needed is None:
        texts = _first_lines(records + _rows_with_fractions(lines, delimiter))
        needed, doubtful = decimal_mark(texts)
    if doubtful is not None and needed is None and ("," in doubtful or delimiter == ";"):
        raise DataError(
            f"{shown(doubtful)} may have decimals or a thousands mark. "
            "Give the decimal mark with --decimal point or --decimal comma.",
            source,
            texts[doubtful],
        )
    if needed == "," and doubtful is not None and "." in doubtful:
        cause = f"with decimal commas, the point in {shown(doubtful)} marks thousands."
        warn(f"{cause} --decimal point overrides that.", source, texts[doubtful])
    return needed


def _first_lines(records: list[_Record]) -> dict[str, int]:
    return {cell: r.first_line for r in records[::-1] for cell in r.cells if cell is not None}


def _rows_with_fractions(lines: Lines, delimiter: str) -> list[_Record]:
    """A sample from however far down, since the first rows may hold only whole numbers."""
    signs, comma = ('."', r',\d++"') if delimiter == "," else (".,", r",\d")
    fraction, tokenizer = re.compile(rf"\.\d|{comma}"), Tokenizer(delimiter)
    records: list[_Record] = []
    characters = 0
    while characters < _SAMPLE_CHARACTERS and (block := lines.take(_SAMPLE_LINES)):
        text = "".join(block)
        if any(sign in text for sign in signs) and fraction.search(text):
            for number, line in enumerate(block, lines.number - len(block)):
                if characters < _SAMPLE_CHARACTERS and fraction.search(line):
                    characters += len(line)
                    records += _records([line], number, tokenizer)
    return records
