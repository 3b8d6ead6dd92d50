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
from mdem_ref.data.csv.writer import CsvWriter
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.reading import without_gz

STANDARD_OUTPUT = "-"
FORMATS = ("arff", "csv", "tsv")


def choose_format(path: StrPath, asked: str | None, otherwise: str | None = None) -> str:
    """`asked`, or else the file's ending, or else `otherwise`."""
    ending = without_gz(path).suffix.lower().removeprefix(".")
    if asked is not None:
        if asked.lower() not in FORMATS:
            raise DataError(f"there is no data format {asked!r}. Use arff, csv or tsv.")
        return asked.lower()
    if ending in FORMATS:
        return ending
    if ending or otherwise is None:
        cause = (
            "the format to write is not clear. End the name in .arff, .csv or .tsv, or use --to."
        )
        raise DataError(cause, str(path))
    return otherwise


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
        if hold_back and (piped or not stream.seekable()):
            stream = stack.enter_context(_held_back(stream))
        if str(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        header, rows = arff_header, arff_rows
        if format_name != "arff":
            delimiter = "\t" if format_name == "tsv" else ","
            table = CsvWriter(delimiter, keep_formulas, None if piped else str(path))
            header, rows = table.header, table.rows
        started = False

        def write(chunk: Dataset) -> None:
            nonlocal started
            with _naming(path):
                stream.write((("" if started else header(chunk)) + rows(chunk)).encode())
                stream.flush()
            started = True

        yield write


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
