"""A list with one object a record, unrounded. A figure that does not exist is null."""

import json
import math
from typing import Any

from mdem_ref.reporting.document import Document


def render(document: Document) -> str:
    return json.dumps(_strict(list(document.records)), indent=2, ensure_ascii=False) + "\n"


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _strict(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
