"""Writing ARFF so that Weka reads back every cell."""

import re

import numpy as np

import arff
from mdem_ref.base.labels import Attribute, number_text
from mdem_ref.io.cells import column_cells
from mdem_ref.io.dataset import Dataset

_ISO_MILLISECONDS = "yyyy-MM-dd'T'HH:mm:ss.SSS"
_BEYOND_LIAC_ARFF = re.compile(r"[{}\x00-\x1f]|^\??$|^[@\ufeff]")
ESCAPES = {code: f"\\{code:03o}" for code in range(32)} | str.maketrans(
    {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
)


def _quoted(text: str) -> str:
    if _BEYOND_LIAC_ARFF.search(text):
        return f"'{text.translate(ESCAPES)}'"
    return str(arff.encode_string(text))  # type: ignore[attr-defined]


def arff_header(dataset: Dataset) -> str:
    lines = [f"{dataset.comment}@relation {_quoted(dataset.relation)}", ""]
    for attribute in dataset.attributes:
        weight = "" if attribute.weight == 1 else f" {{{number_text(attribute.weight)}}}"
        declared = _declared_type(attribute, attribute.name in dataset.spelling)
        lines.append(f"@attribute {_quoted(attribute.name)} {declared}{weight}")
    return "\n".join([*lines, "", "@data", ""])


def _declared_type(attribute: Attribute, is_spelled: bool) -> str:
    if attribute.kind == "nominal":
        return f"{{{','.join(map(_quoted, attribute.labels))}}}"
    if attribute.kind == "date":
        pattern = attribute.date_format if is_spelled else None
        return f"date {_quoted(pattern or _ISO_MILLISECONDS)}"
    if attribute.kind == "string":
        return "string"
    # Weka looks for a weight straight after the type, and skips whatever follows a range.
    return attribute.declared_as if attribute.weight == 1 else attribute.declared_as.split()[0]


def arff_rows(dataset: Dataset) -> str:
    columns = [column_cells(dataset, j, _quoted, "?") for j in range(len(dataset.attributes))]
    if dataset.sparse:
        rows = _sparse_rows(dataset, columns)
    else:
        rows = list(map(",".join, zip(*columns, strict=True)))
    for row in np.flatnonzero(dataset.weights != 1):
        rows[row] += f",{{{number_text(float(dataset.weights[row]))}}}"
    return "\n".join([*rows, ""])


class ArffWriter:
    """No spreadsheet opens ARFF, and it holds all that a Dataset does, so it needs no settings."""

    header, rows = staticmethod(arff_header), staticmethod(arff_rows)

    def __init__(self, keep_formulas: bool, name: str | None) -> None:
        pass


def _sparse_rows(dataset: Dataset, columns: list[list[str]]) -> list[str]:
    pairs: list[list[str]] = [[] for _ in range(len(dataset))]
    for j, cells in enumerate(columns):
        is_string = dataset.attributes[j].kind == "string"
        for row in range(len(cells)) if is_string else np.flatnonzero(dataset.numbers(j)):
            pairs[row].append(f"{j} {cells[row]}")
    return [f"{{{','.join(row)}}}" for row in pairs]
