"""Runs of whole lines, held as UTF-8."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError
from mdem_ref.io.limits import MAX_LINE_BYTES

_LF, _CR = b"\n\r"


@dataclass(frozen=True, eq=False)
class Block:
    """Lines with their own endings. Line i is `data[bounds[i] : bounds[i + 1]]`."""

    data: bytes
    bounds: Ints

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        encoded = [line.encode(errors="surrogatepass") for line in lines]
        return cls(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> Self:
        starts = np.cumsum([0, *(len(block.data) for block in blocks)])
        bounds = [block.bounds[:-1] + start for block, start in zip(blocks, starts, strict=False)]
        return cls(b"".join(block.data for block in blocks), np.concatenate([*bounds, starts[-1:]]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def cut(self, start: int, stop: int) -> "Block":
        bounds = self.bounds[start : stop + 1]
        return Block(self.data[bounds[0] : bounds[-1]], bounds - bounds[0])

    def without(self, places: list[int]) -> "Block":
        if not places:
            return self
        kept, sizes = np.ones(len(self), bool), np.diff(self.bounds)
        kept[places] = False
        data = np.frombuffer(self.data, np.uint8)[kept.repeat(sizes)]
        return Block(data.tobytes(), np.append(0, sizes[kept].cumsum()))

    def line(self, place: int) -> str:
        """One line, with its own ending."""
        return self.data[self.bounds[place] : self.bounds[place + 1]].decode(errors="surrogatepass")

    def as_written(self) -> list[str]:
        data, spans = self.data, pairwise(self.bounds.tolist())
        return [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in spans]

    def lines(self) -> list[str]:
        """All the lines, with a newline in place of CR or CRLF."""
        written = self.as_written()
        return list(map(with_newline, written)) if _CR in self.data else written

    def starting_with(self, choices: Iterable[bytes]) -> list[int]:
        """The places of the lines whose nth byte, if they have one, is among the nth of these."""
        data, places = np.frombuffer(self.data, np.uint8), np.arange(len(self))
        starts, ends = self.bounds[:-1], self.bounds[1:]
        for offset, choice in enumerate(choices):
            wanted = np.zeros(256, bool)
            wanted[list(choice)] = True
            fits = wanted[data.take(starts + offset, mode="clip")] | (starts + offset >= ends)
            if not fits.any():
                return []
            places, starts, ends = places[fits], starts[fits], ends[fits]
        return list(places.tolist())


NO_LINES = Block.of([])


def with_newline(line: str) -> str:
    return line.rstrip("\r\n") + "\n" if line.endswith(("\r\n", "\r")) else line


def whole_lines(pieces: Iterable[bytes]) -> Iterator[Block]:
    """A block for each piece, even an empty one, so that no block waits for a pipe's next piece."""
    rest = bytearray()
    for piece in pieces:
        # A CR at the very end may be half of a CRLF.
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        if end or (piece and rest.endswith(b"\r")):
            view = memoryview(piece)
            yield _split(b"".join([rest, view[:end]]))
            rest = bytearray(view[end:])
        else:
            rest += piece
            if len(rest) > MAX_LINE_BYTES:
                raise DataError(f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
            yield NO_LINES
    if rest:
        yield Block(bytes(rest), np.array([0, len(rest)]))


def _split(data: bytes) -> Block:
    array = np.frombuffer(data, np.uint8)
    ends = array == _LF
    if _CR in data:
        ends[:-1] |= (array[:-1] == _CR) & ~ends[1:]
        ends[-1] = True
    return Block(data, np.concatenate([[0], np.flatnonzero(ends) + 1]))
