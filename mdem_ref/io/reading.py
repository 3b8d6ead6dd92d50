"""Reading data files, whole or in chunks."""

import os
from collections.abc import Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from mdem_ref.base.errors import DataError, option, warn
from mdem_ref.base.options import declared, keywords_from
from mdem_ref.io import limits
from mdem_ref.io.arff.header import ARFF_KEYWORD
from mdem_ref.io.arff.reader import read_arff
from mdem_ref.io.csv.reader import live_dialect, read_csv, read_live_csv
from mdem_ref.io.dataset import Dataset, concatenate
from mdem_ref.io.formats import (
    ARFF,
    CSV,
    FORMATS,
    Format,
    format_to_read,
    parquet_parts,
    without_gz,
)
from mdem_ref.io.lines import STANDARD_INPUT, Lines, decoded, open_bytes, source_name
from mdem_ref.io.options import FormatOptions, ReadOptions
from mdem_ref.runtime.files import StrPath
from mdem_ref.runtime.progress import WAITING, phase

_LINES_TO_TELL_THE_FORMAT = 20
_MAX_LINES_ABOVE_A_HEADER = 10_000


@keywords_from(FormatOptions)
def read_dataset(path: StrPath, **keywords: Any) -> Dataset:
    """Read an ARFF, CSV, Excel or Parquet file, gzipped or not. The path "-" is standard input.

    The keywords are needed only where a file leaves doubt. ARFF takes only `encoding`.

    Raises:
        DataError: With the file, the line and the cause.
    """
    if not isinstance(path, str | PathLike):
        raise DataError(f"give the name of a file to read, not a {type(path).__name__}.")
    return concatenate(list(read_whole(path, FormatOptions(**keywords).part(ReadOptions))))


def read_whole(source: StrPath, options: ReadOptions) -> Iterator[Dataset]:
    """The chunks of a file that the caller will hold all at once. Too many cells are refused."""
    cells, is_counted = 0, False
    for chunk in read_chunks(source, options, limits.LARGE_CHUNK_ROWS, whole=True):
        width, is_dense, later = len(chunk.attributes), chunk.cells is None, 0
        # A sparse value has its column beside it.
        cells += len(chunk) * width if chunk.cells is None else 2 * chunk.cells.size
        if is_dense and not is_counted and cells > limits.CELLS_TO_COUNT_AHEAD:
            is_counted, later = True, _rows_after(int(chunk.lines[-1]), source, options)
        limits.check_size(cells + later * width, chunk.sparse and is_dense, chunk.source)
        yield chunk


def _rows_after(line: int, source: StrPath, options: ReadOptions) -> int:
    """Counting lines is quick, so a file too large to hold need not fill the memory first."""
    if str(source) == STANDARD_INPUT or not Path(source).is_file():
        return 0
    with open_bytes(source) as raw:
        if format_to_read(raw.first_block, source):  # Its lines cannot be counted.
            return 0
        lines, rows = decoded(raw, options.encoding), 0
        lines.skip_to(line)
        while block := lines.take(limits.CHUNK_ROWS):
            unsure = map(block.line, block.starting_with([b" \t,;%\r\n"]))
            rows += len(block) - sum(text.lstrip(" \t,;")[:1] in "%\r\n" for text in unsure)
    return rows


def read_chunks(
    source: StrPath,
    options: ReadOptions,
    chunk_rows: int = limits.CHUNK_ROWS,
    *,
    whole: bool = False,
) -> Iterator[Dataset]:
    """At least one chunk, each of at most `chunk_rows` rows, all with the same attributes.

    Only from a live pipe of CSV does each chunk have labels of its own.
    """
    is_typed_in = str(source) == STANDARD_INPUT and os.isatty(0)
    name = Path(source_name(source)).name
    with phase(WAITING if is_typed_in else f"reading {name}", " rows") as progress:
        for chunk in _chunks(source, options, chunk_rows, whole):
            progress.done += len(chunk)
            yield chunk


def _chunks(
    source: StrPath, options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    if str(source) != STANDARD_INPUT and (parts := parquet_parts(source)):
        _warn_of_options(options, parquet := FORMATS["parquet"], str(source))
        read = parquet.load("mdem_ref.io.parquet:read_parts", f"{source} holds Parquet. Reading it")
        yield from read(source, parts, options, chunk_rows, whole)
        return
    with open_bytes(source, bool(options.live)) as raw:
        if (found := format_to_read(raw.first_block, source)) and found.reader:
            _warn_of_options(options, found, raw.source)
            read = found.load(
                found.reader, f"{raw.source} starts as {found.title} does. Reading it"
            )
            yield from read(raw, options, chunk_rows, whole)
            return
        lines = decoded(raw, options.encoding)
        dialect = live_dialect(lines, options) if lines.is_live and "csv" in options.live else None
        is_arff = not dialect and _is_arff(lines, without_gz(source).suffix.lower())
        _warn_of_options(options, ARFF if is_arff else CSV, raw.source)
        if dialect:
            yield from read_live_csv(lines, dialect, raw.stem, options, chunk_rows)
        elif is_arff:
            yield from read_arff(lines, raw.stem, chunk_rows, whole, options)
        else:
            with lines.rewindable() as rewindable:
                yield from read_csv(rewindable, raw.stem, options, chunk_rows, whole)


def _is_arff(lines: Lines, ending: str) -> bool:
    """Whether the first lines, or else the ending, show ARFF. Refuses an empty file."""
    texts, is_blank = 0, True
    for line in islice(lines.ahead(), _MAX_LINES_ABOVE_A_HEADER):
        if ARFF_KEYWORD.match(line):
            return True
        is_blank &= not line.strip()
        if (texts := texts + (line.strip()[:1] not in ("", "%"))) == _LINES_TO_TELL_THE_FORMAT:
            break
    else:
        if is_blank and len(lines.peek(_MAX_LINES_ABOVE_A_HEADER)) < _MAX_LINES_ABOVE_A_HEADER:
            raise DataError("the file is empty.", lines.source)
    return ending == ".arff"


def _warn_of_options(options: ReadOptions, found: Format, source: str) -> None:
    for name, each in declared(FormatOptions).items():
        if name not in found.options and getattr(options, name) != each.default:
            warn(f"{option(name)} has no effect on {found.title}.", source)
