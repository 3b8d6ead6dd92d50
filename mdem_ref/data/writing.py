"""Choosing a data file's format, and writing it a chunk at a time."""

import gzip
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from mdem_ref.core.errors import DataError
from mdem_ref.core.files import StrPath, replacing
from mdem_ref.data.arff.writer import arff_header, arff_rows
from mdem_ref.data.csv.writer import CsvWriter, WekaCsvWriter
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.reading import without_gz
from mdem_ref.data.typed.writers import parquet_writer, workbook_writer

STANDARD_OUTPUT = "-"
FORMATS = ("arff", "csv", "tsv", "weka-csv", "xlsx", "parquet")
# Spelt out on a terminal, which would obey them.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}
_TYPED_WRITERS = {"xlsx": workbook_writer, "parquet": parquet_writer}


def choose_format(path: StrPath, asked: str | None, otherwise: str | None = None) -> str:
    """`asked`, or else the file's ending, or else `otherwise`."""
    ending = without_gz(path).suffix.lower().removeprefix(".")
    if asked is not None:
        if asked.lower() not in FORMATS:
            raise DataError(f"there is no data format {asked!r}. Use one of {', '.join(FORMATS)}.")
        return asked.lower()
    if ending in FORMATS:
        return ending
    if ending or otherwise is None:
        endings = ".arff, .csv, .tsv, .xlsx or .parquet"
        cause = f"the format to write is not clear. End the name in {endings}, or use --to."
        raise DataError(cause, str(path))
    return otherwise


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
        is_typed, on_terminal = format_name in _TYPED_WRITERS, piped and sys.stdout.isatty()
        if is_typed and on_terminal:
            raise DataError(f"{format_name} is not text. Name a file to write.")
        if hold_back and (piped or not stream.seekable()):
            stream = stack.enter_context(_held_back(stream))
        if str(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        name = None if piped else str(path)
        if is_typed:
            # These writers need a file to seek in, and half of their output is of no use.
            stream = stack.enter_context(_held_back(stream))
            append = stack.enter_context(_TYPED_WRITERS[format_name](stream, name))
        else:
            append = _text_writer(stream, format_name, keep_formulas, name, on_terminal)

        def write(chunk: Dataset) -> None:
            with _naming(path):
                append(chunk)

        yield write


def _text_writer(
    stream: IO[bytes], format_name: str, keep_formulas: bool, name: str | None, on_terminal: bool
) -> Callable[[Dataset], None]:
    header, rows = arff_header, arff_rows
    if format_name != "arff":
        writer = WekaCsvWriter if format_name == "weka-csv" else CsvWriter
        table = writer("\t" if format_name == "tsv" else ",", keep_formulas, name)
        header, rows = table.header, table.rows
    started = False

    def append(chunk: Dataset) -> None:
        nonlocal started
        text = ("" if started else header(chunk)) + rows(chunk)
        stream.write((text.translate(_CONTROLS) if on_terminal else text).encode())
        stream.flush()
        started = True

    return append


@contextmanager
def _naming(path: StrPath) -> Iterator[None]:
    """A failed write names no file, and another open output would claim it."""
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
