"""Telling the header from the comments and titles above it, further headers and side tables."""

import re
from collections import Counter
from typing import NamedTuple

from mdem_ref.base.errors import DataError, note, option, shown, warn
from mdem_ref.base.labels import is_doubtful_label
from mdem_ref.io.csv.tokens import Row, Tokenizer
from mdem_ref.io.numbers import is_missing_marker, is_number
from mdem_ref.io.options import ReadOptions

COMMENT = re.compile(r"\ufeff?\s*(#|%|//|```|\||;\s*[^\W\d][^;]*$)")
_MOST_FURTHER_HEADERS = 4
_ROWS_TO_TELL_LABELS = 10
_MOST_SIDE_ROWS = 30
_YEAR = re.compile(r"(19|20)\d\d")
_DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{1,4}\b")
# What describes a column: a question, or what survey tools write in the place of one.
_DESCRIPTION = re.compile(r'.+ .+\?|(Open-Ended )?Response|\{"ImportId":.*', re.DOTALL)


class Record(NamedTuple):
    """A row of the file's first lines."""

    first_line: int
    last_line: int
    cells: Row
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(cell is not None for cell in self.cells)


def records_of(head: list[str], number: int, tokenizer: Tokenizer) -> list[Record]:
    """The rows of the lines that follow line `number`."""
    records, following = [], iter(head)
    for line in following:
        number, line = number + 1, line.removeprefix("\ufeff")
        if not tokenizer.is_empty(line):
            try:
                fields, spanned = tokenizer.fields(line, following)
            except ValueError:  # The wrong delimiter, or a fault that reading the rows will report.
                break
            last_line = number + len(spanned) - 1
            records.append(Record(number, last_line, list(map(tokenizer.value, fields)), fields))
            number = last_line
    return records


def commonest_width(records: list[Record]) -> int:
    return Counter(len(record.cells) for record in records).most_common(1)[0][0]


def is_comment(record: Record, below: list[Record], has_header: bool, source: str) -> bool:
    """Whether a line that starts with a sign such as # is a comment, and not a header or row."""
    cells, rows = record.cells, [each.cells for each in below]
    if len(cells) != commonest_width(below):
        is_padded = len(cells) > commonest_width(below) and not any(cells[commonest_width(below) :])
        return not is_padded and len(cells) != len(rows[0])
    if not has_header:
        return _names_numbers(cells, rows)
    if _names_numbers(rows[0], rows[1:]):
        return not (cells[0] or "").startswith("%") and record.fields[0].strip() != "#"
    if record.fields[0].startswith("# ") and not any(map(is_number, rows[0])):
        cause = "this starts like a comment, but is taken as the header."
        warn(f"{cause} {option('header_row')} overrides that.", source, record.first_line)
    return False


def from_header(records: list[Record], source: str) -> list[Record]:
    """Drops titles and notes: lines at the top that fill at most half of the columns."""
    used = Counter(record.filled for record in records).most_common(1)[0][0]
    used = max(used, records[len(records) // 2].filled)
    start = 0
    while start < len(records) - 1 and _is_title(records[start], records[start + 1 :], used):
        start += 1
    header, *body = records[start:]
    names = _in_any_order(header.cells)
    again = {
        each.first_line: each.cells
        for each in body
        if (each.cells[0] or "").lower() in ("", *names) and _in_any_order(each.cells) == names
    }
    others = [each.cells for each in body if each.first_line not in again]
    if _looks_like_a_row(header.cells, others):
        raise DataError(
            "this looks like a row of values, where the columns' names should be. Use "
            f"{option('no_header', True)} if there are no names, or give the line that holds them "
            f"with {option('header_row')}.",
            source,
            header.first_line,
        )
    for line, cells in again.items():
        if (
            cells != header.cells
            and line > body[0].first_line
            and _names_numbers(header.cells, others)
        ):
            cause = "the header comes again here, but in another order or spelling. Make it, and"
            raise DataError(f"{cause} the rows below it, match the first.", source, line)
    if start:
        cause = (
            f"taken as the header; the text above it is skipped. {option('header_row')} overrides "
            "that."
        )
        note(cause, source, header.first_line)
    return records[start:]


def _in_any_order(cells: Row) -> list[str]:
    return sorted(map(str.lower, filter(None, cells)))


def _is_title(record: Record, below: list[Record], used: int) -> bool:
    first, fits = record.cells[0], len(record.cells) == len(below[-1].cells)
    if first is None and fits and record.filled == used - 1:  # pandas leaves its index unnamed.
        return False
    if record.filled > 1 and _has_description([each.cells for each in below]):  # Names that span.
        return False
    return 2 * record.filled <= used or ((first or "").startswith("#") and not fits)


def column_of(rows: list[Row], j: int) -> list[str]:
    return [cell for row in rows if j < len(row) and (cell := row[j]) is not None]


def _names_numbers(cells: Row, body: list[Row]) -> bool:
    """Whether a word stands above a column of numbers."""
    for j, name in enumerate(cells):
        if name is not None and not is_number(name) and not is_missing_marker(name):
            below = column_of(body[:50], j)
            if below and all(map(is_number, below)):
                return True
    return False


def _looks_like_a_row(header: Row, body: list[Row]) -> bool:
    numbers = [cell for cell in header if is_number(cell)]
    if len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]:  # pandas' names.
        return False
    if _names_numbers(header, body):
        return False
    recurs = [
        name in column_of(body[:50], j)
        for j, name in enumerate(header)
        if name is not None and not is_number(name)
    ]
    return bool(numbers) or (len(recurs) > 1 and 2 * sum(recurs) > len(recurs))


def refuse_swallowed_rows(header: Record, pieces: list[list[str]], source: str) -> None:
    """Refuses a header whose quotes enclose rows. `pieces` are its lines, cut at delimiters."""
    is_even = all(len(each) == len(header.cells) for each in pieces)
    if is_even and any(is_number(piece) for each in pieces[1:] for piece in each):
        raise DataError(
            f"a quote opens in the header and closes on line {header.last_line}, past lines that "
            f"look like rows. Use {option('quotes', 'none')}, or {option('quotes', 'double')} if "
            "the name is meant.",
            source,
            header.first_line,
        )


def refuse_further_headers(header: Record, records: list[Record], source: str) -> None:
    """Refuses lines of questions, types or units below the names."""
    body = [record for record in records if record.cells != header.cells]
    rows = [record.cells for record in body]
    most = min(_MOST_FURTHER_HEADERS, len(rows) - 1)
    count = int(most > 0 and _completes_names(header.cells, rows[0], rows[1:50]))
    while count < most and _describes_columns(rows, count):
        count += 1
    if not count:
        return
    first, last, start = body[0].first_line, body[count - 1].last_line, body[count].first_line
    example = shown(next((cell for cell in rows[0] if cell and cell not in header.cells), ""))
    if header.fields and COMMENT.match(header.fields[0]):
        raise DataError(
            f"both this line and line {first} ({example}) could be the header. If this one is a "
            f"comment, give {option('header_row', first)}. If it holds the names, give "
            f"{option('first_row', start)}.",
            source,
            header.first_line,
        )
    names = max(header, *body[:count], key=lambda each: len(set(each.cells) - {None}))
    way = f"Skip that with {option('first_row', start)}"
    if names is not header and not any(map(is_number, names.cells)):
        way = f"If that holds the names, give {option('header_row', names.first_line)}"
        way += f" and {option('first_row', start)}" * (names is not body[count - 1])
    if len(set(names.cells) - {None}) < names.filled:
        way = "Join those lines and the header into one, with a different name for each column"
    lines = f"lines {first} {'and' if last == first + 1 else 'to'} {last} look"
    raise DataError(
        f"{f'line {first} looks' if first == last else lines} like more of the header, such as "
        f"questions, units or years ({example}). {way}. If "
        f"the rows do start here, give {option('first_row', first)}, and name words for missing "
        f"with {option('missing')}.",
        source,
        first,
    )


def _completes_names(names: Row, cells: Row, below: list[Row]) -> bool:
    """Whether it has years or words under names that span columns, and no label of a row."""
    pairs = list(zip(names, cells, strict=False))
    own = {j: cell for j, (name, cell) in enumerate(pairs) if cell not in (None, name)}
    if len(own) < 2 or all(j in own for j, (name, _) in enumerate(pairs) if name):
        return False
    columns = {j: column_of(below, j) for j in own}
    if any(cell in columns[j] or not any(map(is_measure, columns[j])) for j, cell in own.items()):
        return False
    return any(j and names[j] is None for j in own) or all(
        _YEAR.fullmatch(cell or "") and not all(map(_YEAR.fullmatch, columns[j]))
        for j, cell in own.items()
    )


def is_measure(text: str) -> bool:
    """Whether it is a number or starts like a date."""
    return is_number(text) or _DATE.match(text) is not None


def _has_description(rows: list[Row]) -> bool:
    """Whether the first row has no number, and a description above a column of answers."""
    cells, below = rows[0], rows[1:]
    if any(cell and is_measure(cell) for cell in cells):
        return False
    described = (j for j, cell in enumerate(cells) if cell and _DESCRIPTION.fullmatch(cell))
    return any(
        cells[j] not in (col := column_of(below, j)) and _are_answers(col) for j in described
    )


def _are_answers(values: list[str]) -> bool:
    """Whether these are numbers or a few recurring labels, and not free text."""
    return len(values) > 3 and (2 * len(set(values)) <= len(values) or is_measure(values[-1]))


def _describes_columns(rows: list[Row], index: int) -> bool:
    """Whether the row has descriptions, words above numbers, or labels that no later row has."""
    cells, below = rows[index], rows[index + 1 :]
    if _has_description(rows[index:]) or (len(cells) > 1 and set(cells) - {None} == {"-"}):
        return True
    surely_rows = below[min(_MOST_FURTHER_HEADERS - 1 - index, len(below) // 2) :]
    words_for_numbers = new_labels = 0
    for j, cell in enumerate(cells):
        if cell is not None and is_doubtful_label(cell):
            return False
        if cell is None or is_missing_marker(cell):
            continue
        if cell in column_of(below[1:] if len(below) > 2 else below, j):
            return False
        values = [text for text in column_of(surely_rows, j) if not is_missing_marker(text)]
        if is_measure(cell):
            if any(map(is_measure, values)):
                return False
        elif values and all(map(is_measure, values)):
            words_for_numbers += 1
        elif len(values) >= _ROWS_TO_TELL_LABELS:
            rare = list(Counter(values).values()).count(1)
            new_labels += 10 * rare <= len(values) and cell not in column_of(below[:1], j)
    if words_for_numbers > 1 or (words_for_numbers and len(below) > 2):
        return True
    return new_labels > 0 if index else new_labels > 1 and 2 * new_labels >= len(cells)


def refuse_side_table(
    header: Record, body: list[Record], options: ReadOptions, source: str
) -> None:
    """Refuses cells that stand apart from the table's columns, and stop short of its last row."""
    names, rows, width = header.cells, [record.cells for record in body], len(header.cells)
    # With no gap, a side table shows by columns that all end within the first few lines.
    few = min(_MOST_SIDE_ROWS, len(rows) // 3)
    edge = next((j for j in range(width, 0, -1) if column_of(rows[few:], j - 1)), 0)
    adjoins = options.class_column is None and sum(map(bool, names[edge:])) > 1
    adjoins = adjoins and few > 1 and all(sum(map(bool, row[edge:])) > 1 for row in rows[:2])
    for j in (j for j in range(1, width) if names[j] is None or (adjoins and j == edge)):
        is_gap = not column_of(rows, j)
        if not any(names[:j]) or (names[j] is None and any(names[j:]) and not is_gap):
            continue
        ignored = set(map(str, options.ignore))
        if options.known or {str(j + 1), names[j] or f"column {j + 1}"} & ignored:
            return
        left, right = ([r for r in body if any(r.cells[s])] for s in (slice(j), slice(j, width)))
        if not right:
            return
        side, columns = (left, range(j + 1)) if len(left) < len(right) else (right, range(j, width))
        if side and len(side) <= (0.8 if is_gap else 0.5) * len(body):
            (line, first, text), *_ = cells = [
                (r.first_line, k + 1, cell)
                for r in (header, *side)
                for k, cell in enumerate(r.cells)
                if cell and k in columns
            ]
            others = f"each of the columns {columns[0] + 1} to" if columns[1:] else "column"
            way = f"give {option('ignore')} for {others} {columns.stop}"
            way += ", the empty one too" * is_gap
            way += f", or name the class with {option('class_column')}" * bool(names[j])
            raise DataError(
                "there seems to be a second table or a remark beside the first, from "
                f"{shown(text)} in column {first} down to line {cells[-1][0]}. Delete it, or "
                f"{way}.",
                source,
                line,
            )
