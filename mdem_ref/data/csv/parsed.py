"""The blocks that a CSV file's first pass has parsed, kept so that the second need not."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from mdem_ref.data.csv.rows import Rows
from mdem_ref.data.limits import MAX_PARSED_BYTES_ON_DISK


class ParsedRows:
    """Blocks in their order. Unless they are `in_memory`, all but the last wait on the disk.

    If they do not fit there, `are_whole` turns False and the file must be parsed again.
    """

    def __init__(self, in_memory: bool, wanted: bool) -> None:
        self._in_memory, self._wanted, self.are_whole = in_memory, wanted, wanted
        self._held: list[Rows] = []
        self._file: IO[bytes] | None = None

    def add(self, rows: Rows) -> None:
        if self._held and not self._in_memory:
            self._write(self._held.pop())
        if self.are_whole:
            self._held.append(rows._replace(regular=None))

    def __iter__(self) -> Iterator[Rows]:
        """Each block once."""
        if self._file:
            end = self._file.tell()
            self._file.seek(0)
            while self._file.tell() < end:
                yield pickle.load(self._file)  # Nothing else can open a file that has no name.
        self._held.reverse()
        while self._held:
            yield self._held.pop()

    def clear(self) -> None:
        """Drops every block, and frees the disk."""
        if self._file:
            with suppress(OSError):
                self._file.close()
        self._held, self._file, self.are_whole = [], None, self._wanted

    def _write(self, rows: Rows) -> None:
        with suppress(OSError):
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            pickle.dump(rows, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
            if self._file.tell() <= MAX_PARSED_BYTES_ON_DISK:
                return
        self.clear()
        self.are_whole = False
