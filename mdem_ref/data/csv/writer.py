"""Writing CSV and TSV."""

import re

from mdem_ref.core.errors import warn
from mdem_ref.data.arff.writer import ESCAPES
from mdem_ref.data.csv.formulas import looks_like_formula
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import shown
from mdem_ref.data.text.cells import column_cells

# No spreadsheet may cut a cell inside Weka's quotes, where the rest could start a formula.
_CSV_ESCAPES = ESCAPES | {ord(mark): f"\\{ord(mark):03o}" for mark in ',;"'}
_CSV_NEEDS_QUOTES = re.compile(r"[,;|'\t]|^\s|\s$|^[#\ufeff]")
_CSV_READERS_DIFFER = re.compile(r'["\n\r]')
_BEYOND_WEKAS_CSV = re.compile(r"\A(\?|[ \t\n\r]*)\Z|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_FORMULA_AFTER_A_CUT = re.compile(r"[;\t]\s*[=+@-]")


class CsvWriter:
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
        columns = [column_cells(dataset, j, self._quoted, "") for j in range(width)]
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
