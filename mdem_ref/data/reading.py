"""Reading data files, whole or in chunks."""

from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

from mdem_ref.core.errors import DataError, require_extra, warn
from mdem_ref.core.files import StrPath
from mdem_ref.core.options import keywords_from
from mdem_ref.data import limits
from mdem_ref.data.arff.header import ARFF_KEYWORD
from mdem_ref.data.arff.reader import read_arff
from mdem_ref.data.csv.live import live_layout, read_live_csv
from mdem_ref.data.csv.reader import read_csv
from mdem_ref.data.dataset import Dataset, concatenate
from mdem_ref.data.options import FormatOptions, ReadOptions
from mdem_ref.data.text.lines import STANDARD_INPUT, Bytes, Lines, decoded, open_bytes
from mdem_ref.data.typed.workbook import read_workbook

_LINES_TO_TELL_THE_FORMAT = 20
_MAX_LINES_ABOVE_A_HEADER = 10_000
_LINES_TO_COUNT_AT_ONCE = 200
_WORKBOOK, _PARQUET = "a workbook", "Parquet"
_SIGNATURES = {b"PK\x03\x04": _WORKBOOK, b"\xd0\xcf\x11\xe0": _WORKBOOK, b"PAR1\x15": _PARQUET}
_LAYOUT_OPTIONS = (
    "delimiter",
    "quotes",
    "sheet",
    "decimal",
    "header_row",
    "first_row",
    "date_format",
)
_OPTIONS_WITHOUT_EFFECT = {
    "CSV": ("sheet",),
    "ARFF": (*_LAYOUT_OPTIONS, "nominal", "missing"),
    _WORKBOOK: ("encoding", "delimiter", "quotes"),
    _PARQUET: (*_LAYOUT_OPTIONS, "encoding"),
}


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
    """The chunks of a file that the caller will hold all at once."""
    rows, counted = 0, False
    chunks = read_chunks(source, options, limits.LARGE_CHUNK_ROWS, whole=True)
    for chunk in within_memory(chunks):
        rows, width = rows + len(chunk), len(chunk.attributes)
        if (
            chunk.cells is None
            and not counted
            and rows * width > limits.CELLS_TO_COUNT_AHEAD
            and _is_file(source)
        ):
            counted, later = True, _rows_after(int(chunk.lines[-1]), source, options)
            limits.check_size((rows + later) * width, chunk.sparse, chunk.source)
        yield chunk


def _is_file(source: StrPath) -> bool:
    return str(source) != STANDARD_INPUT and Path(source).is_file()


def _rows_after(line: int, source: StrPath, options: ReadOptions) -> int:
    """Counting lines is quick, so a file too large to hold need not fill the memory first."""
    rows = 0
    with open_bytes(source) as raw:
        if _typed_format(raw):  # Its lines cannot be counted.
            return 0
        lines = decoded(raw, options.encoding)
        while block := lines.take(_LINES_TO_COUNT_AT_ONCE):
            later = block[max(line - (lines.number - len(block)), 0) :]
            rows += sum(text.lstrip(" \t,;")[:1] not in "%\n" for text in later)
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
    name = "stdin" if str(source) == STANDARD_INPUT else without_gz(source).stem
    with open_bytes(source, bool(options.live)) as raw:
        if typed := _typed_format(raw):
            _warn_of_options(options, typed, raw.source)
            with raw.as_file() as file:
                if typed == _WORKBOOK:
                    yield from read_workbook(file, raw.source, name, options, chunk_rows)
                else:
                    require_extra("fast", "Reading Parquet")
                    from mdem_ref.data.typed.parquet import read_parquet

                    yield from read_parquet(file, raw.source, name, options, chunk_rows, whole)
            return
        lines = decoded(raw, options.encoding)
        if lines.is_live and "csv" in options.live and (layout := live_layout(lines, options)):
            _warn_of_options(options, "CSV", raw.source)
            yield from read_live_csv(lines, layout, name, options, chunk_rows)
        elif _is_arff(lines, without_gz(source).suffix.lower()):
            _warn_of_options(options, "ARFF", raw.source)
            yield from read_arff(lines, name, chunk_rows, whole, options)
        else:
            _warn_of_options(options, "CSV", raw.source)
            with lines.rewindable() as rewindable:
                yield from read_csv(rewindable, name, options, chunk_rows, whole)


def _typed_format(raw: Bytes) -> str | None:
    return next(
        (kind for start, kind in _SIGNATURES.items() if raw.first_block.startswith(start)), None
    )


def _is_arff(lines: Lines, ending: str) -> bool:
    """The content decides, since files are misnamed and pipes have no name."""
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


def _warn_of_options(options: ReadOptions, kind: str, source: str) -> None:
    for name in _OPTIONS_WITHOUT_EFFECT[kind]:
        if getattr(options, name) != getattr(ReadOptions, name):
            warn(f"--{name.replace('_', '-')} has no effect on {kind}.", source)


def without_gz(path: StrPath) -> PurePath:
    file = PurePath(path)
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def within_memory(chunks: Iterable[Dataset]) -> Iterator[Dataset]:
    """The same chunks, refused once together they pass the limit."""
    cells = 0
    for chunk in chunks:
        if chunk.cells is None:
            cells += len(chunk) * len(chunk.attributes)
        else:
            cells += 2 * chunk.cells.size  # Each value has its column beside it.
        limits.check_size(cells, chunk.sparse and chunk.cells is None, chunk.source)
        yield chunk
