"""Running a filter over a file, with a tally of what each class loses."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from mdem_ref.base.class_order import ClassOrder
from mdem_ref.base.errors import DataError, note, option, plural, warn
from mdem_ref.base.labels import Attribute, label_text
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.saving import today
from mdem_ref.base.schema import CLASS, Examples
from mdem_ref.base.specs import DEFAULT_WINDOW
from mdem_ref.batch.options import DEFAULT_FILTER, CleanOptions
from mdem_ref.batch.saved import FILTERS, JSON, SavedModel
from mdem_ref.checks.repeats import PartChecksum
from mdem_ref.checks.update import UpdateCheck
from mdem_ref.data.matching import Matching
from mdem_ref.data.selection import with_coded_class
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.formats import choose_format
from mdem_ref.io.lines import source_name
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.writing import live_formats, open_writer
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.methods.auto_ippm.estimator import AutoIPPM
from mdem_ref.runtime.files import StrPath, locked, replacing

_MAY_BE_LEFT_OUT = 100  # Row ids and free text, which only the rows will show.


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
    class_column: str
    rows: int
    tallies: tuple[ClassTally, ...]  # Of the classes that have rows.
    noise_rate: float | None  # If the filter estimates one.
    spared: int = 0  # Doubtful rows that were kept, since overlap could explain them.

    @property
    def rejected(self) -> int:
        return sum(tally.rejected for tally in self.tallies)


def clean(source: StrPath, output: StrPath, asked: CleanOptions) -> Cleaning:
    """Write the rows that the filter keeps, unless a class would lose too many."""
    options, state = asked.reading(source), asked.state
    with ExitStack() as stack:
        if state:
            stack.enter_context(locked(state))
        saved = _filter(asked.filter, asked.window, state)
        if isinstance(saved.predictor, AutoIPPM):
            saved.predictor.spare_overlap = not asked.force
        if not saved.schema.width:
            options = replace(options, check_width=partial(_check_width, saved, options, source))
        # The state is opened first and takes its place last. Whatever fails, a retry is right.
        draft = stack.enter_context(replacing(state)) if state else None
        others = (
            {asked.rejected: choose_format(asked.rejected, None, "csv")} if asked.rejected else {}
        )
        if asked.force:
            outputs = choose_format(output, asked.to, "csv"), *others.values()
            # A column that has had no value takes its type from the whole file.
            live = ("arff",) if saved.schema.blank else live_formats(*outputs)
            options = replace(options, live=live)
        matching = Matching(
            source,
            replace(options, keep_text=True),
            saved.schema,
            learn=True,
            relabel=asked.relabel,
        )
        if not len(first := matching.first):
            raise DataError("there are no rows to clean.", first.source)
        formats = {
            output: choose_format(output, asked.to, "arff" if first.surveys is None else "csv")
        }
        writer = partial(open_writer, keep_formulas=asked.keep_formulas, hold_back=not asked.force)
        writers = [
            stack.enter_context(writer(*each)) for each in (*formats.items(), *others.items())
        ]
        cleaner, checksum = _Cleaner(saved), PartChecksum(saved.parts)
        feed = (
            UpdateCheck(matching, saved.ranges, None, asked.force) if saved.schema.width else None
        )
        saved.ranges = saved.ranges if feed else Ranges.empty(matching.schema.width)
        for chunk, rows in matching:
            if draft:
                checksum.add(rows)
                saved.ranges = saved.ranges and saved.ranges.including(rows.matrix, rows)
            if feed:
                feed.add(rows)
            parts = cleaner.split(with_coded_class(chunk, cast(int, matching.places[CLASS])), rows)
            for write, part in zip(writers, parts, strict=False):
                write(part)
        if is_repeat := checksum.is_repeat and not asked.force:
            cause = "these same rows were given before, so the filter knew their labels."
            warn(f"{cause} Its state is unchanged; --force counts them twice.", first.source)
        elif feed:
            feed.report()
        result = cleaner.result(matching.names[CLASS])
        _check(result, cleaner.order, 1 if asked.force else asked.max_loss, first.source)
        if state and draft:
            if not is_repeat:
                saved.parts = checksum.remembered(asked.force, first.source)
                saved.dates["updated" if feed else "trained"] = today()
            try:
                draft.write(Path(state).read_bytes() if is_repeat else JSON.encode(saved, state))
                draft.flush()
            except OSError as error:
                error.filename = str(state)  # An output that is still open would claim it.
                raise
    return result


def _check_width(new: SavedModel, options: ReadOptions, source: StrPath, columns: int) -> None:
    """Raises what the filter would for so many columns, before the file's rows are read."""

    def refusal(width: int) -> DataError | None:
        """A twin of the filter is tried on the least that such a file needs: one label a column."""
        if width > 0:
            least = {"classes": [0, 1], "nominal": dict.fromkeys(range(width), 1)}
            try:
                twin = type(new.predictor)(**new.predictor._settings(), **least)
                twin.judge(np.empty((0, width)), [])
            except DataError as error:
                return error
        return None

    width = columns - len(options.ignore) - 1
    if refusal(width - _MAY_BE_LEFT_OUT) and (error := refusal(width)):
        raise DataError(error.cause, source_name(source))


def _filter(typed: str | None, window: int | None, state: StrPath | None) -> SavedModel:
    saved = JSON.load(state, FILTERS) if state and Path(state).exists() else None
    usual_window = saved.predictor.window if saved else DEFAULT_WINDOW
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
    return saved or SavedModel(spec.name, estimator)


def _check(result: Cleaning, order: ClassOrder, max_loss: float, source: str | None) -> None:
    if order.looks_sorted:
        cause = "the rows look sorted by class, so the filter sees one class at a time."
        warn(f"{cause} Shuffle them first, unless their order is in time.", source)
    if len(result.tallies) < 2:
        warn("fewer than two classes have rows. Check --class.", source)
    other = "" if result.noise_rate is not None else "try --filter auto, "
    check_losses(result.tallies, max_loss, source, other)
    tell_of_overlap(result.spared, result.rejected, "mdem audit", source)


def tell_of_overlap(spared: int, changed: int, review: str, source: str | None) -> None:
    """Says that doubtful rows were left alone. It is a warning if most of them were."""
    if spared:
        (warn if spared > changed else note)(
            f"left {plural(spared, 'doubtful row')} unchanged, where the data cannot tell wrong "
            f"labels from classes that overlap. Review such rows with {review}. To act on them "
            f"unread, add {option('force')}.",
            source,
        )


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
            f"mistake a small or hard class for noise. To go on, {other}raise "
            f"{option('max_loss')} or add {option('force')}.",
            source,
        )


@dataclass
class _Cleaner:
    saved: SavedModel
    rows: int = 0
    order: ClassOrder = field(default_factory=ClassOrder)
    _rejected: Counter[Any] = field(default_factory=Counter)

    def split(self, chunk: Dataset, rows: Examples) -> tuple[Dataset, Dataset]:
        """The kept rows, and the rejected ones with their lines and the filter's reasons."""
        keep, scores, suggested = self.saved.predictor.judge(rows, None)
        classes, out = rows.schema.classes, np.flatnonzero(~keep)
        self.rows += len(chunk)
        self.order.add(rows.y, classes)
        self._rejected.update(classes.decode(rows.y[out]).tolist())
        better = np.array([classes.codes[label] for label in suggested[out].tolist()], np.int64)
        texts = tuple(map(label_text, self.order.classes))  # Their order is the same in each chunk.
        reasons: list[tuple[Attribute, Any]] = [
            (
                Attribute("suggested", "nominal", texts),
                classes.positions_in(self.order.classes)[better],
            ),
            (Attribute("label_score"), scores[out, rows.y[out]]),
            (Attribute("suggested_score"), scores[out, better]),
        ]
        line = Attribute("line"), chunk.lines[out].astype(np.float64)
        rejected = replace(chunk.take(out), sparse=False)
        return chunk.take(keep), rejected.arranged([line, *range(len(chunk.attributes)), *reasons])

    def result(self, class_column: str) -> Cleaning:
        counts = zip(self.order.classes, self.order.counts.tolist(), strict=True)
        tallies = tuple(
            ClassTally(label_text(c), rows, self._rejected[c]) for c, rows in counts if rows
        )
        noise_rate = getattr(self.saved.predictor, "noise_rate_", None)
        spared = getattr(self.saved.predictor, "spared_", 0)
        return Cleaning(self.saved.spec, class_column, self.rows, tallies, noise_rate, spared)
