"""How to read a file, which of its columns to use, and finding those by what the user typed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any

from mdem_ref.base.errors import (
    DataError,
    did_you_mean,
    listed,
    option,
    option_name,
    shown,
    warn,
)
from mdem_ref.base.options import Option, Options, declared

if TYPE_CHECKING:
    from mdem_ref.base.labels import Attribute

OF_VALUES = ("nominal", "numeric", "missing", "date_format")  # The options that frames take too.


@dataclass(frozen=True, kw_only=True)
class FormatOptions(Options):
    """How a file is laid out, where it leaves doubt. None means that the file shows it."""

    encoding: Annotated[
        str | None, Option("The file's encoding, if it is not detected.", "NAME")
    ] = None
    delimiter: Annotated[
        str | None, Option("CSV: what separates values, such as ';', tab or space.", "SIGN")
    ] = None
    decimal: Annotated[str | None, Option("CSV: the decimal mark, point or comma.", "MARK")] = None
    header_row: Annotated[
        int | None, Option("CSV: the line of the names, or 0 if there are none.", "LINE", least=0)
    ] = None
    no_header: Annotated[bool, Option("CSV: the columns have no names.")] = False
    nominal: Annotated[Sequence[str | int], Option("CSV: read a column as labels.", "COLUMN")] = ()
    numeric: Annotated[
        Sequence[str | int], Option("CSV: read codes such as 0830 as numbers.", "COLUMN")
    ] = ()
    missing: Annotated[
        Sequence[str | float], Option("CSV: a further text that means missing.", "TEXT")
    ] = ()
    date_format: Annotated[
        str | None, Option("CSV: the dates' Java pattern, such as dd/MM/yyyy.", "PATTERN")
    ] = None
    first_row: Annotated[
        int | None, Option("CSV: skip further header lines before this one.", "LINE", least=1)
    ] = None
    last_row: Annotated[
        int | None, Option("CSV: the line that the table ends with.", "LINE", least=1)
    ] = None
    quotes: Annotated[
        str | None, Option("CSV: which quotes enclose cells: double, weka or none.", "KIND")
    ] = None
    sheet: Annotated[
        str | int | None, Option("A workbook's sheet: a name or a number.", "NAME")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.no_header:  # Readers look at header_row alone.
            if self.header_row:
                both = f"{option_name('no_header')} and {option_name('header_row')}"
                raise DataError(f"{both} contradict each other. Give one.")
            vars(self).update(header_row=0, no_header=False)


@dataclass(frozen=True, kw_only=True)
class InputOptions(FormatOptions):
    """The options of everything that reads data: its layout, and which columns to use."""

    class_column: Annotated[
        str | int | None,
        Option("The class: a name, a number from 1, first or last. By default the last.", "COLUMN"),
    ] = None
    ignore: Annotated[Sequence[str | int], Option("Leave a column out.", "COLUMN")] = ()
    keep_ids: Annotated[bool, Option("Use a column that looks like a row id.")] = False
    words: Annotated[
        Sequence[str | int], Option("Learn from the words of a text column.", "COLUMN")
    ] = ()

    def reading(self, *sources: object, **changes: Any) -> "ReadOptions":
        """How to read these sources. If none is a file, it warns of options that only files use."""
        if not any(isinstance(source, str | PathLike) for source in sources):
            used = OF_VALUES if any(hasattr(source, "columns") for source in sources) else ()
            for name, each in declared(FormatOptions).items():
                if name not in used and getattr(self, name) != each.default:
                    warn(f"{option(name)} has no effect on data that is not read from a file.")
        if self.class_column is None and sources and isinstance(sources[0], tuple):
            changes["class_column"] = "last"  # The y of (X, y), whatever X's columns are called.
        return self.part(ReadOptions, **changes)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(InputOptions):
    """The user's options, and what a job asks of the readers besides."""

    missing: Sequence[str] = ()  # Once checked, these two are text.
    sheet: str | None = None
    keep_text: bool = False  # Keep each cell's text, for a command that passes cells on.
    up_to_fault: bool = False  # Give a CSV file's rows before a bad one, and only then refuse it.
    keep_kinds: bool = False  # Keep strings and dates as declared. The caller warns of them.
    keep_sparse: bool = False  # The caller takes a Dataset with `cells`, as wide sparse ARFF gives.
    carried: tuple[str, ...] = ()  # The only columns whose text such a Dataset keeps.
    known: tuple["Attribute", ...] = ()  # A saved model's columns, whose types are settled.
    live: tuple[str, ...] = ()  # The formats, "arff" and "csv", that a pipe gives as rows arrive.
    # Given the names in a pipe's CSV header: whether its rows can go on before the last has come.
    live_if: Callable[[Sequence[str]], bool] | None = None
    # Given the number of columns before any row is read, so that a job can refuse it at once.
    check_width: Callable[[int], None] | None = None


def find_column(names: Sequence[str], spec: str | int, source: str | None = None) -> int:
    """The index of the column given by name, by number from 1, or as first or last."""
    text = str(spec)
    if text in names:
        return list(names).index(text)
    if names and text.lower() in ("first", "last"):
        return 0 if text.lower() == "first" else len(names) - 1
    if text.isdecimal() and len(text) < 10:
        if 1 <= int(text) <= len(names):
            return int(text) - 1
        raise DataError(f"there is no column {text}: they run from 1 to {len(names)}.", source)
    hint = did_you_mean(text, names) or f" The columns are {listed(names)}."
    raise DataError(f"there is no column {shown(text)}.{hint}", source)


def find_class(names: Sequence[str], options: ReadOptions, source: str | None = None) -> int:
    """First and last count among the columns that are not ignored, as after Weka's Remove."""
    spec = "last" if options.class_column is None else options.class_column
    ignored = {find_column(names, each, source) for each in options.ignore}
    left = [name for j, name in enumerate(names) if j not in ignored]
    if left and spec not in names and str(spec).lower() in ("first", "last"):
        spec = left[find_column(left, spec)]
    target = find_column(names, spec, source)
    if target in ignored:
        raise DataError(f"{shown(names[target])} is both the class and ignored.", source)
    return target
