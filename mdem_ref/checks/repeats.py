"""Noticing rows that were learned before, by checksums of whole files and never of one row."""

import zlib

import numpy as np
import pandas as pd

from mdem_ref.base.errors import DataError, warn
from mdem_ref.base.schema import Examples
from mdem_ref.base.sparse import entries, is_sparse
from mdem_ref.checks.copies import value_hashes

_PARTS_REMEMBERED = 1000
_FEWEST_DISTINCT = 20  # Fewer rows may come again by chance, and their sum could be guessed.


class PartChecksum:
    """Tells one file's rows from another's, however they are spelled or cut into chunks.

    Its text is a checksum of the rows in their order and, of enough rows, after a space their
    number and the sum of their hashes. `parts` are those texts of the earlier files.
    """

    def __init__(self, parts: list[str]) -> None:
        self._parts, self._rows, self._sums = parts, 0, [0, 0, 0]
        self._of_texts: list[int] = []
        self._earlier = [tuple(map(int, part.split()[1:])) for part in parts if " " in part]
        self._total, self._distinct, self._known_start = 0, set[int](), 0

    def add(self, rows: Examples) -> None:
        if is_sparse(X := rows.matrix):
            places, columns, values = entries(X)
            X = np.column_stack([places + self._rows, columns, values])
        arrays = (np.ascontiguousarray(each, np.float64).data for each in (X, rows.y, rows.weights))
        self._sums = list(map(zlib.crc32, arrays, self._sums))
        more = [rows.y, rows.weights]
        if rows.texts is not None:
            texts = [[ascii(text or "").encode() for text in each] for each in rows.texts.T]
            joined = map(b"".join, texts)
            self._of_texts = list(map(zlib.crc32, joined, self._of_texts or [0] * len(texts)))
            more += (np.array(list(map(zlib.crc32, each))) for each in texts)
        hashes = pd.util.hash_array(value_hashes(rows, np.column_stack(more)))
        if len(self._distinct) < _FEWEST_DISTINCT:
            self._distinct.update(pd.unique(hashes)[:_FEWEST_DISTINCT].tolist())
        totals = np.append(np.uint64(self._total), hashes).cumsum()
        for count, total in self._earlier:
            if 0 < count - self._rows <= len(rows) and int(totals[count - self._rows]) == total:
                self._known_start = max(self._known_start, count)
        self._rows, self._total = self._rows + len(rows), int(totals[-1])

    def __str__(self) -> str:
        in_order = "-".join(f"{number:x}" for number in (self._rows, *self._sums, *self._of_texts))
        return in_order + f" {self._rows} {self._total}" * (len(self._distinct) >= _FEWEST_DISTINCT)

    @property
    def is_repeat(self) -> bool:
        """Whether these are just the rows of an earlier file."""
        in_order = {part.split()[0] for part in self._parts}
        return 0 < self._known_start == self._rows or str(self).split()[0] in in_order

    @property
    def has_known_rows(self) -> bool:
        """Whether these rows are those of an earlier file, or start with them."""
        return self.is_repeat or self._known_start > 0

    def remembered(self, force: bool, source: str | None) -> list[str]:
        """The parts with this one. Refuses rows that would count twice, or with `force` warns."""
        if self.has_known_rows:
            which = "these same" if self.is_repeat else f"the first {self._known_start:,}"
            cause = f"{which} rows were given before."
            if not force:
                fix = "Give just the new rows, or add --force to count these twice."
                raise DataError(f"{cause} Nothing was changed. {fix}", source)
            warn(f"{cause} They now count twice.", source)
        return [*self._parts, str(self)][-_PARTS_REMEMBERED:]
