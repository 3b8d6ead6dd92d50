"""CSV from a pipe, in one pass and as its rows arrive. A saved model gives the columns' types.

Nothing here looks at how many rows happen to be there, so the result never depends on that.
"""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, warn
from mdem_ref.data.arff.header import ARFF_KEYWORD
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.columns import CsvColumn, date_doubt
from mdem_ref.data.csv.delimiters import DELIMITERS, named_delimiter
from mdem_ref.data.csv.headers import records_of
from mdem_ref.data.csv.layout import (
    CsvLayout,
    decimal_doubt,
    find_layout,
    fraction_pattern,
    may_hold_fractions,
)
from mdem_ref.data.csv.numbers import (
    are_codes,
    decimal_mark,
    is_missing_marker,
    label_value,
    parse_number,
)
from mdem_ref.data.csv.reader import announce_readings, new_columns
from mdem_ref.data.csv.rows import Rows, no_rows, read_rows
from mdem_ref.data.csv.tokens import SPACES, Tokenizer
from mdem_ref.data.dataset import Dataset, build_frame
from mdem_ref.data.limits import MAX_LINES_IN_A_CELL, rows_per_chunk
from mdem_ref.data.names import find_class, match_names, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.cells import number_text
from mdem_ref.data.text.dates import date_pattern, likely_patterns
from mdem_ref.data.text.fast_path import Cells, Column, cells_of
from mdem_ref.data.text.lines import Lines

_LINES_TO_FIND_THE_HEADER = 20
_LINES_TO_TELL_THE_DECIMAL_MARK = 300


def live_layout(lines: Lines, options: ReadOptions) -> CsvLayout | None:
    """From the header and the first row. None if no line at the top names the known columns."""
    if not options.known or (found := _with_header(lines, options)) is None:
        return None
    options = found
    top = max(options.header_row or 0, (options.first_row or 1) - 1)
    delimiter = named_delimiter(options.delimiter or ",")
    tokenizer, rows = Tokenizer(delimiter, options.quotes), list[str]()
    for line in islice(lines.ahead(), top, top + MAX_LINES_IN_A_CELL):
        rows.append(line)
        if options.delimiter is None or records_of(rows, 0, tokenizer):
            break
    head = lines.peek_block(top + len(rows))
    layout = find_layout(
        Lines(lambda: iter([head]), lines.source), replace(options, decimal=options.decimal or ".")
    )
    if options.live_if and not options.live_if(layout.names):
        return None
    return layout if options.decimal else replace(layout, decimal=None)


def _with_header(lines: Lines, options: ReadOptions) -> ReadOptions | None:
    """The options, with the header's line and the delimiter that parts the known names in it."""
    names = [attribute.name for attribute in options.known]
    marks = DELIMITERS + SPACES if options.delimiter is None else named_delimiter(options.delimiter)
    has_text = False
    top = islice(lines.ahead(), options.header_row or _LINES_TO_FIND_THE_HEADER)
    for number, line in enumerate(top, 1):
        if ARFF_KEYWORD.match(line):
            return None
        if options.header_row == 0:
            return options if line.strip()[:1] not in "#%" else None
        for mark in marks if number >= (options.header_row or 0) else ():
            records = records_of([line], 0, Tokenizer(mark, options.quotes))
            cells = [cell or "" for record in records for cell in record.cells]
            is_comment = line.startswith("%") and not any(name.startswith("%") for name in names)
            # The class may be left out.
            if not is_comment and len(match_names(names, cells)) >= max(len(names) - 1, 1):
                if has_text and not options.header_row:
                    warn("taken as the header; the text above it is skipped.", lines.source, number)
                return replace(options, header_row=number, delimiter=mark)
        has_text |= bool(line.strip()) and not line.lower().startswith(("sep=", '"sep='))
    return None


def read_live_csv(
    lines: Lines, layout: CsvLayout, name: str, options: ReadOptions, chunk_rows: int
) -> Iterator[Dataset]:
    """At least one chunk. Each has the rows that had arrived, and lists only their labels."""
    reader, found_rows = _Reader(lines, layout, name, options), False
    lines.skip_to(layout.lines_before_rows)
    for chunk in lines.parsed(rows_per_chunk(chunk_rows, len(layout.names)), reader.chunk):
        if len(chunk):
            found_rows = True
            yield chunk
    if not found_rows:
        yield reader.dataset(no_rows(len(layout.names), options.keep_text))


class _Reader:
    def __init__(self, lines: Lines, layout: CsvLayout, name: str, options: ReadOptions) -> None:
        self._lines, self._layout, self._name, self._options = lines, layout, name, options
        places = match_names([attribute.name for attribute in options.known], layout.names)
        self._known = {places[each.name]: each for each in options.known if each.name in places}
        others = [j for j in range(len(layout.names)) if j not in self._known]
        if others and not (target := options.known[-1]).name:  # Python saves no name for a class.
            is_named = options.class_column != ReadOptions.class_column
            j = find_class(layout.names, options, lines.source) if is_named else others[-1]
            self._known.setdefault(j, replace(target, name=layout.names[j]))
        kinds = [self._known[j].kind if j in self._known else "" for j in range(len(layout.names))]
        self._numeric = [kind == "numeric" for kind in kinds]
        self._columns = new_columns(lines.source, layout, options)
        self._spellings = {j: _Spellings(a) for j, a in self._known.items() if a.kind == "nominal"}
        self._date_formats: dict[int, str] = {}

    def chunk(self, block: Block, first_line: int) -> Dataset:
        layout, options = self._layout, self._options
        if layout.decimal is None and (decimal := self._decimal(block, first_line)):
            layout.decimal = decimal
            for column in self._columns:
                column.decimal = decimal
        rows = read_rows(block, first_line, self._lines, layout, self._numeric, options.keep_text)
        if layout.header_recurs:
            warn("the header comes again among the rows, and is skipped there.", self._lines.source)
        is_empty = not len(rows.numbers)
        return self.dataset(no_rows(len(layout.names), options.keep_text) if is_empty else rows)

    def dataset(self, rows: Rows) -> Dataset:
        # A block with a bad row is read again without it, so a column changes only as a copy.
        columns = [
            deepcopy(column) if is_numeric and isinstance(values, Cells) else column
            for column, is_numeric, values in zip(
                self._columns, self._numeric, rows.columns, strict=True
            )
        ]
        typed = [
            self._typed(j, column, values, rows.numbers)
            for j, (column, values) in enumerate(zip(columns, rows.columns, strict=True))
        ]
        self._columns, source = columns, self._lines.source
        for column in columns:
            announce_readings([column], self._layout, source)
        attributes = tuple(attribute for attribute, _ in typed)
        return Dataset(
            build_frame(attributes, [values for _, values in typed]),
            attributes,
            np.ones(len(rows.numbers)),
            self._name,
            self._name,
            rows.numbers,
            source=source,
            originals=self._layout.originals(rows.fields),
            surveys={},
        )

    def _typed(
        self, j: int, column: CsvColumn, values: Column, lines: Ints
    ) -> tuple[Attribute, Any]:
        if self._numeric[j]:
            column.expected = "numeric"
            column.add(values, lines)
            column.settle()
            return column.attribute, column.convert(values)
        assert isinstance(values, Cells)
        if j not in self._known or self._known[j].kind == "string":
            return Attribute(column.name, "string"), values.expand(values.texts, object)
        if self._known[j].kind == "date":
            times = [self._date(j, values, code, lines) for code in range(len(values.texts))]
            return Attribute(column.name, "date"), values.expand(times, np.float64)
        label = self._spellings[j].label
        texts = [label(text, self._layout.decimal, self._lines.source) for text in values.texts]
        labels = [text for text in cells_of(texts).texts if text is not None]
        index = {None: -1} | {text: code for code, text in enumerate(labels)}
        codes = values.expand([index[text] for text in texts], np.int64)
        return Attribute(column.name, "nominal", tuple(labels)), codes

    def _date(self, j: int, values: Cells, code: int, lines: Ints) -> float:
        """The first date settles the form: that of training, or else the only one that fits."""
        if (text := values.texts[code]) is None or is_missing_marker(text):
            return np.nan
        form = self._date_formats.get(j) or self._columns[j].date_format
        if j not in self._date_formats and not (form and _parsed_date(text, form) is not None):
            likely = [f for f in likely_patterns(text) if _parsed_date(text, f) is not None]
            if len(likely) > 1:
                cause = date_doubt(text, self._known[j].name, likely)
                raise DataError(cause, self._lines.source, int(lines[values.first_row(code)]))
            form = likely[0] if likely else form
        if not form or (time := _parsed_date(text, form)) is None:
            cause = f"{shown(text)} in {shown(self._known[j].name)} is no date of the usual form."
            line = int(lines[values.first_row(code)])
            raise DataError(f"{cause} Correct it, or give --date-format.", self._lines.source, line)
        self._date_formats[j] = form
        return time

    def _decimal(self, block: Block, first_line: int) -> str | None:
        """The mark of the first number that shows one. One like 1,234 must wait for another."""
        tokenizer, source = self._layout.tokenizer, self._lines.source
        if not may_hold_fractions(block, tokenizer.delimiter):
            return None
        fraction, doubt = fraction_pattern(tokenizer.delimiter), None
        end = first_line + len(block) - 1
        for number, line in enumerate(chain(block.lines(), self._lines.ahead()), first_line):
            for record in records_of([line], 0, tokenizer) if fraction.search(line) else ():
                cells = zip(record.cells, self._numeric, strict=False)
                needed, doubtful = decimal_mark(text for text, wanted in cells if wanted and text)
                if needed:
                    return needed
                if doubtful and not doubt:
                    if (cause := decimal_doubt(doubtful, tokenizer.delimiter)) is None:
                        return "."
                    warn(f"{cause} Without it, this row waits for a clearer one.", source, number)
                    doubt, end = DataError(cause, source, number), number
                    end += _LINES_TO_TELL_THE_DECIMAL_MARK
            if number == end:
                break
        if doubt:
            raise doubt
        return None


def _parsed_date(text: str, form: str) -> float | None:
    return date_pattern(form).milliseconds(text)


class _Spellings:
    """Finds the known label that a text stands for, such as 1 for 1.0 or True for TRUE."""

    def __init__(self, known: Attribute) -> None:
        self._name, self._labels = known.name, frozenset(known.labels)
        self._are_codes = are_codes(known.labels)
        uses = Counter(map(label_value, known.labels))
        self._by_value = {label_value(t): t for t in known.labels if uses[label_value(t)] == 1}

    def label(self, text: str | None, decimal: str | None, source: str) -> str | None:
        if text is None or text in self._labels:
            return text
        if self._are_codes:
            if is_missing_marker(text):
                warn(f"{shown(text)} is read as missing in {shown(self._name)}.", source)
                return None
            number = parse_number(text, decimal)
            return text if number is None else number_text(number + 0.0)
        if (label := self._by_value.get(label_value(text))) is None:
            return text
        cause = f"{shown(text)} in {shown(self._name)} is taken as the label {shown(label)}."
        warn(cause, source)
        return label
