"""What a user may choose about the tables of results: columns, captions and further tests."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from mdem_ref.base.errors import DataError, did_you_mean, option_name
from mdem_ref.base.options import Option, Options
from mdem_ref.evaluation.options import Rope
from mdem_ref.reporting.document import Document, Table, with_words

SHAPING = ("table", "columns", "caption", "label")
TESTS = ("wilcoxon", "bayes", "rope")
SUMMARIES = ("sd", "mean")


@dataclass(frozen=True)
class Column:
    """A column of a table, which a user may keep or drop."""

    name: str  # The field that it shows. --columns takes this or the heading.
    heading: str
    show: Callable[[Any], str] | None = None  # Writes a figure. A column of text has none.
    note: str = ""  # Shown only with the column.

    def cell(self, value: Any) -> str:
        """A figure is written out, and text stays as it is."""
        return value if isinstance(value, str) else (self.show or str)(value)


@dataclass(frozen=True)
class TableOptions(Options):
    """How tables are shaped. Each command offers those that its tables have a use for."""

    columns: Annotated[
        Sequence[str], Option("Show only these columns, in this order.", "NAME,NAME")
    ] = ()
    table: Annotated[
        str | None, Option("Show only the tables whose titles have these words.", "WORDS")
    ] = None
    caption: Annotated[str | None, Option("The first table's title.", "TEXT")] = None
    label: Annotated[str | None, Option("The first table's label in LaTeX.", "KEY")] = None
    sd: Annotated[bool, Option("Add ± the standard deviation to each figure.")] = False
    mean: Annotated[bool, Option("Add a row with each learner's mean over the datasets.")] = False
    wilcoxon: Annotated[
        bool, Option("Add Wilcoxon's signed-rank test across datasets, with Holm's p.")
    ] = False
    bayes: Annotated[bool, Option("Add the probabilities of better, equivalent and worse.")] = False
    rope: Rope = None  # Giving it implies `bayes`.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label is not None and not re.fullmatch(r"[\w:.+/-]+", self.label, re.ASCII):
            raise DataError(
                f"{option_name('label')} takes letters, digits and the marks : . + / _ -, as in "
                f"tab:results, not {self.label!r}."
            )

    def check(self, offered: Sequence[Column]) -> None:
        """Refuses a name that is none of these columns."""
        known = list(dict.fromkeys(column.name for column in offered))
        for name in self.names(offered):
            if not _matches(name, offered):
                raise DataError(
                    f"there is no column {name!r}.{did_you_mean(name, known)} "
                    f"The columns are {', '.join(known)}."
                )

    def named(self, offered: Sequence[Column]) -> list[Column]:
        """The columns that the user named, in that order."""
        found = (column for name in self.names(offered) for column in _matches(name, offered))
        return list(dict.fromkeys(found))

    def chosen(self, offered: Sequence[Column]) -> list[Column]:
        """The named columns; or all, if none of them is named."""
        return self.named(offered) or list(offered)

    def titled(self, tables: Sequence[Table]) -> list[Table]:
        """The chosen tables. The first gets the caption and label; others, a numbered label."""
        tables = list(tables)
        if self.table:
            found = with_words(tables, self.table, "table")
            # "accuracy" means the tables of accuracy, and not those of the gain in it.
            tables = [t for t in found if t.title.lower().startswith(self.table.lower())] or found
        if self.caption is not None:
            tables[0] = replace(tables[0], title=self.caption)
        if self.label:
            labels = [self.label, *(f"{self.label}-{n + 1}" for n in range(1, len(tables)))]
            tables = [replace(t, label=label) for t, label in zip(tables, labels, strict=True)]
        return tables

    def applied_to(self, document: Document) -> Document:
        """For a finished document: `columns` narrow the table that has most of those headings."""
        if not document.tables:
            return document
        offers = ([Column(text, text) for text in table.header] for table in document.tables)
        self.check(offered := max(offers, key=lambda columns: len(self.named(columns))))
        header = [column.heading for column in offered]
        kept = [offered.index(column) for column in self.named(offered)]

        def narrowed(table: Table) -> Table:
            rows = [[row[j] for j in kept] for row in table.rows]
            texts = [place for place, j in enumerate(kept) if j in table.text_columns]
            return replace(table, header=[header[j] for j in kept], rows=rows, text_columns=texts)

        tables = [narrowed(t) if kept and [*t.header] == header else t for t in document.tables]
        return replace(document, tables=self.titled(tables))

    def names(self, offered: Sequence[Column]) -> list[str]:
        """The names in `columns`. Commas separate them, unless the whole text is a column's."""
        lists = ([text] if _matches(text, offered) else text.split(",") for text in self.columns)
        return [name.strip() for names in lists for name in names if name.strip()]


DEFAULT_OPTIONS = TableOptions()


def _matches(name: str, offered: Sequence[Column]) -> list[Column]:
    def plain(text: str) -> str:
        return "".join(text.lower().replace("-", "_").split())

    exact = [column for column in offered if column.name == name]
    return exact or [c for c in offered if plain(name) in {plain(c.name), plain(c.heading)} - {""}]
