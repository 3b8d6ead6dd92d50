"""One line a record, unrounded. Nested fields become columns such as `per_class.yes.recall`."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mdem_ref.io.csv.tokens import as_text
from mdem_ref.reporting.document import Document


def render(document: Document) -> str:
    records = [dict(_flattened(record)) for record in document.records]
    header = list(dict.fromkeys(name for record in records for name in record))
    return csv_text(header, ([record.get(name) for name in header] for record in records))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        name = re.sub(r"[.\\]", r"\\\g<0>", key)  # Or the labels 5 and 5.5 would share 5.5.5.
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name if prefix else key, value


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text(value)
    return None if isinstance(value, float) and math.isnan(value) else value
