"""Runs of whole lines, held as UTF-8, so that a regular row never becomes a Python string."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.data.limits import MAX_LINE_BYTES

_LF, _CR = b"\n\r"


class LongLineError(Exception):
    """A line has passed MAX_LINE_BYTES."""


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

    def without(self, places: Sequence[int]) -> "Block":
        runs = pairwise([-1, *places, len(self)])
        return Block.joined([self.cut(gap + 1, stop) for gap, stop in runs]) if places else self

    def line(self, place: int) -> str:
        """As it is written."""
        return self.data[self.bounds[place] : self.bounds[place + 1]].decode(errors="surrogatepass")

    def as_written(self) -> list[str]:
        data, spans = self.data, pairwise(self.bounds.tolist())
        return [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in spans]

    def lines(self) -> list[str]:
        """With a newline for any other ending."""
        written = self.as_written()
        return list(map(with_newline, written)) if _CR in self.data else written

    def starting_with(self, characters: str) -> list[int]:
        """The places of such lines, and of any others that have the same first byte."""
        wanted = np.zeros(256, bool)
        wanted[[each.encode(errors="surrogatepass")[0] for each in characters]] = True
        firsts = np.frombuffer(self.data, np.uint8)[self.bounds[:-1]]
        return list(np.flatnonzero(wanted[firsts]).tolist())


NO_LINES = Block.of([])


def with_newline(line: str) -> str:
    return line.rstrip("\r\n") + "\n" if line.endswith(("\r\n", "\r")) else line


def whole_lines(pieces: Iterable[bytes]) -> Iterator[Block]:
    """The lines that each piece completes, if only none: a pipe may not have the next one yet."""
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
                raise LongLineError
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
