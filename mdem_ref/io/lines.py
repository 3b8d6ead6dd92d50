"""A file or a pipe, perhaps gzipped and in any encoding, as numbered lines of text."""

import codecs
import gzip
import os
import re
import select
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sized
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import chardet

from mdem_ref.base.errors import DataError, did_you_mean, note, option, warn
from mdem_ref.io.blocks import NO_LINES, Block, whole_lines, with_newline
from mdem_ref.io.formats import without_gz
from mdem_ref.io.limits import CHUNK_BYTES, CHUNK_ROWS
from mdem_ref.runtime.files import StrPath

_WORD_BEYOND_ASCII = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][A-Za-z\x80-\xff]{0,20}")

Parsed = TypeVar("Parsed", bound=Sized)

STANDARD_INPUT = "-"
_FIRST_BLOCK = 2**16
_PIECE_BYTES = 2**18
_MANY_LINES = 10_000
_SIGNATURE_BYTES = 5  # They tell gzip, workbooks and Parquet from text.
# A live pipe's block ends at such a pause, or after so long. A fast pipe thus fills its blocks.
_PAUSE_SECONDS, _GATHERING_SECONDS = 0.005, 0.1


def examples_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "arff" if (package / "arff").is_dir() else package.parent / "arff"


def locate(path: StrPath) -> Path:
    """`path`, or the bundled example if `path` is `arff/NAME` and does not exist."""
    given = Path(path)
    if given.parent == Path("arff") and given.suffix in (".arff", ".csv") and not given.exists():
        example = examples_folder() / given.name
        if example.is_file():
            note("there is no such file here, so the bundled example is used.", str(path))
            return example
    return given


def checked_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)  # Codecs such as hex are refused too.
    except (LookupError, UnicodeError):
        raise DataError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    return encoding


def detect_encoding(sample: bytes, source: str) -> str:
    if len(sample) == _FIRST_BLOCK:  # It may end inside a character.
        sample = sample.rstrip(bytes(range(128, 256)))
    if sample.isascii():
        return "utf-8"  # ASCII is no evidence of a code page, and only UTF-8 fails where wrong.
    found = chardet.detect(
        sample,
        include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"],
        no_match_encoding="utf-8",
    )
    encoding = found["encoding"] or "utf-8"
    if encoding.lower().startswith("utf"):
        return encoding
    word = max(_WORD_BEYOND_ASCII.findall(sample), key=lambda each: sum(b > 127 for b in each))
    warn(
        f"the encoding is assumed to be {encoding} (cp1252), which gives words such as "
        f"{word.decode(encoding, 'replace')!r}. If that is wrong, name it with "
        f"{option('encoding')}, such as cp1250 or cp1251.",
        source,
    )
    return encoding


def as_utf8(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """Each piece as UTF-8. An error's line counts from the start of the piece that holds it."""
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else encoding)()
    try:
        for piece in pieces:
            if is_utf8 and piece.isascii() and decoder.getstate() == (b"", 0):
                yield piece
            else:
                yield decoder.decode(piece).encode(errors="surrogatepass")
        yield decoder.decode(b"", True).encode(errors="surrogatepass")
    except UnicodeError as error:
        good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        cause = (
            f"this is not valid {'utf-8' if is_utf8 else encoding} text. "
            f"Name the file's encoding with {option('encoding')}, such as cp1252 or utf-8."
        )
        raise DataError(cause, line=good.count(b"\n") + 1) from None


class Lines:
    """A text's lines, each ending in a newline unless it is taken as written.

    Args:
        read: Gives all the lines, from the start.
        raw: The bytes that `read` takes them from, unless they are held in memory.
    """

    def __init__(
        self, read: Callable[[], Iterator[Block]], source: str, raw: "Bytes | None" = None
    ) -> None:
        self.source, self.is_live = source, raw is not None and raw.is_live
        self.number = 0  # Of the last line taken.
        self.last = sys.maxsize  # The text seems to end with this line.
        self._read, self._raw, self._blocks = read, raw, read()
        self._held, self._next = NO_LINES, 0  # The lines before `_next` are taken.
        self._surplus = NO_LINES  # Read, and next after those held.
        self._must_not_change = False
        self._fault: DataError | None = None  # It ended the reading.

    def peek(self, count: int, most_bytes: int = CHUNK_BYTES, *, wait: bool = True) -> Block:
        """The next `count` lines, or fewer at the end or where they pass `most_bytes`.

        Without `wait`, a live pipe gives the lines that have arrived, once there is one.
        """
        count = max(min(count, self.last - self.number), 0)
        self._read_ahead(count, most_bytes, wait or not self.is_live)
        bounds = self._held.bounds
        past_the_bytes = int(bounds.searchsorted(bounds[self._next] + most_bytes, "right"))
        return self._held.cut(self._next, min(self._next + count, past_the_bytes))

    def take(self, count: int) -> Block:
        """At most `count` lines, and none only at the end."""
        block = self.peek(count, wait=False)
        self._next, self.number = self._next + len(block), self.number + len(block)
        return block

    def parsed(
        self,
        count: int,
        parse: Callable[[Block, int], Parsed],
        begin: Callable[[Block], None] | None = None,
    ) -> Iterator[Parsed]:
        """What `parse` makes of each block of `count` lines, given the number of its first.

        There is at least one result, and only the first can be empty. `begin` is shown the next
        block meanwhile, unless that would mean waiting for a pipe.
        """
        filled = filter(len, self._parsed(count, parse, None if self.is_live else begin))
        yield next(filled, None) or parse(NO_LINES, 0)
        yield from filled

    def _parsed(
        self,
        count: int,
        parse: Callable[[Block, int], Parsed],
        begin: Callable[[Block], None] | None,
    ) -> Iterator[Parsed]:
        """A live pipe gives all the rows before a bad one, however they fell into blocks."""
        while block := self.take(count):
            first, fault = self.number - len(block) + 1, None
            with suppress(DataError):  # It comes again in its turn.
                if begin and (coming := self.peek(count)):
                    begin(coming)
            while block:
                try:
                    result = parse(block, first)
                except DataError as error:
                    if not self.is_live or not 0 < (error.line or 0) - first < len(block):
                        raise
                    block, fault = block.cut(0, (error.line or 0) - first), error
                else:
                    yield result
                    break
            if fault:
                raise fault

    def skip_to(self, number: int) -> None:
        """Drops the lines up to and with this one."""
        while self.number < number and self.take(number - self.number):
            pass

    def ahead(self) -> Iterator[str]:
        """The coming lines, each as soon as it has arrived, without taking them."""
        count = 1
        while self._read_ahead(count, CHUNK_BYTES):
            yield with_newline(self._held.line(self._next + count - 1))
            count += 1

    def as_written(self) -> Iterator[str]:
        while self._read_ahead(1, CHUNK_BYTES):
            self._next, self.number = self._next + 1, self.number + 1
            yield self._held.line(self._next - 1)

    def __iter__(self) -> Iterator[str]:
        return map(with_newline, self.as_written())

    def put_back(self, line: str) -> None:
        self._held, self._next = Block.joined([Block.of([line]), self._untaken()]), 0
        self.number -= 1

    @contextmanager
    def rewindable(self) -> Iterator["Lines"]:
        """These lines, before any is taken. Those of a pipe go to a temporary file first."""
        if self._raw and self._raw.file:
            self._must_not_change = True
            yield self
            return
        with tempfile.TemporaryFile() as copy:
            while block := self.take(CHUNK_ROWS):
                copy.write(block.data)
            copy.seek(0)
            raw = Bytes(copy, self.source, copy)
            yield Lines(lambda: whole_lines(raw.pieces()), self.source, raw)

    def rewind(self) -> None:
        if self._raw is not None:
            self._raw.seek(0)
        self.number, self._held, self._next, self._blocks = 0, NO_LINES, 0, self._read()
        self._surplus, self._fault = NO_LINES, None

    def lacks(self, signs: bytes) -> bool:
        """Whether it is sure that a file has none of these. It is far quicker than taking lines."""
        if self._raw is None or self._raw.file is None or self.last < sys.maxsize:
            return False
        number = self.number
        self._raw.seek(0)
        is_found = any(sign in piece for piece in self._raw.pieces() for sign in signs)
        self.rewind()
        self.skip_to(number)
        return not is_found

    def error(self, cause: str) -> DataError:
        return DataError(cause, self.source, self.number)

    def _untaken(self) -> Block:
        return self._held.cut(self._next, len(self._held))

    def _read_ahead(self, count: int, most_bytes: int, wait: bool = True) -> bool:
        """Returns whether `count` lines are there."""
        if len(self._held) - self._next >= count:
            return True
        if self._fault:
            raise self._fault
        blocks, end = [self._untaken(), self._surplus], time.monotonic() + _GATHERING_SECONDS
        lines, size = sum(map(len, blocks)), sum(len(block.data) for block in blocks)
        try:
            while lines < count and size <= most_bytes:
                if lines and not wait and self._raw and not self._raw.has_more(end):
                    break
                if (block := next(self._blocks, None)) is None:
                    break
                blocks.append(block)
                lines, size = lines + len(block), size + len(block.data)
        except DataError as error:
            line = self.number + lines + (error.line or 1)  # Only here is the place known.
            self._fault = error if error.source else DataError(error.cause, self.source, line)
            raise self._fault from None
        finally:  # A change also explains any fault that the reading met.
            if self._must_not_change and self._raw and self._raw.has_changed():
                cause = "the file changed while it was read. Wait until it is complete, or copy it."
                self._fault = DataError(cause, self.source)
                raise self._fault
        last = blocks.pop()
        # With no line too many, a long block is taken whole, which saves a copy.
        cut = len(last) - max(lines - count, 0) if count >= _MANY_LINES else len(last)
        self._held, self._next = Block.joined([*blocks, last.cut(0, cut)]), 0
        self._surplus = last.cut(cut, len(last))
        return lines >= count


class Bytes:
    """A stream whose first block can be looked at.

    Args:
        file: The file on disk that the stream is, or unpacks. None for a pipe.
        is_live: Whether it is a pipe whose rows are wanted as they arrive.
    """

    def __init__(
        self, stream: Any, source: str, file: IO[bytes] | None, is_live: bool = False
    ) -> None:
        self._stream, self.source, self.file, self.is_live = stream, source, file, is_live
        self._first_version = self._version()
        first = self._read(stream.read1 if is_live else stream.read, _FIRST_BLOCK)
        while 0 < len(first) < _SIGNATURE_BYTES and b"\n" not in first:
            if not (more := self._read(stream.read1, _FIRST_BLOCK)):
                break
            first += more
        self.first_block = self._unread = first

    @property
    def stem(self) -> str:
        """The name of its dataset."""
        return (
            "stdin" if self.source == source_name(STANDARD_INPUT) else without_gz(self.source).stem
        )

    def seek(self, offset: int) -> None:
        self._stream.seek(offset)
        self._unread = b""

    def read(self, size: int) -> bytes:
        piece, self._unread = self._unread[:size], self._unread[size:]
        return piece + self._read(self._stream.read, size - len(piece))

    def pieces(self) -> Iterator[bytes]:
        """The remaining bytes. Each piece takes one read, so none waits for a later one."""
        yield self.read(len(self._unread))
        yield from iter(lambda: self._read(self._stream.read1, _PIECE_BYTES), b"")

    def has_changed(self) -> bool:
        return self._version() != self._first_version

    def has_more(self, until: float) -> bool:
        """Whether a live pipe goes on without a pause, and the clock is short of `until`."""
        if sys.platform == "win32" or time.monotonic() > until:  # Windows selects only sockets.
            return False
        return bool(select.select([self._stream], [], [], _PAUSE_SECONDS)[0])

    @contextmanager
    def as_file(self) -> Iterator[IO[bytes]]:
        """All the bytes, for a reader that jumps about. A pipe goes to a temporary file first."""
        if self.file and self._stream is self.file:
            self._stream.seek(0)
            yield self._stream
            return
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.pieces())
            copy.seek(0)
            yield copy

    def _version(self) -> object:
        return self.file and ((now := os.fstat(self.file.fileno())).st_size, now.st_mtime_ns)

    def _read(self, read: Any, size: int) -> bytes:
        try:
            block: bytes = read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DataError("the gzip data is damaged or cut short.", self.source) from None
        return block


def source_name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def is_pipe(path: StrPath) -> bool:
    return os.fspath(path) == STANDARD_INPUT or Path(path).is_fifo()


@contextmanager
def open_bytes(path: StrPath, live: bool = False) -> Iterator[Bytes]:
    """A file or standard input, unpacked if it is gzipped. `live` matters to a plain pipe alone."""
    source = source_name(path)
    with ExitStack() as stack:
        piped = os.fspath(path) == STANDARD_INPUT
        stream = sys.stdin.buffer if piped else stack.enter_context(_open_file(path))
        file = stream if not piped and stream.seekable() else None
        raw = Bytes(stream, source, file, live and not stream.seekable())
        if raw.first_block.startswith(b"\x1f\x8b"):
            raw = Bytes(gzip.GzipFile(fileobj=raw), source, file)
        yield raw


def decoded(raw: Bytes, encoding: str | None) -> Lines:
    """The lines of `raw`, in the encoding that is named or else detected.

    A live pipe cannot wait for a sample to detect it from, and is taken for UTF-8.
    """
    if not encoding:
        encoding = "utf-8" if raw.is_live else detect_encoding(raw.first_block, raw.source)
    codec = checked_encoding(encoding)
    return Lines(lambda: whole_lines(as_utf8(raw.pieces(), codec)), raw.source, raw)


def _open_file(path: StrPath) -> IO[bytes]:
    file = locate(os.path.expanduser(path))  # noqa: PTH111 (Path raises for an unknown user.)
    if file.is_dir():
        raise DataError("this is a folder. Name a data file.", os.fspath(path))
    try:
        return file.open("rb")
    except FileNotFoundError:
        if file.is_symlink():
            raise DataError("this is a link to a file that is gone.", os.fspath(path)) from None
        hint = did_you_mean(file.name, (each.name for each in file.parent.glob("*.*")))
        raise DataError(f"there is no such file.{hint}", os.fspath(path)) from None
    except OSError as error:
        raise DataError(f"it cannot be read: {error.strerror}.", os.fspath(path)) from None
