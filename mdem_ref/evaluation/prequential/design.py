"""Testing on each row of a stream and then training on it: the design, and its outcome."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import pandas as pd

from mdem_ref.base.errors import DataError, option, warn
from mdem_ref.base.schema import Examples, Schema, joined, learnable
from mdem_ref.base.specs import DEFAULT_WINDOW
from mdem_ref.base.words import Vocabulary
from mdem_ref.data.noise import NO_NOISE, Noise, occurring_classes
from mdem_ref.data.selection import Source, load_examples
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.design import Design, Trial, describe_noise, reading_for
from mdem_ref.evaluation.lineup import Entry, Learners
from mdem_ref.evaluation.metrics import Metric, need_scores
from mdem_ref.evaluation.options import AUTO, LONG_STREAM, PassOptions, StreamOptions
from mdem_ref.evaluation.prequential.loop import PassRecord, Smoothing, StreamLoop
from mdem_ref.evaluation.result_frames import Result, data_frame
from mdem_ref.evaluation.results import LearnerResult, Part, mean
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.statistics import PairedTest
from mdem_ref.io.limits import CHUNK_ROWS
from mdem_ref.learners.baselines import MAJORITY, NO_CHANGE
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.runtime.kernels import blocks

_WORDED_ROWS = 1000  # In a chunk, whose thousands of words are held dense.


@dataclass(frozen=True, kw_only=True)
class Prequential(PassOptions, Design):
    """Test-then-train along a stream. A repeat is one pass, with noise of its own."""

    noise: Noise = NO_NOISE

    command = "stream"
    baselines = (MAJORITY, NO_CHANGE)
    record_type = PassRecord
    always_stored = ("window", "refit", "attribute_noise", "warm_up")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.noise.needs_all_rows:
            raise DataError(
                f"{self.noise} needs all the rows at once, so a stream cannot have it. "
                "Use uniform, pair or matrix noise."
            )

    def load(self, source: Source, options: StreamOptions) -> Examples:
        return load_examples(source, reading_for(options, source))

    @property
    def noisy(self) -> bool:
        return bool(self.noise or self.attribute_noise)

    def check_length(self, rows: int, name: str) -> None:
        if self.delay and self.delay >= rows - 1:
            warn(
                f"with a delay of {self.delay:,}, no label of its {rows:,} rows arrives in time to "
                f"be used. Shorten {option('delay')}.",
                name,
            )

    def lineup(
        self,
        learners: Learners = None,
        filters: str | Sequence[str] | None = None,
        window: Any = DEFAULT_WINDOW,
        freeze: bool = False,
    ) -> list[Entry]:
        """The lineup, frozen since the true label follows. The loop sets the window."""
        lineup = super().lineup(learners, filters, freeze=True)
        for entry in lineup:
            for method in (entry.learner.method, entry.filter.method):
                if method.needs_all_rows:
                    raise DataError(
                        f"{method.name} needs all the rows at once, so it cannot follow a stream. "
                        "Use it in compare, or the filter auto here."
                    )
        return lineup

    def with_words(self, chunks: Iterable[Examples]) -> Iterator[Examples]:
        """The chunks, with any `words` columns as the words of the warm-up, which is not scored."""
        chunks = iter(chunks)
        ahead = [next(chunks)]
        if not ahead[0].schema.words:
            yield from chain([ahead.pop()], chunks)
            return
        settled = LONG_STREAM if self.warm_up is None else self.warm_up
        while sum(map(len, ahead)) < settled and (chunk := next(chunks, None)) is not None:
            ahead.append(chunk)
        first = joined(ahead)
        warm_up = first.take(slice(self.warm_up_of(len(first))))
        if not learnable(warm_up).any():
            raise DataError(
                "a stream's words are chosen from its warm-up, which has no labelled row. "
                f"Raise {option('warm_up')}.",
                first.schema.name,
            )
        vocabulary = Vocabulary.of_rows(warm_up)
        for chunk in chain([first], chunks):
            for span in blocks(len(chunk), _WORDED_ROWS):
                worded = vocabulary.applied_to(chunk.take(span))
                yield replace(worded, matrix=worded.X)

    def check(self, data: Examples, lineup: Sequence[Entry]) -> int:
        StreamLoop(next(self.with_words([data])), lineup, self, False)
        self.check_length(len(data), data.schema.name)
        self.trials(data)(Part(), FilterSpec())(LearnerSpec.of(MAJORITY), False)
        return 1

    def trials(self, data: Examples) -> Callable[[Part, FilterSpec], Trial]:
        def run(part: Part, entry: Entry, keep: bool) -> PassRecord:
            chunks = self.with_words(map(data.take, blocks(max(len(data), 1), CHUNK_ROWS)))
            first = next(chunks)
            seeded = replace(self, seed=self.seed_of(part.repeat))
            loop = StreamLoop(first, [entry], seeded, keep, occurring_classes([data]))
            for chunk in chain([first], chunks):
                loop.advance(chunk)
            return replace(loop.finish()[0], part=part)

        return lambda part, spec: lambda learner, keep: run(part, Entry(learner, spec), keep)

    def row(
        self, blank: LearnerResult, records: Iterable[PassRecord], metrics: Sequence[Metric]
    ) -> LearnerResult:
        """The result, with each measure's mean over the repeats, and the first one's settings."""
        row = blank.measured(records, metrics)
        passes: Sequence[PassRecord] = row.records if row.status == "done" else []
        first = row.records[0] if row.records else PassRecord()
        figures: dict[str, Any] = {
            "method": first.method if passes else "",
            "attribute_noise": self.attribute_noise,
            "rows": first.rows,
            "warm_up": first.warm_up,
            "delay": self.delay,
            **row.figures,
            "kappa_temporal": mean(each.kappa_temporal for each in passes),
            "seconds": mean(each.seconds for each in passes),
        }
        figures["gain_ratio"] = ratio(figures["accuracy"], figures["seconds"])
        noisy = bool(row.noise or self.attribute_noise)
        if purges := [each.purge.fields(noisy) for each in passes if each.purge]:
            figures |= {name: mean(each[name] for each in purges) for name in purges[0]}
        if passes and first.windows:
            figures |= {"window": first.windows[-1][1], "calibrations": len(first.windows)}
        if passes and first.changes is not None:
            figures["changes"] = list(first.changes)
        if passes and first.sampled_share < 1 and need_scores(metrics):
            figures["sampled_share"] = first.sampled_share
        return replace(row, figures=figures)

    def describe(self, sizes: Sequence[int]) -> str:
        warm_ups = set(map(self.warm_up_of, sizes))
        window = "automatic window" if self.window == AUTO else f"window {self.window:,}"
        text = f"Test, then train, in file order; scored from row {max(warm_ups) + 1:,}; {window}"
        if self.delay:
            text += f"; labels arrive {self.delay:,} row{'s' * (self.delay > 1)} late"
        if self.noisy:
            noise = describe_noise(self.noise, self.attribute_noise)
            text = "; ".join([text, *noise, f"seed {self.seed}"])
        if len(warm_ups) > 1:
            text += ". A short stream is scored after a fifth of its rows"
        if self.repeats > 1:
            text += f". Figures are means of {self.repeats} repeats, each with the next seed"
        return text

    def paired_test(self, metric: Metric) -> PairedTest:
        return PairedTest(why_none="a stream's rows are not independent")


class StreamComparison(Result):
    """The outcome of `stream`, as DataFrames: table, history, changes, windows and more."""

    def __init__(self, schema: Schema, design: Prequential, standings: Standings) -> None:
        super().__init__(standings)
        self.schema, self.design = schema, design

    def fields(self, row: LearnerResult) -> dict[str, Any]:
        standing = {"best": self.standings.is_best(row), "error": row.error}
        return row.fields() | standing | self.standings.filter_fields(row)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The plot's points: accuracy and the share purged in each stretch, up to row `end`."""
        return self.points()

    def points(self, smooth: Smoothing = None) -> pd.DataFrame:
        """As `history`, with each point over the latest `smooth` rows, or over "all" so far."""
        return data_frame(
            {"learner": row.learner, "filter": row.filter} | asdict(stretch)
            for row in self.rows
            for stretch in row.records[0].points(smooth)
        )

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Each row of the file, from 1, at which a learner reported a change of concept."""
        return data_frame(
            [(r.learner, r.filter, at) for r in self.rows for at in r.records[0].changes or ()],
            columns=["learner", "filter", "row"],
        )

    @cached_property
    def windows(self) -> pd.DataFrame:
        """With window="auto": each calibration's row, and the window that it chose."""
        return data_frame(
            [(r.learner, r.filter, *choice) for r in self.rows for choice in r.records[0].windows],
            columns=["learner", "filter", "row", "window"],
        )
