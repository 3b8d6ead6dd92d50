"""What a user may choose about the tables of results: columns, captions and further tests."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.reporting.document import Table


@dataclass(frozen=True)
class Column:
    name: str  # For --columns, which also takes the heading.
    heading: str
    cells: Sequence[str]
    note: str = ""  # Shown only with the column.
    is_text: bool = False


@dataclass(frozen=True)
class TableOptions:
    """The flags of the same names.

    `compare`, `curve`, `stream`, `calibrate` and `report` honour `columns`, `caption` and `label`.
    The tests are for `compare` and `report`, and `sd` and `mean` for `report` alone.
    """

    columns: Sequence[str] = ()  # Names or headings, several to a text if commas part them.
    caption: str | None = None
    label: str | None = None
    sd: bool = False
    mean: bool = False
    wilcoxon: bool = False
    bayes: bool = False
    rope: float | None = None  # Giving it implies `bayes`.

    def __post_init__(self) -> None:
        if self.label is not None and not re.fullmatch(r"[\w:.+/-]+", self.label, re.ASCII):
            raise DataError(
                "--label takes letters, digits and the marks : . + / _ -, as in tab:results, "
                f"not {self.label!r}."
            )

    def check(self, offered: Iterable[Column]) -> None:
        """Refuses a name that is none of these columns."""
        offered = list(offered)
        known = list(dict.fromkeys(column.name for column in offered))
        for name in self._names(offered):
            if not _named(name, offered):
                raise DataError(
                    f"there is no column {name!r}.{did_you_mean(name, known)} "
                    f"The columns are {', '.join(known)}."
                )

    def chosen(self, offered: Sequence[Column]) -> list[Column]:
        """Those that are named, in that order; or all, if none of them is."""
        found = (column for name in self._names(offered) for column in _named(name, offered))
        return list({column.name: column for column in found}.values()) or list(offered)

    def titled(self, tables: Sequence[Table]) -> list[Table]:
        """The first table gets the caption and the label, and the others the label and a number."""
        tables = list(tables)
        if self.caption is not None:
            tables[0] = replace(tables[0], title=self.caption)
        if self.label:
            labels = [self.label, *(f"{self.label}-{n + 1}" for n in range(1, len(tables)))]
            tables = [replace(t, label=label) for t, label in zip(tables, labels, strict=True)]
        return tables

    def _names(self, offered: Sequence[Column]) -> list[str]:
        """Commas separate names, except in a learner's own."""
        lists = ([text] if _named(text, offered) else text.split(",") for text in self.columns)
        return [name.strip() for names in lists for name in names if name.strip()]


DEFAULT_OPTIONS = TableOptions()


def table_of(title: str, columns: Sequence[Column], notes: Sequence[str] = ()) -> Table:
    rows = list(zip(*(column.cells for column in columns), strict=True))
    text_columns = [place for place, column in enumerate(columns) if column.is_text]
    return Table(title, [column.heading for column in columns], rows, notes, text_columns)


def column_notes(columns: Iterable[Column]) -> list[str]:
    return list(dict.fromkeys(column.note for column in columns if column.note))


def _named(name: str, offered: Sequence[Column]) -> list[Column]:
    def plain(text: str) -> str:
        return "".join(text.lower().replace("-", "_").split())

    exact = [column for column in offered if column.name == name]
    return exact or [c for c in offered if plain(name) in {plain(c.name), plain(c.heading)} - {""}]
