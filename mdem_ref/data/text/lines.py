"""A file or a pipe, perhaps gzipped, as numbered lines of text."""

import codecs
import gzip
import io
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO, Any

import chardet

from mdem_ref.core.errors import DataError, did_you_mean, warn
from mdem_ref.core.files import StrPath
from mdem_ref.data.bundled import locate
from mdem_ref.data.limits import CHUNK_BYTES, MAX_LINE_BYTES

STANDARD_INPUT = "-"
_FIRST_BLOCK = 2**16
_LINES_AT_ONCE = 100
_WORD_BEYOND_ASCII = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][A-Za-z\x80-\xff]{0,20}")


class Lines:
    """A text's lines, each ending in a newline unless it is taken as written.

    `version` gives what differs once the file has changed, such as its size and time.
    """

    def __init__(
        self, text: IO[str], source: str, version: Callable[[], object] = lambda: None
    ) -> None:
        self.source = source
        self.number = 0  # Of the last line taken.
        self._text = text
        self._ahead: list[str] = []
        self._bytes_ahead = 0
        self._version, self._first_version, self._is_read_again = version, version(), False

    def peek(self, count: int, most_bytes: int = CHUNK_BYTES) -> list[str]:
        """The next `count` lines, or fewer at the end or where they pass `most_bytes`."""
        return self.with_newlines(self.peek_as_written(count, most_bytes))

    def peek_as_written(self, count: int, most_bytes: int = CHUNK_BYTES) -> list[str]:
        self._read_ahead(count, most_bytes)
        return self._ahead[:count]

    def take(self, count: int) -> list[str]:
        return self.with_newlines(self.take_as_written(count))

    def take_as_written(self, count: int) -> list[str]:
        taken = self.peek_as_written(count)
        del self._ahead[:count]
        self._bytes_ahead = self._bytes_ahead - sum(map(len, taken)) if self._ahead else 0
        self.number += len(taken)
        return taken

    def skip_to(self, number: int) -> None:
        """Drops the lines up to and with this one."""
        while self.number < number and self.take_as_written(number - self.number):
            pass

    def with_newlines(self, written: list[str]) -> list[str]:
        if getattr(self._text, "newlines", None) in (None, "\n"):
            return written
        return [line.rstrip("\r\n") + "\n" for line in written]

    def as_written(self) -> Iterator[str]:
        while taken := self.take_as_written(1):
            yield taken[0]

    def __iter__(self) -> Iterator[str]:
        while taken := self.take(1):
            yield taken[0]

    def put_back(self, line: str) -> None:
        self._ahead.insert(0, line)
        self._bytes_ahead += len(line)
        self.number -= 1

    @contextmanager
    def rewindable(self) -> Iterator["Lines"]:
        """These lines, before any is taken. Those of a pipe go to a temporary file first."""
        if self._text.seekable():
            self._is_read_again = True
            yield self
            return
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as copy:
            while block := self.take_as_written(_LINES_AT_ONCE):
                copy.write("".join(block))
            copy.seek(0)
            yield Lines(copy, self.source)

    def rewind(self) -> None:
        self._text.seek(0)
        self.number, self._ahead, self._bytes_ahead = 0, [], 0

    def error(self, cause: str) -> DataError:
        return DataError(cause, self.source, self.number)

    def _read_ahead(self, count: int, most_bytes: int) -> None:
        if len(self._ahead) >= count or self._bytes_ahead > most_bytes:
            return
        try:
            self._read(count - len(self._ahead), most_bytes)
        finally:  # A change also explains any fault that the reading met.
            if self._is_read_again and self._version() != self._first_version:
                cause = "the file changed while it was read. Wait until it is complete, or copy it."
                raise DataError(cause, self.source)

    def _read(self, count: int, most_bytes: int) -> None:
        size, append = self._bytes_ahead, self._ahead.append
        try:
            for text in islice(self._text, count):
                append(text)
                if (size := size + len(text)) > most_bytes:
                    break
            self._bytes_ahead = size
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


class Bytes(io.RawIOBase):
    """A stream whose first block can be looked at, and that stops at an endless line."""

    def __init__(
        self, stream: Any, source: str, rewindable: bool, version: Callable[[], object]
    ) -> None:
        self._stream, self.source, self._rewindable = stream, source, rewindable
        self.version = version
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

    @contextmanager
    def as_file(self) -> Iterator[IO[bytes]]:
        """All the bytes, for a reader that jumps about. A pipe goes to a temporary file first."""
        if self._rewindable and isinstance(self._stream, io.BufferedReader):
            self._stream.seek(0)
            yield self._stream
            return
        with tempfile.TemporaryFile() as copy:
            copy.write(self.first_block)
            while block := self._read(self._stream.read, _FIRST_BLOCK):
                copy.write(block)
            copy.seek(0)
            yield copy

    def _read(self, read: Any, size: int) -> bytes:
        try:
            block: bytes = read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DataError("the gzip data is damaged or cut short.", self.source) from None
        return block


def source_name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


@contextmanager
def open_bytes(path: StrPath) -> Iterator[Bytes]:
    """A file or standard input, unpacked if it is gzipped."""
    source = source_name(path)
    with ExitStack() as stack:
        piped = os.fspath(path) == STANDARD_INPUT
        stream = sys.stdin.buffer if piped else stack.enter_context(_open_file(path))
        rewindable = not piped and stream.seekable()

        def version() -> object:
            return rewindable and ((now := os.fstat(stream.fileno())).st_size, now.st_mtime_ns)

        raw = Bytes(stream, source, rewindable, version)
        if raw.first_block.startswith(b"\x1f\x8b"):
            raw = Bytes(gzip.GzipFile(fileobj=io.BufferedReader(raw)), source, rewindable, version)
        yield raw


def decoded(raw: Bytes, encoding: str | None) -> Lines:
    """The lines of `raw`, in the encoding that is named or else detected."""
    encoding = encoding or _detect_encoding(raw)
    try:
        if codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"
        text = io.TextIOWrapper(io.BufferedReader(raw, _FIRST_BLOCK), encoding, newline="")
    except LookupError:
        raise DataError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    text._CHUNK_SIZE = _FIRST_BLOCK  # type: ignore[attr-defined]
    return Lines(text, raw.source, raw.version)


def _detect_encoding(raw: Bytes) -> str:
    found = chardet.detect(
        raw.first_block,
        include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"],
        no_match_encoding="utf-8",
    )
    encoding = found["encoding"] or "utf-8"
    if encoding.lower().startswith("utf"):
        return encoding
    if not (words := _WORD_BEYOND_ASCII.findall(raw.first_block)):
        return "utf-8"  # ASCII is no evidence of a code page, and only UTF-8 fails where wrong.
    word = max(words, key=lambda each: sum(byte > 127 for byte in each))
    warn(
        f"the encoding is assumed to be {encoding} (cp1252), which gives words such as "
        f"{word.decode(encoding, 'replace')!r}. If that is wrong, name it with --encoding, such "
        "as cp1250 or cp1251.",
        raw.source,
    )
    return encoding


def _open_file(path: StrPath) -> IO[bytes]:
    file = locate(os.path.expanduser(path))  # noqa: PTH111 (Path raises for an unknown user.)
    if file.is_dir():
        raise DataError("this is a folder. Name a data file.", os.fspath(path))
    try:
        return file.open("rb")
    except FileNotFoundError:
        hint = did_you_mean(file.name, (each.name for each in file.parent.glob("*.*")))
        raise DataError(f"there is no such file.{hint}", os.fspath(path)) from None
    except OSError as error:
        raise DataError(f"it cannot be read: {error.strerror}.", os.fspath(path)) from None
