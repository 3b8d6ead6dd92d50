"""How to read a file, and which of its columns to use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mdem_ref.data.attribute import Attribute


@dataclass(frozen=True)
class ReadOptions:
    """The reading options of a command, a job file or `read_dataset`."""

    class_column: str = "last"  # A name, a 1-based index, "first" or "last".
    ignore: tuple[str, ...] = ()
    encoding: str | None = None
    keep_ids: bool = False
    words: tuple[str, ...] = ()  # The text columns whose words are learned from.
    # The rest is for CSV and sheets, where None means that the file shows it.
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None  # The line of the names; 0 if there are none.
    nominal: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    date_format: str | None = None
    first_row: int | None = None  # The line on which the rows start.
    quotes: str | None = None  # "double", "weka" or "none".
    sheet: str | None = None  # Of a workbook: a name, or a number from 1.
    keep_text: bool = False  # Keep each cell's text, for a command that passes cells on.
    up_to_fault: bool = False  # Give a CSV file's rows before a bad one, and only then refuse it.
    keep_kinds: bool = False  # Keep strings and dates as declared. The caller warns of them.
    keep_sparse: bool = False  # The caller takes a Dataset with `cells`, as wide sparse ARFF gives.
    carried: tuple[str, ...] = ()  # The only columns whose text such a Dataset keeps.
    known: tuple[Attribute, ...] = ()  # A saved model's columns, whose types are settled.
    live: tuple[str, ...] = ()  # The formats, "arff" and "csv", that a pipe gives as rows arrive.
    # Given the names in a pipe's CSV header: whether its rows can go on before the last has come.
    live_if: Callable[[Sequence[str]], bool] | None = None
    # Given the number of columns before any row is read, so that a job can refuse it at once.
    check_width: Callable[[int], None] | None = None
