"""The one typer: from the raw columns that a reader yields, to Datasets.

A table is read in two passes. The first settles each column's type, and the second converts the
rows. A pipe whose columns a saved model knows needs only one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, starmap
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.columns import match_names
from mdem_ref.base.dates import date_pattern
from mdem_ref.base.errors import DataError, first_repeat, listed, note, option, shown, warn
from mdem_ref.base.labels import Attribute, number_text
from mdem_ref.io import limits
from mdem_ref.io.column_types import ColumnTyper
from mdem_ref.io.dataset import Dataset, Original, build_frame
from mdem_ref.io.numbers import parse_number_or_amount
from mdem_ref.io.options import ReadOptions, find_class, find_column
from mdem_ref.io.raw_columns import Cells, Column
from mdem_ref.runtime.threads import in_threads


@dataclass(frozen=True)
class RawRows:
    """Some rows as a reader gives them: each column as numbers, or as its distinct texts."""

    columns: list[Column]
    lines: Ints
    originals: Mapping[str, Original] = field(default_factory=dict)
    coded: Sequence[int] = ()  # The columns of numbers with a cell such as 007.
    marked: Mapping[int, Cells] = field(default_factory=dict)  # Of numbers: markers such as NA.

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        texts = (each.filled for each in self.columns if isinstance(each, Cells))
        held = sum(60 * len(each) + sum(map(len, each)) for each in texts)
        return 8 * len(self.lines) * len(self.columns) + held


class RawTable(ABC):
    """What a reader offers the typer.

    Attributes:
        stored: Each column as the format declares it, or None where its values must show its type.
        texts: The columns that a format with types stores as text.
        sample: The first rows' texts, which spare the reader a try at numbers.
    """

    name: str
    source: str | None
    names: Sequence[str]
    stored: Sequence[Attribute | None] = ()
    texts: Collection[int] = ()
    sample: Sequence[Sequence[str | None]] = ()
    decimal: str | None = "."

    @abstractmethod
    def blocks(self, typers: Sequence[ColumnTyper], keep_text: bool) -> Iterator[RawRows]:
        """All the rows, in at least one block, of which only the first can be empty.

        A column comes as texts if its typer `needs_text`. With `keep_text`, there are originals.
        """

    def announce(self) -> None:  # noqa: B027
        """Tell of what the reading so far has met."""


class Typer:
    """Settles the types of a table's columns, and converts its rows."""

    def __init__(self, table: RawTable, options: ReadOptions) -> None:
        self._table, self._options = table, options
        check_names(table.names, table.source)
        if options.check_width:
            options.check_width(len(table.names))
        try:
            date_pattern(options.date_format)
        except ValueError as error:
            raise DataError(f"the date format cannot be used: {error}.") from None
        self.columns = self._new_columns()

    def _new_columns(self) -> list[ColumnTyper]:
        table, options, names = self._table, self._options, self._table.names
        stored = table.stored or [None] * len(names)
        columns = [
            ColumnTyper(*each, table.source, options) for each in zip(names, stored, strict=True)
        ]
        for j, column in enumerate(columns):
            column.decimal, column.is_text = table.decimal, j in table.texts
            column.note_sample([row[j] for row in table.sample if j < len(row)])
        if options.known:
            places = match_names([attribute.name for attribute in options.known], names)
            known = {places[each.name]: each for each in options.known if each.name in places}
            for j, column in enumerate(columns):
                column.follow(known.get(j))
        else:
            columns[find_class(names, options, table.source)].is_class = True
        for spec in options.ignore:
            columns[find_column(names, spec, table.source)].is_unused = True
        for kind, specs in ("numeric", options.numeric), ("nominal", options.nominal):
            for spec in specs:
                columns[find_column(names, spec, table.source)].expected = kind
        return columns

    def chunks(self, whole: bool) -> Iterator[Dataset]:
        """Both passes. `whole` says that the caller will hold every chunk, so the first may too."""
        held = self._first_pass(whole)
        # A column whose first word or 007 came late was read as numbers until then. Redo it.
        if late := [j for j, c in enumerate(self.columns) if c.needs_text and not c.has_all_texts]:
            self.columns, held = self._new_columns(), None
            for j in late:
                self.columns[j].read_as_text = True
            held = self._first_pass(whole)
        self._settle()
        if held:  # Each block is let go of as it is converted.
            blocks: Iterator[RawRows] = (held.pop(0) for _ in range(len(held)))
        else:
            blocks = self._table.blocks(self.columns, self._options.keep_text)
        surveys = {
            c.name: c.survey for c in self.columns if c.attribute.kind in ("numeric", "nominal")
        }
        for raw in blocks:
            pairs = list(zip(self.columns, raw.columns, strict=True))
            spelling = {
                column.name: column.spelling(values)
                for column, values in pairs
                if column.keeps_spelling and isinstance(values, Cells)
            }
            dataset = self._dataset(
                raw, by_column(ColumnTyper.convert, len(raw), self.columns, raw.columns)
            )
            yield replace(dataset, spelling=spelling, surveys=surveys)

    def at_once(self, raw: RawRows) -> Dataset:
        """A pipe's next rows, in the types that a saved model knows."""
        for column in self.columns:
            column.decimal = self._table.decimal
        pairs = zip(self.columns, raw.columns, strict=True)
        typed = [column.at_once(values, raw.lines) for column, values in pairs]
        self.columns = [column for column, _ in typed]
        self._note_markers(raw)
        self._table.announce()
        for column in self.columns:  # One at a time, so that no message depends on the chunks.
            self._announce([column])
        return self._dataset(raw, [values for _, values in typed])

    def _dataset(self, raw: RawRows, values: Sequence[Any]) -> Dataset:
        table, attributes = self._table, tuple(column.attribute for column in self.columns)
        return Dataset(
            build_frame(attributes, values),
            attributes,
            np.ones(len(raw.lines)),
            table.name,
            table.name,
            raw.lines,
            source=table.source,
            originals=raw.originals,
            surveys={},
        )

    def _first_pass(self, whole: bool) -> list[RawRows] | None:
        """Returns the blocks, if they can be held so that the second pass need not read them."""
        held, size = None if self._options.keep_text else list[RawRows](), 0
        for raw in self._table.blocks(self.columns, False):
            for j in raw.coded:
                self.columns[j].keeps_spelling |= not self.columns[j].needs_text
            self._note_markers(raw)
            by_column(
                partial(ColumnTyper.add, lines=raw.lines), len(raw), self.columns, raw.columns
            )
            if held is not None and (whole or (size := size + raw.size) <= limits.MAX_HELD_BYTES):
                held.append(raw)
                for column, values in zip(self.columns, raw.columns, strict=True):
                    if isinstance(values, Cells) and not column.may_hold_dates:
                        values.forget_shapes()
            else:
                held = None
        return held

    def _note_markers(self, raw: RawRows) -> None:
        for j, markers in raw.marked.items():
            self.columns[j].markers |= dict.fromkeys(filter(None, markers.texts))

    def _settle(self) -> None:
        columns, source = self.columns, self._table.source
        self._table.announce()
        for column in columns:
            column.settle()
        if len(columns) > 1 and all(column.name in column.attribute.labels for column in columns):
            warn("the header seems to come again among the rows, and is read as one.", source)
        self._announce(columns)

    def _announce(self, columns: list[ColumnTyper]) -> None:
        """Tells of the cells that were not taken at face value."""
        source, decimal = self._table.source, self._table.decimal
        if marked := [column for column in columns if column.markers]:
            markers = dict.fromkeys(chain.from_iterable(column.markers for column in marked))
            names = listed(column.name for column in marked)
            note(f"{listed(markers)} is read as missing in {names}.", source)
        new = [c for c in columns if not (c.known or c.is_unused)]
        if times := [column.name for column in new if column.holds_times]:
            note(f"times of day and durations are read as seconds in {listed(times)}.", source)
        if codes := {c.name: c.code for c in new if c.code and c.attribute.labels}:
            cause = f"codes such as {shown(next(iter(codes.values())))} are read as labels"
            note(f"{cause} in {listed(codes)}. {option('numeric')} overrides that.", source)
        if amounts := [c for c in columns if c.units and c.attribute.kind == "numeric"]:
            examples = {unit: text for each in amounts for unit, (text, _) in each.units.items()}
            readings = ", ".join(
                f"{shown(text)} as {number_text(parse_number_or_amount(text, decimal) or 0.0)}"
                for text in examples.values()
            )
            cause = f"amounts are read as numbers in {listed(each.name for each in amounts)}"
            note(f"{cause}: {readings}. {option('nominal')} overrides that.", source)


def by_column(work: Callable[..., Any], rows: int, *columns: Sequence[Any]) -> list[Any]:
    """As `map`, but on all cores for the very long columns of a frame or of Parquet."""
    arguments = list(zip(*columns, strict=True))
    if rows <= limits.LARGE_CHUNK_ROWS:
        return list(starmap(work, arguments))
    return in_threads(lambda each: work(*each), arguments)


def check_names(names: Sequence[str], source: str | None, line: int | None = None) -> None:
    """Refuses a table with no columns, too many, or two of one name."""
    if not names:
        raise DataError("there are no columns.", source)
    if source and len(names) > limits.MAX_ATTRIBUTES:
        raise DataError(
            f"there are more columns than the limit, {limits.MAX_ATTRIBUTES:,}.", source
        )
    if (twice := first_repeat(names)) is not None:
        raise DataError(f"two columns have the name {shown(twice)}. Rename one.", source, line)
