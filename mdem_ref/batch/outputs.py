"""Keeps the outputs of commands and of Python calls from replacing what must stay."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from mdem_ref.base.errors import DataError, first_repeat
from mdem_ref.runtime.files import StrPath, check_output, is_written_in_place


def check_files(
    inputs: Sequence[StrPath], outputs: Sequence[Path], saved: StrPath | None = None
) -> None:
    """Refuses outputs that would replace an input, a saved model, a review or each other.

    `saved` is the model or filter state that the job itself saves.
    """
    check_distinct(outputs)
    for path in outputs:
        check_output(path, inputs)
        if not path.is_file() or is_written_in_place(path):
            continue
        from mdem_ref.batch.review import check_spares_review
        from mdem_ref.batch.saved import codec_of

        check_spares_review(path)
        if not (saved and path == Path(saved)) and codec_of(path):
            cause = "the output would replace a saved model, or its state. Choose another name."
            raise DataError(cause, str(path))


def check_distinct(outputs: Iterable[Path]) -> None:
    ignores_case = sys.platform in ("win32", "darwin")
    names = (str(path.resolve()) for path in outputs)
    if name := first_repeat(map(str.lower, names) if ignores_case else names):
        raise DataError("two outputs have this name. Give each its own.", name)
