"""Refusing a file whose header alone shows it too wide for a filter, before its rows are read."""

import re
from pathlib import Path

import numpy as np

from mdem_ref.core.errors import DataError
from mdem_ref.core.files import StrPath
from mdem_ref.data.csv.layout import find_layout
from mdem_ref.data.options import DataOptions
from mdem_ref.data.text.lines import STANDARD_INPUT, decoded, open_bytes
from mdem_ref.jobs.saved import Saved

_LONG_HEADER = 20_000  # In bytes. Behind a shorter one, reading the first rows is quick anyway.
_MAY_BE_LEFT_OUT = 100  # Row ids and free text, which only the rows will show.
_ARFF_ATTRIBUTE = re.compile(r"\s*@attribute\s(?!.*\sstring\s*$)", re.IGNORECASE)


def check_width(source: StrPath, options: DataOptions, new: Saved) -> None:
    """Raise what the filter would for so many columns. A pipe cannot be looked at twice."""
    if str(source) == STANDARD_INPUT or not Path(source).is_file():
        return
    width = _columns_in_a_long_header(source, options) - len(options.ignore) - 1
    if _refusal(new, width - _MAY_BE_LEFT_OUT) and (error := _refusal(new, width)):
        raise DataError(error.cause, str(source))


def _columns_in_a_long_header(source: StrPath, options: DataOptions) -> int:
    with open_bytes(source) as raw:
        start = raw.first_block[:_LONG_HEADER].lower()
        if len(start) < _LONG_HEADER or b"\0" in start or b"@data" in start:
            return 0
        if b"@relation" in start:
            count = 0
            for line in decoded(raw, options.encoding):
                if line.lstrip().lower().startswith("@data"):
                    break
                count += bool(_ARFF_ATTRIBUTE.match(line))
            return count
        if b"\n" in start or b"\r" in start:
            return 0
        with decoded(raw, options.encoding).rewindable() as lines:
            return len(find_layout(lines, options).names)


def _refusal(new: Saved, width: int) -> DataError | None:
    """A twin of the filter is tried on the least that such a file needs: one label a column."""
    if width > 0:
        least = {"classes": [0, 1], "nominal": dict.fromkeys(range(width), 1)}
        try:
            twin = type(new.estimator)(**new.estimator._settings(), **least)
            twin.judge(np.empty((0, width)), [])
        except DataError as error:
            return error
    return None
