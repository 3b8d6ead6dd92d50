"""Writing a data file, a chunk at a time."""

import gzip
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from mdem_ref.base.errors import DataError
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.formats import FORMATS
from mdem_ref.runtime.files import StrPath, replacing

STANDARD_OUTPUT = "-"
# Spelt out on a terminal, which would obey them.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}


def live_formats(*outputs: str) -> tuple[str, ...]:
    """What a pipe may give row by row, if its cells go on to these formats.

    All but CSV and TSV need each column's type first, which in CSV only the last row settles.
    """
    return ("arff", "csv") if {"csv", "tsv"}.issuperset(outputs) else ("arff",)


@contextmanager
def open_writer(
    path: StrPath, format_name: str, *, keep_formulas: bool = False, hold_back: bool = False
) -> Iterator[Callable[[Dataset], None]]:
    """Yields a function that appends a chunk. A file appears only if the block ends well.

    With `hold_back`, a pipe likewise gets nothing until then.
    """
    with ExitStack() as stack:
        stack.enter_context(_naming(path))
        piped = str(path) == STANDARD_OUTPUT
        stream: Any = sys.stdout.buffer if piped else stack.enter_context(replacing(path))
        written, on_terminal = FORMATS[format_name], piped and sys.stdout.isatty()
        writer = written.load(written.writer, f"Writing {written.title}")
        if on_terminal and not written.is_text:
            raise DataError(f"{format_name} is not text. Name a file to write.")
        if hold_back and (piped or not stream.seekable()):
            stream = stack.enter_context(_held_back(stream))
        if str(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        name = None if piped else str(path)
        if written.is_text:
            append = _text_writer(stream, writer(keep_formulas, name), on_terminal)
        else:  # Such a writer needs a file to seek in, and half of its output is of no use.
            append = stack.enter_context(writer(stack.enter_context(_held_back(stream)), name))

        def write(chunk: Dataset) -> None:
            with _naming(path):
                append(chunk)

        yield write


def _text_writer(stream: IO[bytes], writer: Any, on_terminal: bool) -> Callable[[Dataset], None]:
    started = False

    def append(chunk: Dataset) -> None:
        nonlocal started
        text = ("" if started else writer.header(chunk)) + writer.rows(chunk)
        stream.write((text.translate(_CONTROLS) if on_terminal else text).encode())
        stream.flush()
        started = True

    return append


@contextmanager
def _naming(path: StrPath) -> Iterator[None]:
    """Puts this output's name on an OSError that has none, as that of a failed write."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or ("standard output" if path == STANDARD_OUTPUT else path)
        raise


@contextmanager
def _held_back(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        shutil.copyfileobj(draft, stream)
        stream.flush()
