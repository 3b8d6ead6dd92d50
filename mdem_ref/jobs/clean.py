"""Running a filter over a file, with a tally of what each class loses."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath, locked, replacing
from mdem_ref.core.saving import envelope_text
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.profile import ClassOrder, grown
from mdem_ref.data.selection import with_coded_class
from mdem_ref.data.writing import choose_format, live_formats, open_writer
from mdem_ref.jobs import DEFAULT_FILTER, DEFAULT_MAX_LOSS
from mdem_ref.jobs.header import checking_width
from mdem_ref.jobs.saved import PartChecksum, Saved, as_numbers, load_filter, start_reading
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.settings import DEFAULT_WINDOW


@dataclass(frozen=True)
class ClassTally:
    """The rows of one class, and how many of them the filter rejected."""

    label: str
    rows: int
    rejected: int

    @property
    def loss(self) -> float:
        return self.rejected / self.rows


@dataclass(frozen=True)
class Cleaning:
    """What a filter did to a file."""

    spec: str
    rows: int
    tallies: tuple[ClassTally, ...]  # Of the classes that have rows.
    noise_rate: float | None  # If the filter estimates one.

    @property
    def rejected(self) -> int:
        return sum(tally.rejected for tally in self.tallies)


def clean(
    source: StrPath,
    output: StrPath,
    options: ReadOptions,
    *,
    spec: str | None = None,
    window: int | None = None,
    rejected: StrPath | None = None,
    state: StrPath | None = None,
    max_loss: float | None = DEFAULT_MAX_LOSS,
    to: str | None = None,
    keep_formulas: bool = False,
) -> Cleaning:
    """Write the rows that the filter keeps, unless a class loses more than the share `max_loss`.

    The filter resumes from the file `state` if that exists, and is saved there.
    """
    with ExitStack() as stack:
        if state:
            stack.enter_context(locked(state))
        cleaner = _Cleaner(_filter(spec, window, state), PartChecksum() if state else None)
        if not cleaner.saved.columns.attributes:
            options = checking_width(source, options, cleaner.saved)
        # The state is opened first and takes its place last. Whatever fails, a retry is right.
        draft = stack.enter_context(replacing(state)) if state else None
        if max_loss is None:
            outputs = [choose_format(output, to, "csv")]
            outputs += [choose_format(rejected, None, "csv")] if rejected else []
            # A column that has had no value takes its type from the whole file.
            live = ("arff",) if cleaner.saved.columns.blank else live_formats(*outputs)
            options = replace(options, live=live)
        first, chunks = start_reading(source, replace(options, keep_text=True), cleaner.saved)
        if not len(first):
            raise DataError("there are no rows to clean.", first.source)
        formats = {output: choose_format(output, to, "arff" if first.surveys is None else "csv")}
        if rejected:
            formats[rejected] = choose_format(rejected, None, "csv")
        writers = [
            stack.enter_context(
                open_writer(path, name, keep_formulas=keep_formulas, hold_back=max_loss is not None)
            )
            for path, name in formats.items()
        ]
        for chunk in chain([first], chunks):
            for write, rows in zip(writers, cleaner.split(chunk), strict=False):
                write(rows)
        result = cleaner.result()
        _check(result, cleaner.order, 1 if max_loss is None else max_loss, first.source)
        if draft and cleaner.checksum:
            cleaner.saved.add_part(cleaner.checksum, first.source)
            _draft_state(cleaner.saved, draft, str(state))
    return result


def _draft_state(saved: Saved, draft: BinaryIO, name: str) -> None:
    try:
        draft.write(envelope_text(saved.estimator._kind, saved.to_state()).encode())
        draft.flush()
    except OSError as error:
        error.filename = name  # An output that is still open would claim it.
        raise


def _filter(typed: str | None, window: int | None, state: StrPath | None) -> Saved:
    saved = load_filter(state) if state and Path(state).exists() else None
    usual_window = saved.estimator.window if saved else DEFAULT_WINDOW
    if saved and not typed and window in (None, usual_window):
        return saved
    spec = FilterSpec.parse(typed or DEFAULT_FILTER, window or usual_window)
    if (estimator := spec.build()) is None:
        raise DataError(
            "clean needs a filter that judges each row as it comes: auto, local or global. "
            "To copy a file, use convert. For the audit, use mdem audit DATA --cleaned OUT."
        )
    if saved and not saved.is_like(estimator):
        raise DataError(
            f"this is the state of the filter {saved.spec} with a window of {usual_window}. "
            "Leave out --filter and --window to resume it, or name another state file.",
            str(state),
        )
    return saved or Saved(spec.name, estimator)


def _check(result: Cleaning, order: ClassOrder, max_loss: float, source: str | None) -> None:
    if order.looks_sorted:
        cause = "the rows look sorted by class, so the filter sees one class at a time."
        warn(f"{cause} Shuffle them first, unless their order is in time.", source)
    if len(result.tallies) < 2:
        warn("fewer than two classes have rows. Check --class.", source)
    other = "" if result.noise_rate is not None else "try --filter auto, "
    check_losses(result.tallies, max_loss, source, other)


def check_losses(
    tallies: Iterable[ClassTally], max_loss: float, source: str | None, other: str = ""
) -> None:
    """Refuses if a class loses more than the share `max_loss`. `other` offers a further way on."""
    if losers := [tally for tally in tallies if tally.loss > max_loss]:
        losses = "; ".join(
            f"{t.label!r} would lose {t.rejected:,} of its {t.rows:,} rows ({t.loss:.0%})"
            for t in losers[:10]
        )
        raise DataError(
            f"nothing was written: the class {losses}, more than {max_loss:.0%}. A filter can "
            f"mistake a small or hard class for noise. To go on, {other}raise --max-loss or add "
            "--force.",
            source,
        )


@dataclass
class _Cleaner:
    saved: Saved
    checksum: PartChecksum | None
    rows: int = 0
    order: ClassOrder = field(default_factory=ClassOrder)
    _rejected: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def split(self, chunk: Dataset) -> tuple[Dataset, Dataset]:
        """The kept rows, and the rejected ones with their lines and the filter's reasons."""
        columns = self.saved.columns
        X, y = columns.features(chunk, learn=True), columns.classes(chunk)
        labels, codes = columns.target.labels, np.asarray(y.cat.codes, np.int64)
        if self.checksum:
            self.checksum.add(as_numbers(X), codes, chunk.weights)
        y = self.saved.typed_classes(y)
        keep, scores, suggested = self.saved.estimator.judge(self.saved.typed(X), y)
        out = np.flatnonzero(~keep)
        self.rows += len(chunk)
        self.order.add(codes, len(labels))
        losses = np.bincount(codes[out], minlength=len(labels))
        self._rejected = grown(self._rejected, len(labels)) + losses
        given, better = (self.saved.class_indices(each) for each in (y.iloc[out], suggested[out]))
        better_codes = pd.Index(labels).get_indexer(pd.Index(self.saved.classes))[better]
        reasons: list[tuple[Attribute, Any]] = [
            (Attribute("suggested", "nominal", labels), better_codes),
            (Attribute("label_score"), scores[out, given]),
            (Attribute("suggested_score"), scores[out, better]),
        ]
        line = Attribute("line"), chunk.lines[out].astype(np.float64)
        if (target := columns.class_column) is not None:
            chunk = with_coded_class(chunk, target)
        rejected = replace(chunk.take(out), sparse=False)
        return chunk.take(keep), rejected.arranged([line, *range(len(chunk.attributes)), *reasons])

    def result(self) -> Cleaning:
        counts = self.order.counts.tolist(), self._rejected.tolist()
        every = map(ClassTally, self.saved.columns.target.labels, *counts)
        tallies = tuple(tally for tally in every if tally.rows)
        noise_rate = getattr(self.saved.estimator, "noise_rate_", None)
        return Cleaning(self.saved.spec, self.rows, tallies, noise_rate)
