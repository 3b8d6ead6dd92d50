"""A file or a pipe, perhaps gzipped, as numbered lines of text."""

import codecs
import gzip
import io
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO, Any

import chardet

from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.core.files import StrPath
from mdem_ref.data.bundled import locate
from mdem_ref.data.limits import MAX_LINE_BYTES

STANDARD_INPUT = "-"
_FIRST_BLOCK = 2**16
_LINES_AT_ONCE = 100
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"PAR1\x15": "a Parquet file. Save it as CSV",
}


class Lines:
    """Every line ending arrives as a newline."""

    def __init__(self, text: IO[str], source: str) -> None:
        self.source = source
        self.number = 0  # Of the last line taken.
        self._text = text
        self._ahead: list[str] = []

    def peek(self, count: int) -> list[str]:
        self._read_ahead(count)
        return self._ahead[:count]

    def take(self, count: int) -> list[str]:
        taken = self.peek(count)
        del self._ahead[:count]
        self.number += len(taken)
        return taken

    def __iter__(self) -> Iterator[str]:
        while taken := self.take(1):
            yield taken[0]

    def put_back(self, line: str) -> None:
        self._ahead.insert(0, line)
        self.number -= 1

    @contextmanager
    def rewindable(self) -> Iterator["Lines"]:
        """These lines, before any is taken. Those of a pipe go to a temporary file first."""
        if self._text.seekable():
            yield self
            return
        with tempfile.TemporaryFile("w+", encoding="utf-8") as copy:
            while block := self.take(_LINES_AT_ONCE):
                copy.write("".join(block))
            copy.seek(0)
            yield Lines(copy, self.source)

    def rewind(self) -> None:
        self._text.seek(0)
        self.number, self._ahead = 0, []

    def error(self, cause: str) -> DataError:
        return DataError(cause, self.source, self.number)

    def _read_ahead(self, count: int) -> None:
        try:
            self._ahead.extend(islice(self._text, max(0, count - len(self._ahead))))
        except UnicodeError as error:
            line = self.number + len(self._ahead) + 1
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            encoding = getattr(self._text, "encoding", "").removesuffix("-sig")
            cause = (
                f"this is not valid {encoding} text. "
                "Name the file's encoding with --encoding, such as cp1252 or utf-8."
            )
            raise DataError(cause, self.source, line) from None
        except _LongLine:
            cause = f"the line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB."
            raise DataError(cause, self.source, self.number + len(self._ahead) + 1) from None


class _LongLine(Exception):
    pass


class _Bytes(io.RawIOBase):
    """A stream whose first block can be looked at, and that stops at an endless line."""

    def __init__(self, stream: Any, source: str, rewindable: bool) -> None:
        self._stream, self._source, self._rewindable = stream, source, rewindable
        self._line_bytes = self._position = 0
        self.first_block = self._unread = self._read(stream.read, _FIRST_BLOCK)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._rewindable

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = int(self._stream.seek(offset, whence))
        self._unread, self._line_bytes = b"", 0
        return self._position

    def readinto(self, buffer: Any) -> int:
        block = self._unread[: len(buffer)] or self._read(self._stream.read1, len(buffer))
        self._unread = self._unread[len(block) :]
        self._position += len(block)
        self._line_bytes = 0 if b"\n" in block or b"\r" in block else self._line_bytes + len(block)
        if self._line_bytes > MAX_LINE_BYTES:
            raise _LongLine
        buffer[: len(block)] = block
        return len(block)

    def _read(self, read: Any, size: int) -> bytes:
        try:
            block: bytes = read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DataError("the gzip data is damaged or cut short.", self._source) from None
        return block


def source_name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


@contextmanager
def open_lines(path: StrPath, encoding: str | None = None) -> Iterator[Lines]:
    source = source_name(path)
    with ExitStack() as stack:
        piped = os.fspath(path) == STANDARD_INPUT
        stream = sys.stdin.buffer if piped else stack.enter_context(_open_file(path))
        rewindable = not piped and stream.seekable()
        raw = _Bytes(stream, source, rewindable)
        if raw.first_block.startswith(b"\x1f\x8b"):
            raw = _Bytes(gzip.GzipFile(fileobj=io.BufferedReader(raw)), source, rewindable)
        for signature, advice in _OTHER_FORMATS.items():
            if raw.first_block.startswith(signature):
                raise DataError(f"this is {advice}.", source)
        encoding = encoding or _detect_encoding(raw.first_block)
        try:
            if codecs.lookup(encoding).name == "utf-8":
                encoding = "utf-8-sig"
            text = io.TextIOWrapper(io.BufferedReader(raw, _FIRST_BLOCK), encoding)
        except LookupError:
            raise DataError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
        text._CHUNK_SIZE = _FIRST_BLOCK  # type: ignore[attr-defined]
        yield Lines(text, source)


def _detect_encoding(first_block: bytes) -> str:
    found = chardet.detect(
        first_block,
        include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"],
        no_match_encoding="utf-8",
    )
    return found["encoding"] or "utf-8"


def _open_file(path: StrPath) -> IO[bytes]:
    file = locate(os.path.expanduser(path))  # noqa: PTH111 (Path raises for an unknown user.)
    if file.is_dir():
        raise DataError("this is a folder. Name an ARFF or CSV file.", os.fspath(path))
    try:
        return file.open("rb")
    except FileNotFoundError:
        hint = did_you_mean(file.name, (each.name for each in file.parent.glob("*.*")))
        raise DataError(f"there is no such file.{hint}", os.fspath(path)) from None
    except OSError as error:
        raise DataError(f"it cannot be read: {error.strerror}.", os.fspath(path)) from None
