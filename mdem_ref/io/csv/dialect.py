"""What a CSV file's first lines show: its delimiter, header and decimal mark."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from mdem_ref.base.errors import DataError, note, option, plural, shown, warn
from mdem_ref.io.blocks import Block, with_newline
from mdem_ref.io.csv.headers import (
    COMMENT,
    Record,
    commonest_width,
    from_header,
    is_comment,
    records_of,
    refuse_further_headers,
    refuse_side_table,
    refuse_swallowed_rows,
)
from mdem_ref.io.csv.tokens import IN_SINGLE_QUOTES, QUOTE_RULES, SPACES, Row, Tokenizer
from mdem_ref.io.limits import MAX_ATTRIBUTES
from mdem_ref.io.lines import Lines
from mdem_ref.io.numbers import decimal_mark, is_number
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.survey import UNNAMED_INDEX
from mdem_ref.io.typer import check_names

DELIMITERS = "\t;,|"  # In order of preference: a comma may also be a decimal mark.
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"} | dict.fromkeys(
    ("space", "spaces", "whitespace"), SPACES
)

_SAMPLE_LINES = 300
_LINES_AT_ONCE = 5000
_MOST_COMMENT_LINES = 10_000
_SAMPLE_CHARACTERS = 200_000
_EXCELS_HINT = re.compile(r'"?sep=([\t;,|])"?\s*', re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_RS_BARE_WORDS = {"NA", "NaN", "Inf", "TRUE", "FALSE", "e"}
_ONE_WORD = re.compile(r"\w+")
_NO_ESCAPE_OR_FORMULA = re.compile(r"[^\\=+@?\s-][^\\]*")


def named_delimiter(given: str) -> str:
    mark = _DELIMITER_NAMES.get(given.lower(), given)
    if len(mark) != 1 or mark not in " \t,;|:~^!#$&*/@":
        raise DataError(f"{given!r} cannot be the delimiter. Use a sign like ';', tab or space.")
    return mark


def find_delimiter(head: list[str], quotes: str | None, source: str) -> str:
    text, reading = "".join(head), cache(lambda mark: records_of(head, 0, Tokenizer(mark, quotes)))
    best = max(DELIMITERS, key=lambda mark: _regularity(reading(mark)) if mark in text else 0)
    regularity = _regularity(reading(best))
    if " " in text and _are_spaces_better(reading(SPACES), reading(best), best):
        if regularity:
            note(
                f"spaces are taken to part the values. {option('delimiter')} overrides that.",
                source,
            )
        return SPACES
    return best if regularity else ","


def _are_spaces_better(spaced: list[Record], marked: list[Record], mark: str) -> bool:
    """Whether spaces are the delimiter: they must give even rows, and numbers or three columns."""
    regularity = _regularity(spaced)
    if regularity < max(_regularity(marked), 2 * len(spaced) / 3, 1):
        return False
    fields = (field for record in spaced for field in record.fields if not field.startswith('"'))
    if any(re.search("[,;|]", field) and not is_number(field) for field in fields):
        return False
    digits, digits_otherwise = _digits_in_numbers(spaced), _digits_in_numbers(marked)
    if 2 * _regularity(marked) < len(spaced):
        return digits > digits_otherwise or commonest_width(spaced) > 2
    # Both split every row, as with decimal commas between spaces, or one tab among them.
    is_wider = commonest_width(spaced) >= 2 * commonest_width(marked)
    return digits > 2 * digits_otherwise and (mark != "\t" or is_wider)


def _digits_in_numbers(records: list[Record]) -> int:
    numbers = (cell or "" for record in records[:50] for cell in record.cells if is_number(cell))
    return sum(character.isdigit() for number in numbers for character in number)


def _regularity(records: list[Record]) -> int:
    """How many rows have the commonest width, among those that are split at all."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return max(widths.values(), default=0)


@dataclass(frozen=True)
class Dialect:
    """How a file's lines become rows. `sample` holds the first few hundred."""

    tokenizer: Tokenizer
    names: tuple[str, ...]
    headings: list[str]  # The header's fields, if there is one.
    decimal: str | None  # None if the numbers do not show it.
    lines_before_rows: int
    sample: list[Row]
    one_line_rows: list[Row]  # The first few.
    header_lines: tuple[str, ...]  # The header as it comes again where files were joined.


def find_dialect(lines: Lines, options: ReadOptions) -> Dialect:
    """Reads the first lines, and refuses a file whose dialect is in doubt."""
    source, quotes = lines.source, options.quotes
    if quotes not in (None, *QUOTE_RULES):
        raise DataError(f"the quotes are double, weka or none, not {quotes!r}.")
    if options.first_row and options.first_row <= (options.header_row or 0):
        raise DataError(f"{option('first_row')} must come after {option('header_row')}.")
    if options.last_row:
        if options.last_row < max(options.first_row or 0, (options.header_row or 0) + 1):
            raise DataError(f"{option('last_row')} must not come before the first row.")
        lines.last = options.last_row
    hint = _EXCELS_HINT.fullmatch("".join(lines.peek(1).lines()))
    start = (options.first_row if options.header_row == 0 else options.header_row) or 0
    lines.skip_to(max(start - 1, bool(hint)))
    comments = [] if start else _leading_comments(lines)
    skipped, head = lines.number, _head(lines)
    newline = _line_ending(head)
    head = [line.replace(newline, "\n") for line in head]
    for number, line in enumerate(head, skipped + 1):
        refuse_nul(line, source, number)
    delimiter = hint[1] if hint else None
    delimiter = delimiter if options.delimiter is None else named_delimiter(options.delimiter)
    delimiter = delimiter or find_delimiter(head, quotes, source)
    tokenizer = Tokenizer(delimiter, quotes)
    records = records_of(head, skipped, tokenizer)
    if records and any("'" in line for line in head):
        widest_first = sorted(records, key=lambda record: -len(record.cells))
        tokenizer.width = commonest_width(widest_first)
        records = records_of(head, skipped, tokenizer)
    if comments:
        kept = _after_comments(comments, skipped, records, tokenizer, options, source)
        skipped, head = skipped - len(kept), kept + head
        records = records_of(head, skipped, tokenizer)
    if not records:
        raise DataError(
            "found no header: the file is empty, a quote is never closed (see "
            f"{option('quotes')}), or the values are not parted by commas, semicolons, tabs or "
            "spaces.",
            source,
        )
    if options.header_row == 0:
        header = Record(0, 0, [None] * commonest_width(records), [])
    else:
        header, *records = records if options.header_row else from_header(records, source)
        refuse_side_table(header, records, options, source)
        if options.first_row is None:
            refuse_further_headers(header, records, source)
        elif options.first_row <= header.last_line:
            raise DataError(
                f"{option('first_row')} must come after the header.", source, header.first_line
            )
    records = [record for record in records if record.first_line >= (options.first_row or 0)]
    sample = [record.cells for record in records]
    text = head[header.first_line - skipped - 1 :] if header.first_line else []
    text = list(map(with_newline, text))
    if quotes is None:
        spanned = text[: header.last_line - header.first_line + 1]
        refuse_swallowed_rows(header, list(map(tokenizer.pieces, spanned)), source)
    from_r = _is_from_r(text, delimiter)
    if from_r and _lacks_index_name(header, sample, text):
        header = header._replace(cells=[None, *header.cells], fields=['""', *header.fields])
    names = _names(header, sample, source)
    tokenizer = Tokenizer(delimiter, quotes, options.missing, from_r, newline)
    tokenizer.width = len(names)
    if quotes is None:
        is_like_wekas = _is_like_wekas(records)
        tokenizer.needs_no_quotes = _ONE_WORD if is_like_wekas else _NO_ESCAPE_OR_FORMULA
    lines_before_rows = max(header.last_line, skipped, (options.first_row or 0) - 1)
    lines.skip_to(lines_before_rows)
    return Dialect(
        tokenizer,
        names,
        [tokenizer.standard(field) for field in header.fields[: len(names)]],
        _decimal(records, lines, delimiter, options),
        lines_before_rows,
        sample,
        [record.cells for record in records[:20] if record.first_line == record.last_line],
        _as_repeated(header, text),
    )


def refuse_nul(line: str, source: str, number: int) -> None:
    """Refuses a line with a NUL character. Many in the first line suggest UTF-16."""
    if "\0" not in line:
        return
    if number == 1 and line.count("\0") > max(len(line) // 4, 1):
        cause = f"this is not text. If it is UTF-16, say so with {option('encoding', 'utf-16-le')}."
        raise DataError(cause, source)
    place = line.index("\0")
    cause = f"there is a NUL character after {shown(line[max(place - 20, 0) : place])}. Remove it."
    raise DataError(cause, source, number)


def _leading_comments(lines: Lines) -> list[str]:
    """Takes the lines that start like comments, unless the rows do so too."""
    ahead = lines.peek(1).lines()
    if ahead and (COMMENT.match(ahead[0]) or not ahead[0].strip()):
        ahead = lines.peek(_MOST_COMMENT_LINES).lines()
    count = next((i for i, line in enumerate(ahead) if line.strip() and not COMMENT.match(line)), 0)
    return lines.take(count).lines()


def _after_comments(
    lines: list[str],
    last_line: int,
    below: list[Record],
    tokenizer: Tokenizer,
    options: ReadOptions,
    source: str,
) -> list[str]:
    """Those of the lines that prove to be the header or rows, though they start like comments."""
    first_line, count = last_line - len(lines) + 1, len(lines)
    while count and below:
        if lines[count - 1].strip():
            record = records_of([lines[count - 1]], first_line + count - 2, tokenizer)
            if not record or is_comment(record[0], below, options.header_row != 0, source):
                break
            below = record + below
        count -= 1
    if count:
        cause = f"{plural(count, 'comment line')} above the data skipped."
        note(
            f"{cause} {option('header_row')} or {option('first_row')} overrides that.",
            source,
            first_line,
        )
    return lines[count:]


def _is_like_wekas(records: list[Record]) -> bool:
    """Whether every text with a space or an apostrophe is in single quotes, as Weka writes it."""
    fields = (field.strip() for record in records for field in record.fields)
    return not any((" " in f or "'" in f) and not IN_SINGLE_QUOTES.fullmatch(f) for f in fields)


def _is_from_r(text: list[str], delimiter: str) -> bool:
    """Whether every name and label is in quotes, as R writes them. A bare NA is then missing."""
    if not text or _QUOTED.sub("", text[0]).strip(f"{delimiter}\n"):
        return False
    body = "".join(line for line in text[1:] if line != text[0])
    bare, quoted = _QUOTED.subn("", body)
    words = set(re.findall(r"[^\W\d]+", bare))
    return words <= _RS_BARE_WORDS and bool(quoted or words & {"TRUE", "FALSE"})


def _lacks_index_name(header: Record, sample: list[Row], text: list[str]) -> bool:
    """Whether each row starts with a name that has no heading, as from R's write.table."""
    longer = all(len(row) == len(header.cells) + 1 and row[-1] for row in sample)
    return longer and text[1].startswith('"')


def _as_repeated(header: Record, text: list[str]) -> tuple[str, ...]:
    """The header's line as it may recur; empty if a row could equal it, as with pandas' 0,1,2."""
    if (
        header.filled < 2
        or header.last_line > header.first_line
        or all(cell is None or is_number(cell) for cell in header.cells)
    ):
        return ()
    return text[0], f"\ufeff{text[0]}", text[0].rstrip("\n")


def _head(lines: Lines) -> list[str]:
    count = 5
    while count < _SAMPLE_LINES and len(lines.peek(count).data) < _SAMPLE_CHARACTERS:
        count *= 2
    head = lines.peek(count).as_written()
    if any(line.count(mark) > 2 * MAX_ATTRIBUTES for line in head[:1] for mark in DELIMITERS):
        raise DataError(f"there are more columns than the limit, {MAX_ATTRIBUTES:,}.", lines.source)
    return head


def _line_ending(head: list[str]) -> str:
    """The ending of the first line that does not end inside quotes."""
    quotes = accumulate(line.count('"') for line in head)
    line = next((line for line, count in zip(head, quotes, strict=True) if count % 2 == 0), "")
    return line[len(line.rstrip("\r\n")) :] or "\n"


def _names(header: Record, sample: list[Row], source: str) -> tuple[str, ...]:
    cells = header.cells.copy()
    while len(cells) > 1 and cells[-1] is None:  # Spreadsheets save empty columns at the right.
        if any(len(row) >= len(cells) and row[len(cells) - 1] is not None for row in sample):
            break
        cells.pop()
    if header.first_line and cells[0] is None and UNNAMED_INDEX not in cells:
        cells[0] = UNNAMED_INDEX
    names = tuple(cell or f"column {j}" for j, cell in enumerate(cells, 1))
    check_names(names, source, header.first_line)
    return names


def _decimal(
    records: list[Record], lines: Lines, delimiter: str, options: ReadOptions
) -> str | None:
    if options.decimal is not None:
        mark = {"point": ".", "comma": ","}.get(options.decimal, options.decimal)
        if mark not in (".", ","):
            raise DataError(f"the decimal mark is '.' or ',', not {options.decimal!r}.")
        return mark
    source, texts = lines.source, _first_lines(records)
    needed, doubtful = decimal_mark(texts)
    if needed is None:
        texts = _first_lines(records + _rows_with_fractions(lines, delimiter, options))
        needed, doubtful = decimal_mark(texts)
    if doubtful is not None and needed is None and (doubt := decimal_doubt(doubtful, delimiter)):
        raise DataError(doubt, source, texts[doubtful])
    if needed == "," and doubtful is not None and "." in doubtful:
        cause = f"with decimal commas, the point in {shown(doubtful)} marks thousands."
        warn(f"{cause} {option('decimal', 'point')} overrides that.", source, texts[doubtful])
    return needed


def decimal_doubt(number: str, delimiter: str) -> str | None:
    """Why a number that reads both ways is refused; None if its point may pass as decimal."""
    if "," not in number and delimiter != ";":
        return None
    return (
        f"{shown(number)} may have decimals or a thousands mark. "
        f"Give the decimal mark with {option('decimal', 'point')} or {option('decimal', 'comma')}."
    )


def fraction_pattern(delimiter: str) -> re.Pattern[str]:
    """Finds what may be a number with a decimal mark."""
    return re.compile(r'\.\d|,\d++[ \xa0]?[%€]?"' if delimiter == "," else r"[.,]\d")


def may_hold_fractions(block: Block, delimiter: str) -> bool:
    """As `fraction_pattern` finds, or more. A pattern that starts with one sign is far quicker."""
    after_a_comma = rb',\d++[^",\n]{0,5}+"' if delimiter == "," else rb",\d"
    return any(
        sign in block.data and re.search(pattern, block.data)
        for sign, pattern in ((b".", rb"\.\d"), (b'"' if delimiter == "," else b",", after_a_comma))
    )


def _first_lines(records: list[Record]) -> dict[str, int]:
    return {cell: r.first_line for r in records[::-1] for cell in r.cells if cell is not None}


def _rows_with_fractions(lines: Lines, delimiter: str, options: ReadOptions) -> list[Record]:
    """Later rows that may show the decimal mark, for when the first have only whole numbers."""
    fraction, tokenizer = fraction_pattern(delimiter), Tokenizer(delimiter, options.quotes)
    records: list[Record] = []
    characters = 0
    if lines.lacks(b'."' if delimiter == "," else b".,"):
        return records
    while characters < _SAMPLE_CHARACTERS and (block := lines.take(_LINES_AT_ONCE)):
        if may_hold_fractions(block, delimiter):
            for number, line in enumerate(block.lines(), lines.number - len(block)):
                if characters < _SAMPLE_CHARACTERS and fraction.search(line):
                    characters += len(line)
                    records += records_of([line], number, tokenizer)
    return records
