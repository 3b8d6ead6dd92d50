"""The audit's list as a person gives it back: filled in, and perhaps saved by a spreadsheet."""

import hashlib
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Ints
from mdem_ref.base.columns import as_pandas, match_names
from mdem_ref.base.errors import DataError, SetupError, did_you_mean, listed, option, shown, warn
from mdem_ref.base.labels import NO_LABEL, Attribute, Labels, label_text, label_value
from mdem_ref.base.schema import Examples
from mdem_ref.io.cells import cell_texts, each_distinct
from mdem_ref.io.csv.tokens import field_text, unguarded
from mdem_ref.io.dataset import Dataset, Texts, concatenate
from mdem_ref.io.formats import FORMATS
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_whole
from mdem_ref.runtime.files import StrPath

_COLUMNS = "row", "label", "checked", "fingerprint"


def fingerprints(dataset: Dataset, target: str) -> Texts:
    """A code for each row, which changes with any value of the data. No spreadsheet respells it."""
    hashes = pd.util.hash_pandas_object(dataset.frame, index=False).to_numpy("<u8")
    digest = hashlib.sha256(target.encode() + hashes.tobytes()).hexdigest()[:10]
    return np.array([f"x{digest}r{row + 1}" for row in range(len(dataset))], object)


def checked_labels(reviews: list[Any], rows: Examples, codes: Texts) -> Ints:
    """Each row's class as the reviews give it, or NO_LABEL. `codes` are the fingerprints."""
    checked = np.full(len(rows), NO_LABEL)
    for review in reviews:
        for row, label, place in _answers(review, rows, codes):
            if checked[row] not in (NO_LABEL, label):
                both = listed(rows.schema.classes[k] for k in (checked[row], label))
                raise DataError(f"row {row + 1} has two answers: {both}. Keep one.", *place)
            checked[row] = label
    return checked


def check_spares_review(path: StrPath) -> None:
    """Refuses to replace this file if it is an audit's list in which someone has given answers."""
    with Path(path).open("rb") as stream:
        start = stream.read(2**16)
    text = start.replace(b"\0", b"")  # Without the zeros of UTF-16.
    is_review = b"checked" in text and (b"p_wrong" in text or b"fingerprint" in text)
    if is_review or start.startswith(FORMATS["xlsx"].signatures):
        # A list that a slip has made unreadable is spared too.
        with suppress(DataError, SetupError), warnings.catch_warnings(action="ignore"):
            is_review = bool(_cells(path)[0]["checked"].notna().any())
    if is_review:
        raise DataError("the output would replace a review. Choose another name.", str(path))


def _answers(
    review: Any, rows: Examples, codes: Texts
) -> Iterator[tuple[int, int, tuple[str, int | None]]]:
    """For each line with an answer: its row's index, the class, and the place for a message."""
    cells, source = _cells(review)
    cells, classes = cells.dropna(subset=["row", "checked"], how="all"), rows.schema.classes
    lines = cells.index.tolist()  # None for a frame, whose rows have only their `row`.

    def refuse(bad: Any, cause: str) -> None:
        for first in np.flatnonzero(bad)[:1]:
            values = {name: shown(text or "") for name, text in cells.iloc[first].items()}
            raise DataError(cause.format_map(values), source, lines[first])

    numbers = pd.to_numeric(cells["row"], errors="coerce").to_numpy(np.float64)
    is_row = np.isin(numbers, np.flatnonzero(rows.y != NO_LABEL) + 1)
    index = np.where(is_row, numbers - 1, 0).astype(np.int64)
    changed = "The data has changed since its audit, or is other data, or is read another way."
    if (given := cells["fingerprint"]).isna().all():
        warn("with no fingerprints, a change to the data since its audit can go unseen.", source)
    refuse(
        given.notna() & (given.str[:11] != codes[0][:11]),
        f"this review is not of this data. {changed} Give the data as it was, or audit it anew.",
    )
    refuse(~is_row, "{row} is not the number of a labelled row of the data.")
    refuse(
        given.notna() & (given != codes[index]),
        "row {row} has another row's fingerprint. Were only some of the columns sorted?",
    )

    # The list's own labels show how the spreadsheet respells a class, as 1-2 into a date.
    labels, y = cells["label"], rows.y[index]
    respelt: dict[str, set[int]] = {}
    for code in np.unique(y).tolist():
        for usual in labels[y == code].mode().head(1):
            respelt.setdefault(usual, set()).add(code)
    distinct = {*labels.dropna(), *cells["checked"].dropna()}
    meant = {text: _meanings(text, classes, respelt.get(text, set())) for text in distinct}
    refuse(
        [
            text is not None and code not in meant[text]
            for text, code in zip(labels, y, strict=True)
        ],
        "row {row} does not have the label {label} in the data. Leave the column 'label' as it "
        "was, and put the true label under 'checked'.",
    )
    for row, text, line in zip(index.tolist(), cells["checked"], lines, strict=True):
        if text is None:
            continue
        if len(meant[text]) != 1:
            cause = f"is no class.{did_you_mean(text, classes)} The classes are {listed(classes)}."
            if meant[text]:
                cause = (
                    f"could be any of {listed(classes[k] for k in sorted(meant[text]))}, which a "
                    "spreadsheet has made alike. Import the columns as text."
                )
            raise DataError(f"the answer {shown(text)} for row {row + 1} {cause}", source, line)
        yield row, min(meant[text]), (source, line)


def _meanings(text: str, classes: Labels, respelt: set[int]) -> set[int]:
    """The classes that a cell may stand for. `respelt` are those whose rows mostly have it."""
    label = classes.spelling_of(text) or classes.spelling_of(unguarded(text))
    if (label := label or classes.twin_of(text)) is None:
        return respelt
    return {classes.codes[label]} | {
        k for k in respelt if label_value(classes[k]) == label_value(label)
    }


def _cells(review: Any) -> tuple[pd.DataFrame, str]:
    """The columns that matter, as texts or None and indexed by line, and the review's name."""
    is_file = isinstance(review, str | PathLike)
    source = str(review) if is_file else "the review"
    if is_file and not source.lower().endswith(".json"):
        # With one column known, the others are unused, so the reader questions none of their cells.
        reading = ReadOptions(known=(Attribute("row"),), keep_text=True)
        sheet = concatenate(list(read_whole(review, reading)))
        columns = {name: _as_typed(sheet, j) for j, name in enumerate(sheet.names)}
        frame = pd.DataFrame(columns, sheet.lines, dtype=object)
    else:
        try:
            records = json.loads(Path(review).read_bytes()) if is_file else as_pandas(review)
            frame = pd.DataFrame(records)
        except (ValueError, TypeError) as error:
            raise DataError(f"this is not the audit's list ({error}).", source) from None
        frame = frame.set_axis(pd.Index([None] * len(frame)))
    places = match_names(_COLUMNS, list(map(str, frame.columns)))
    for name in {"row", "checked"} - places.keys():
        cause = f"there is no column {name!r}. {option('reviewed')} takes the audit's own list."
        raise DataError(cause, source)
    cells = np.full((len(frame), len(_COLUMNS)), None)
    for name, j in places.items():
        texts = each_distinct(lambda value: label_text(value).strip(), frame.iloc[:, j])
        cells[:, _COLUMNS.index(name)] = np.where(np.isin(texts, ["", "?"]), None, texts)
    return pd.DataFrame(cells, frame.index, _COLUMNS, dtype=object), source


def _as_typed(sheet: Dataset, column: int) -> Any:
    original = sheet.originals.get(sheet.names[column])
    return each_distinct(field_text, original.fields) if original else cell_texts(sheet, column)
