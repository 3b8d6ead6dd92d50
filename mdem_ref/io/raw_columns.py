"""A chunk of a column as a reader gives it, before its type is settled: numbers, or texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.dates import date_pattern
from mdem_ref.base.shapes import Shapes
from mdem_ref.io.numbers import Numbers, parse_numbers


@dataclass(eq=False)
class Cells:
    """A column as its distinct texts in first-seen order, where None is missing.

    It keeps what the texts are as numbers or dates, so that they are parsed once.
    """

    texts: list[str | None]
    codes: Ints  # Each row's index into `texts`.
    _shapes: Shapes | None = None
    _numbers: dict[str | None, Numbers] = field(default_factory=dict)
    _dates: dict[str | None, Floats] = field(default_factory=dict)

    @cached_property
    def gap(self) -> int | None:
        """The index of None among the texts."""
        are_filled = all(self._shapes.distinct if self._shapes else self.texts)
        return None if are_filled or None not in self.texts else self.texts.index(None)

    @cached_property
    def filled(self) -> list[str]:
        """The texts, with an empty one for None."""
        texts: Any = self.texts
        return texts if self.gap is None else [*texts[: self.gap], "", *texts[self.gap + 1 :]]

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None:
            self._shapes = Shapes(self.filled)
        return self._shapes

    def forget_shapes(self) -> None:
        """For a column that is held, whose memory they could double."""
        self._shapes = None

    @cached_property
    def counts(self) -> Ints:
        """The rows that have each text."""
        return np.bincount(self.codes, minlength=len(self.texts))

    def numbers(self, decimal: str | None) -> Numbers:
        if decimal not in self._numbers:
            self._numbers[decimal] = parse_numbers(self.filled, self.shapes, decimal)
        return self._numbers[decimal]

    def dates(self, pattern: str | None) -> Floats:
        """Each text's milliseconds, or NaN."""
        if pattern not in self._dates:
            self._dates[pattern] = date_pattern(pattern).milliseconds(self.shapes)
        return self._dates[pattern]

    def expand(self, values: Any, dtype: Any) -> Any:
        """One of `values`, which match `texts`, for each row."""
        if dtype is object and isinstance(values, list):
            values = np.fromiter(values, object, len(values))  # Far quicker than np.array.
        return np.asarray(values, dtype).take(self.codes)

    def recoded(self, labels: Ints) -> Ints:
        """`expand` for the indices of labels, in the small type that a Categorical has."""
        found: Ints = self.expand(labels, np.min_scalar_type(-2 - labels.max(initial=0)))
        return found

    def mapped(self, change: Callable[[Any], str | None]) -> "Cells":
        """The column with each text changed. Texts that become equal share a code."""
        changed = cells_of(list(map(change, self.texts)))
        return Cells(changed.texts, changed.codes.take(self.codes))

    def first(self, among: Bools | int, lines: Ints) -> tuple[str, int]:
        """The text of this index, or the first that this mask has, and the line that it is on."""
        code = among if isinstance(among, int) else int(among.argmax())
        return self.filled[code], int(lines[np.argmax(self.codes == code) if code else 0])


Column = Floats | Cells


def cells_of(texts: Sequence[str | None]) -> Cells:
    index = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return Cells(list(index), np.fromiter(map(index.__getitem__, texts), np.int64, len(texts)))


def cells_of_arrow(strings: Any) -> Cells:
    if not len(strings):  # Older versions of pyarrow cannot join no chunks.
        return cells_of([])
    coded = strings.dictionary_encode(null_encoding="encode")
    coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
    codes = coded.indices.to_numpy().astype(np.int64)
    return Cells(coded.dictionary.to_numpy(False).tolist(), codes)
