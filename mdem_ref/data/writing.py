"""Writing ARFF and CSV so that Weka reads back every cell."""

import gzip
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np
import pandas as pd

import arff
from mdem_ref.core.arrays import Floats
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath, replacing
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.spreadsheet import looks_like_formula
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import shown
from mdem_ref.data.reading import without_gz

STANDARD_OUTPUT = "-"
FORMATS = ("arff", "csv", "tsv")

_ISO_MILLISECONDS = "yyyy-MM-dd'T'HH:mm:ss.SSS"
_BEYOND_LIAC_ARFF = re.compile(r"[{}\x00-\x1f]|^\??$|^[@\ufeff]")
_ESCAPES = {code: f"\\{code:03o}" for code in range(32)} | str.maketrans(
    {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
)
# No spreadsheet may cut a cell inside Weka's quotes, where the rest could start a formula.
_CSV_ESCAPES = _ESCAPES | {ord(mark): f"\\{ord(mark):03o}" for mark in ',;"'}
_CSV_NEEDS_QUOTES = re.compile(r"[,;|'\t]|^\s|\s$|^[#\ufeff]")
_CSV_READERS_DIFFER = re.compile(r'["\n\r]')
_BEYOND_WEKAS_CSV = re.compile(r"\A(\?|[ \t\n\r]*)\Z|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_FORMULA_AFTER_A_CUT = re.compile(r"[;\t]\s*[=+@-]")

Quote = Callable[[str], str]


def arff_text(dataset: Dataset) -> str:
    return _arff_header(dataset) + _arff_rows(dataset)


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
        header, rows = _arff_header, _arff_rows
        if format_name != "arff":
            delimiter = "\t" if format_name == "tsv" else ","
            table = _Csv(delimiter, keep_formulas, None if piped else str(path))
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


def number_text(value: float) -> str:
    """The shortest text that gives `value` back, in Python and in Java."""
    return repr(value).removesuffix(".0").replace("inf", "Infinity").replace("nan", "NaN")


def _arff_quoted(text: str) -> str:
    if _BEYOND_LIAC_ARFF.search(text):
        return f"'{text.translate(_ESCAPES)}'"
    return str(arff.encode_string(text))  # type: ignore[attr-defined]


def _arff_header(dataset: Dataset) -> str:
    lines = [f"{dataset.comment}@relation {_arff_quoted(dataset.relation)}", ""]
    for attribute in dataset.attributes:
        weight = "" if attribute.weight == 1 else f" {{{number_text(attribute.weight)}}}"
        declared = _arff_type(attribute, attribute.name in dataset.spelling)
        lines.append(f"@attribute {_arff_quoted(attribute.name)} {declared}{weight}")
    return "\n".join([*lines, "", "@data", ""])


def _arff_type(attribute: Attribute, is_spelled: bool) -> str:
    if attribute.kind == "nominal":
        return f"{{{','.join(map(_arff_quoted, attribute.labels))}}}"
    if attribute.kind == "date":
        pattern = attribute.date_format if is_spelled else None
        return f"date {_arff_quoted(pattern or _ISO_MILLISECONDS)}"
    if attribute.kind == "string":
        return "string"
    # Weka looks for a weight straight after the type, and skips whatever follows a range.
    return attribute.declared_as if attribute.weight == 1 else attribute.declared_as.split()[0]


def _arff_rows(dataset: Dataset) -> str:
    columns = [_cells(dataset, j, _arff_quoted, "?") for j in range(len(dataset.attributes))]
    if dataset.sparse:
        rows = _sparse_rows(dataset, columns)
    else:
        rows = list(map(",".join, zip(*columns, strict=True)))
    for row in np.flatnonzero(dataset.weights != 1):
        rows[row] += f",{{{number_text(float(dataset.weights[row]))}}}"
    return "\n".join([*rows, ""])


def _sparse_rows(dataset: Dataset, columns: list[list[str]]) -> list[str]:
    pairs: list[list[str]] = [[] for _ in range(len(dataset))]
    for j, cells in enumerate(columns):
        is_string = dataset.attributes[j].kind == "string"
        for row in range(len(cells)) if is_string else np.flatnonzero(dataset.numbers(j)):
            pairs[row].append(f"{j} {cells[row]}")
    return [f"{{{','.join(row)}}}" for row in pairs]


def _cells(dataset: Dataset, column: int, quoted: Quote, missing: str) -> list[str]:
    attribute, values = dataset.attributes[column], dataset.frame.iloc[:, column]
    spelling = dataset.spelling.get(attribute.name)
    if attribute.kind == "numeric":
        numbers: Floats = dataset.numbers(column)
        codes, distinct = pd.factorize(numbers)
        cells = np.array([*map(repr, distinct.tolist()), missing], object)
        whole = np.flatnonzero(distinct == np.floor(distinct))  # repr spells only these otherwise.
        cells[whole] = [number_text(value) for value in distinct[whole].tolist()]
        cells = cells[codes]
        if spelling is not None:
            cells = np.where(pd.isna(spelling) | (codes < 0), cells, spelling)
        return list(cells.tolist())
    if attribute.kind == "date":
        values = values.dt.strftime("%Y-%m-%dT%H:%M:%S.%f").str[:-3] if spelling is None else values
    codes, texts = pd.factorize(values if spelling is None else spelling)
    return list(np.array([*map(quoted, texts), missing], object)[codes].tolist())


class _Csv:
    """Cells that Weka and spreadsheets cannot both read go in Weka's quotes, with a warning."""

    def __init__(self, delimiter: str, keep_formulas: bool, name: str | None) -> None:
        self._delimiter, self._keep_formulas, self._name = delimiter, keep_formulas, name
        self._warned: set[str] = set()

    def header(self, dataset: Dataset) -> str:
        if any(attribute.weight != 1 for attribute in dataset.attributes):
            self._warn_once("CSV cannot hold the attributes' weights. Write ARFF to keep them.")
        return self._delimiter.join(map(self._quoted, dataset.names)) + "\n"

    def rows(self, dataset: Dataset) -> str:
        if (dataset.weights != 1).any():
            self._warn_once("CSV cannot hold the rows' weights. Write ARFF to keep them.")
        width = len(dataset.attributes)
        columns = [_cells(dataset, j, self._quoted, "") for j in range(width)]
        empty, marked = self._delimiter * (width - 1), self._delimiter.join("?" * width)
        rows = map(self._delimiter.join, zip(*columns, strict=True))
        return "\n".join([*(marked if row == empty else row for row in rows), ""])

    def _quoted(self, text: str) -> str:
        in_wekas_quotes = f"'{text.translate(_CSV_ESCAPES)}'"
        if _BEYOND_WEKAS_CSV.search(text):
            self._warn_once("Weka cannot read text such as {} from CSV. Write ARFF for it.", text)
            return in_wekas_quotes
        if looks_like_formula(text) or _FORMULA_AFTER_A_CUT.search(text):
            if not self._keep_formulas:
                self._warn_once(
                    "text such as {} is put in single quotes, so that no spreadsheet runs it as a "
                    "formula. Weka and mdem take the quotes off; other programs show them. "
                    "--keep-formulas leaves them out.",
                    text,
                )
                return in_wekas_quotes
            self._warn_once("a spreadsheet may run text such as {} as a formula.", text)
        needs_quotes = _CSV_NEEDS_QUOTES.search(text)
        if _CSV_READERS_DIFFER.search(text) or (needs_quotes and "\\" in text):
            self._warn_once(
                "text such as {} is written with single quotes and escapes, which Weka needs. "
                "Weka and mdem take them off; other programs show them.",
                text,
            )
            return in_wekas_quotes
        return f'"{text}"' if needs_quotes else text

    def _warn_once(self, cause: str, example: str = "") -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            warn(cause.format(shown(example)), self._name)
