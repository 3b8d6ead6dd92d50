"""The formats of data files. A new one is a module with a reader and writer, and an entry here."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from pkgutil import resolve_name
from typing import Any

from mdem_ref.base.errors import DataError, require_extra
from mdem_ref.io.options import OF_VALUES
from mdem_ref.runtime.files import StrPath


@dataclass(frozen=True)
class Format:
    """How a format is recognised, read and written. Its module is imported when it is first used.

    Attributes:
        title: As messages name it.
        writer: For text, a class like CsvWriter. Otherwise a context manager like `parquet_writer`.
        reader: A function like `read_parquet`. None for ARFF and CSV, which their lines tell apart.
        endings: Of the files in a folder that are taken for data.
        signatures: How its files start. Without any, a reader gets the files with its endings.
        options: The reading options that have an effect.
    """

    title: str
    writer: str
    reader: str | None = None
    endings: tuple[str, ...] = ()
    signatures: tuple[bytes, ...] = ()
    options: tuple[str, ...] = OF_VALUES
    is_text: bool = False
    extra: str | None = None

    def load(self, name: str, purpose: str) -> Any:
        """Its reader or writer. `purpose` is for the message, should the extra be missing."""
        if self.extra:
            require_extra(self.extra, purpose)
        return resolve_name(name)


_OF_SHEETS = (*OF_VALUES, "decimal", "header_row", "first_row", "last_row")
ARFF = Format(
    "ARFF",
    "mdem_ref.io.arff.writer:ArffWriter",
    endings=(".arff",),
    options=("encoding",),
    is_text=True,
)
CSV = Format(
    "CSV",
    "mdem_ref.io.csv.writer:CsvWriter",
    endings=(".csv", ".data"),
    options=(*_OF_SHEETS, "encoding", "delimiter", "quotes"),
    is_text=True,
)
# By the name that --to takes, which is also the ending that chooses it for an output.
FORMATS = {
    "arff": ARFF,
    "csv": CSV,
    "tsv": Format(
        "TSV", "mdem_ref.io.csv.writer:TsvWriter", endings=(".tsv", ".tab"), is_text=True
    ),
    "weka-csv": Format("CSV", "mdem_ref.io.csv.writer:WekaCsvWriter", is_text=True),
    "xlsx": Format(
        "a workbook",
        "mdem_ref.io.excel:workbook_writer",
        "mdem_ref.io.excel:read_workbook",
        endings=(".xlsx", ".xlsm", ".xls", ".ods"),
        signatures=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
        options=(*_OF_SHEETS, "sheet"),
        extra="excel",
    ),
    "parquet": Format(
        "Parquet",
        "mdem_ref.io.parquet:parquet_writer",
        "mdem_ref.io.parquet:read_parquet",
        endings=(".parquet",),
        signatures=(b"PAR1\x15",),
        extra="fast",
    ),
}
DATA_ENDINGS = tuple(ending for each in FORMATS.values() for ending in each.endings)
# As Spark, Dask and pyarrow name a table's parts, the files beside them, and its partitions.
_PART = re.compile(r"(part-\d{5}|part[.-]0\.|[0-9a-f]{32}-\d).*|_SUCCESS|_(common_)?metadata")
_PARTITION = re.compile(r"[^.=][^=]*=.*")


def parquet_parts(path: StrPath) -> list[Path]:
    """The files of a folder that holds one Parquet table in parts. Empty for any other path."""
    if not (folder := Path(os.path.expanduser(path))).is_dir():  # noqa: PTH111
        return []
    is_table = folder.suffix.lower() == ".parquet" or any(
        (_PARTITION if each.is_dir() else _PART).fullmatch(each.name) for each in folder.iterdir()
    )
    parts = _files_under(folder) if is_table else ()
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.as_posix()))


def _files_under(folder: Path) -> Iterator[Path]:
    """Names such as _temporary and .crc are a writer's own records."""
    for each in folder.iterdir():
        if not each.name.startswith((".", "_")) or _PARTITION.fullmatch(each.name):
            if each.is_dir():
                yield from _files_under(each)
            elif each.suffix.lower() == ".parquet":
                yield each


def without_gz(path: StrPath) -> PurePath:
    file = PurePath(path)
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def format_to_read(start: bytes, path: StrPath) -> Format | None:
    """The format of a file with these first bytes. None if it can only be ARFF or CSV."""
    ending = without_gz(path).suffix.lower()
    for each in FORMATS.values():
        if each.reader and (
            start.startswith(each.signatures) if each.signatures else ending in each.endings
        ):
            return each
    return None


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
        endings = ", ".join(f".{name}" for name, each in FORMATS.items() if each.endings)
        cause = f"the format to write is not clear. End the name in {endings}, or use --to."
        raise DataError(cause, str(path))
    return otherwise
