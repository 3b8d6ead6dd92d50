"""Testing on each row of a stream, and then training on it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.kernels import blocks
from mdem_ref.core.parameters import whole_number
from mdem_ref.data.examples import Examples
from mdem_ref.data.limits import CHUNK_ROWS
from mdem_ref.data.noise import AttributeNoise, LabelNoise, check_noise
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.defaults import AUTO, DEFAULT_REFIT, LONG_STREAM, WARM_UP
from mdem_ref.evaluation.design import Design, Trial, check_class_count, describe_noise
from mdem_ref.evaluation.lineup import Entry, Learners, check_filters
from mdem_ref.evaluation.metrics import Metric, need_scores
from mdem_ref.evaluation.rows import Part, Row, mean
from mdem_ref.evaluation.statistics.paired import PairedTest
from mdem_ref.evaluation.stream.loop import StreamLoop
from mdem_ref.evaluation.stream.pipeline import Schedule
from mdem_ref.evaluation.stream.scoring import PassRecord
from mdem_ref.learners.baselines import MAJORITY, NO_CHANGE
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.learners.settings import DEFAULT_WINDOW


@dataclass(frozen=True)
class StreamDesign(Design):
    """A repeat is one pass. Repeats differ only in their noise."""

    command = "stream"
    baselines = (MAJORITY, NO_CHANGE)
    record_type = PassRecord

    window: int | Literal["auto"] = DEFAULT_WINDOW
    refit: int = DEFAULT_REFIT
    attribute_noise: float = 0.0
    warm_up: int | None = None
    delay: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window != AUTO:
            whole_number("window, unless it is auto,", self.window, 1)
        whole_number("refit", self.refit, 1)
        if self.warm_up is not None:
            whole_number("the warm-up", self.warm_up, 0)
        whole_number("the delay", self.delay, 0)
        check_noise(self.attribute_noise)

    def settings(self) -> dict[str, Any]:
        """A delay of 0 is left out, so that results stored without one keep their keys."""
        return {k: v for k, v in super().settings().items() if k != "delay" or v}

    @property
    def schedule(self) -> Schedule:
        first_window = WARM_UP if self.window == AUTO else int(self.window)
        return Schedule(first_window, self.refit, self.delay, self.window == AUTO)

    @property
    def noisy(self) -> bool:
        return bool(self.noise or self.attribute_noise)

    def check_length(self, rows: int, name: str) -> None:
        if self.delay and self.delay >= rows - 1:
            warn(
                f"with a delay of {self.delay:,}, no label of its {rows:,} rows arrives in time to "
                "be used. Shorten --delay.",
                name,
            )

    def warm_up_of(self, rows: int) -> int:
        if self.warm_up is not None:
            return self.warm_up
        return min(rows, LONG_STREAM) * WARM_UP // LONG_STREAM

    def lineup(
        self,
        learners: Learners = None,
        filters: str | Sequence[str] | None = None,
        window: int = DEFAULT_WINDOW,
        freeze: bool = False,
    ) -> list[Entry]:
        """`start` sets the window. No learner evolves, since the true label follows."""
        lineup = super().lineup(learners, filters, freeze=True)
        for entry in lineup:
            for method in (entry.learner.method, entry.filter.method):
                if method.needs_all_rows:
                    raise DataError(
                        f"{method.name} needs all the rows at once, so it cannot follow a stream. "
                        "Use it in compare, or the filter auto here."
                    )
        return lineup

    def start(self, first: Examples, lineup: Sequence[Entry], keep_answers: bool) -> StreamLoop:
        """The loop for a stream that begins with these rows."""
        check_class_count(first.schema)
        lineup = [replace(e, filter=e.filter.with_window(self.schedule.window)) for e in lineup]
        check_filters(lineup, first)
        noise = LabelNoise(self.noise, self.seed), AttributeNoise(self.attribute_noise, self.seed)
        return StreamLoop(first.schema, lineup, self.schedule, noise, self.warm_up_of, keep_answers)

    def check(self, data: Examples, lineup: Sequence[Entry]) -> int:
        self.start(data, lineup, False)
        self.check_length(len(data), data.schema.name)
        self.trials(data)(Part(), FilterSpec())(LearnerSpec.of(MAJORITY), False)
        return 1

    def trials(self, data: Examples) -> Callable[[Part, FilterSpec], Trial]:
        def run(part: Part, entry: Entry, keep_answers: bool) -> PassRecord:
            loop = replace(self, seed=self.seed_of(part.repeat)).start(data, [entry], keep_answers)
            for span in blocks(len(data), CHUNK_ROWS):
                loop.advance(data.take(span))
            return replace(loop.finish()[0], part=part)

        return lambda part, spec: lambda learner, keep: run(part, Entry(learner, spec), keep)

    def row(self, blank: Row, records: Iterable[PassRecord], metrics: Sequence[Metric]) -> Row:
        """A measure is the mean over the repeats, and a setting is the first one's."""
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
