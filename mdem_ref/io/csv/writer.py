"""Writing CSV and TSV: in standard quotes, or with the escapes that Weka's reader needs."""

import re
from collections.abc import Callable

from mdem_ref.base.errors import note, shown, warn
from mdem_ref.io.arff.writer import ESCAPES
from mdem_ref.io.cells import column_cells, each_distinct
from mdem_ref.io.csv.tokens import (
    IN_SINGLE_QUOTES,
    field_text,
    guarded,
    in_quotes,
    looks_like_formula,
)
from mdem_ref.io.dataset import Dataset

_NEEDS_QUOTES = re.compile(r"""[,;|'"\t\r\n]|^[\s#\ufeff]|[\s\x1a]\Z""")
_SPLITS = re.compile(r'[,;|"\t\r\n\ufeff]')
_BEYOND_NUMBERS = re.compile(r"[^0-9.eE+\- ?]")
_WEKA_MISREADS = re.compile(r'["\r\n]')


# No spreadsheet may cut a cell inside Weka's quotes, where the rest could start a formula.
_WEKAS_ESCAPES = ESCAPES | {ord(mark): f"\\{ord(mark):03o}" for mark in ',;"'}
_BEYOND_WEKAS_CSV = re.compile(r"\A(\?|[ \t\n\r]*)\Z|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_FORMULA_AFTER_A_CUT = re.compile(r"[;\t]\s*[=+@-]")


class CsvWriter:
    """Gives a dataset's header and rows as standard CSV. A cell that has its text keeps it.

    Args:
        name: The output, as warnings name it.
    """

    _delimiter = ","

    def __init__(self, keep_formulas: bool, name: str | None) -> None:
        self._keep_formulas, self._name = keep_formulas, name
        self._said: set[str] = set()

    def header(self, dataset: Dataset) -> str:
        if any(attribute.weight != 1 for attribute in dataset.attributes):
            self._say_once(
                warn, "CSV cannot hold the attributes' weights. Write ARFF to keep them."
            )
        return self._delimiter.join(self._heading(dataset, name) for name in dataset.names) + "\n"

    def rows(self, dataset: Dataset) -> str:
        if (dataset.weights != 1).any():
            self._say_once(warn, "CSV cannot hold the rows' weights. Write ARFF to keep them.")
        width = len(dataset.attributes)
        columns = [self._column(dataset, j) for j in range(width)]
        # Readers skip a row of empty cells.
        empty, marked = self._delimiter * (width - 1), self._delimiter.join("?" * width)
        joined = map(self._delimiter.join, zip(*columns, strict=True))
        rows = columns[0] if width == 1 else list(joined)
        if empty in rows:
            rows = [marked if row == empty else row for row in rows]
        return "\n".join([*rows, ""])

    def _heading(self, dataset: Dataset, name: str) -> str:
        original = dataset.originals.get(name)
        if original is None or original.heading is None:
            return self._quoted(name)
        return self._copied(original.heading)

    def _column(self, dataset: Dataset, column: int) -> list[str]:
        attribute = dataset.attributes[column]
        if (original := dataset.originals.get(attribute.name)) is None:
            return column_cells(dataset, column, self._quoted, "")
        if attribute.kind != "numeric":
            return list(each_distinct(self._copied, original.fields))
        fields: list[str] = original.fields.tolist()
        if not _BEYOND_NUMBERS.search("".join(fields)):
            return fields
        return list(each_distinct(self._copied_number, original.fields))

    def _copied_number(self, field: str) -> str:
        if _BEYOND_NUMBERS.search(text := field_text(field)):
            self._hint_at_weka(text)
            return self._copied(field)
        return field

    def _copied(self, field: str) -> str:
        text = field_text(field)
        safe, bare = self._guarded(text, again=False), text.strip(" \t")
        quote = safe != field or self._delimiter in text or _SPLITS.search(bare)
        if quote or ("'" in text and text == bare and not IN_SINGLE_QUOTES.fullmatch(text)):
            return self._in_quotes(safe)
        return field

    def _quoted(self, text: str) -> str:
        if text in ("", "?"):
            self._say_once(warn, "in CSV, the text {} reads back as missing. ARFF keeps it.", text)
        text = self._guarded(text, again=True)
        return self._in_quotes(text) if _NEEDS_QUOTES.search(text) else text

    def _in_quotes(self, text: str) -> str:
        if _WEKA_MISREADS.search(text) or "\\" in text:
            self._hint_at_weka(text)
        return in_quotes(text)

    def _guarded(self, text: str, again: bool) -> str:
        if (safe := guarded(text, again=again)) == text:
            return text
        if self._keep_formulas:
            self._say_once(note, "a spreadsheet may run text such as {} as a formula.", text)
            return text
        self._say_once(
            note,
            "text such as {} gets an apostrophe, so that no spreadsheet runs it as a formula. "
            "mdem takes it off again; other programs show it. --keep-formulas leaves it out.",
            text,
        )
        return safe

    def _hint_at_weka(self, text: str) -> None:
        cause = "Weka misreads a CSV cell such as {}. For Weka, write ARFF or use --to weka-csv."
        self._say_once(note, cause, text)

    def _say_once(
        self, say: Callable[[str, str | None], None], cause: str, example: str = ""
    ) -> None:
        if cause not in self._said:
            self._said.add(cause)
            say(cause.format(shown(example)), self._name)


class TsvWriter(CsvWriter):
    _delimiter = "\t"


class WekaCsvWriter(CsvWriter):
    """Writes plain numbers, and Weka's single quotes where it cannot read standard ones."""

    def _heading(self, dataset: Dataset, name: str) -> str:
        return self._quoted(name)

    def _column(self, dataset: Dataset, column: int) -> list[str]:
        return column_cells(dataset, column, self._quoted, "")

    def _quoted(self, text: str) -> str:
        in_wekas_quotes = f"'{text.translate(_WEKAS_ESCAPES)}'"
        if _BEYOND_WEKAS_CSV.search(text):
            self._say_once(
                warn, "Weka cannot read text such as {} from CSV. Write ARFF for it.", text
            )
            return in_wekas_quotes
        if looks_like_formula(text) or _FORMULA_AFTER_A_CUT.search(text):
            if not self._keep_formulas:
                return in_wekas_quotes
            self._say_once(note, "a spreadsheet may run text such as {} as a formula.", text)
        if not _NEEDS_QUOTES.search(text):
            return text
        return in_wekas_quotes if _WEKA_MISREADS.search(text) or "\\" in text else f'"{text}"'
