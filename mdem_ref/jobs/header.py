"""Refusing a file whose header alone shows it too wide for a filter, before its rows are read."""

from dataclasses import replace

import numpy as np

from mdem_ref.core.errors import DataError
from mdem_ref.core.files import StrPath
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.text.lines import source_name
from mdem_ref.jobs.saved import Saved

_MAY_BE_LEFT_OUT = 100  # Row ids and free text, which only the rows will show.


def checking_width(source: StrPath, options: ReadOptions, new: Saved) -> ReadOptions:
    """Options under which a reader raises what the filter would for so many columns."""

    def check(columns: int) -> None:
        width = columns - len(options.ignore) - 1
        if _refusal(new, width - _MAY_BE_LEFT_OUT) and (error := _refusal(new, width)):
            raise DataError(error.cause, source_name(source))

    return replace(options, check_width=check)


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
