"""The options of the batch jobs, apart from them so that `mdem --help` need not load NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from mdem_ref.base.options import Option, Options, as_list
from mdem_ref.base.specs import TUNE
from mdem_ref.evaluation.options import (
    DEFAULT_SEED,
    FILTER_HELP,
    MAX_REPEATS,
    Costs,
    MetricOptions,
    OnProgress,
    Positive,
    Seed,
    silent,
)
from mdem_ref.io.formats import FORMATS
from mdem_ref.io.options import InputOptions
from mdem_ref.methods.audit import LEARNER, THRESHOLD

DEFAULT_LEARNER = "mdem-auto"
BEST = "best"  # In place of a learner: choose one by cross-validation.
DEFAULT_FILTER = "auto"
SHORTLIST, COLUMNS_PER_PLACE = 25, 4  # A table with more columns for each place is screened.

Relabel = Annotated[Sequence[str], Option("Read a label as one that the model knows.", "OLD=NEW")]
Shortlist = Annotated[
    int,
    Option(
        "In a wide table, measure only the N most promising columns (2N a row for --why).",
        "N",
        least=1,
    ),
]


@dataclass(frozen=True, kw_only=True)
class WriteOptions(Options):
    """How rows are written."""

    to: Annotated[
        str | None,
        Option(f"One of {', '.join(FORMATS)}, if the ending does not say.", "FORMAT"),
    ] = None
    keep_formulas: Annotated[
        bool, Option("In CSV, put no apostrophe before text that starts like a formula.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class CleanedOptions(WriteOptions):
    """How rows are written from which doubtful ones were taken out."""

    max_loss: Annotated[
        float, Option("Write nothing if a class loses more.", "SHARE", least=0, most=1)
    ] = 0.5
    force: Annotated[
        bool, Option("Act on every doubtful row, even if classes overlap or one loses most.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class AuditOptions(CleanedOptions, InputOptions):
    """All the options of `audit`."""

    learner: Annotated[Any, Option("Any learner with probabilities.", "SPEC", short="-l")] = field(
        default=LEARNER, kw_only=False
    )
    threshold: Annotated[
        float,
        Option(
            "Flag a label that is wrong with more than this chance.",
            "CHANCE",
            above=0,
            below=1,
            example="0.8",
        ),
    ] = THRESHOLD
    cleaned: Annotated[Any, Option("Write the data without the clearly wrong rows.", "FILE")] = None
    relabelled: Annotated[
        Any, Option("Write the data with the clearly wrong labels changed.", "FILE")
    ] = None
    reviewed: Annotated[
        Sequence[str] | Any,
        Option("The audit's list, with true labels filled in under 'checked'.", "FILE"),
    ] = None
    carry: Annotated[Sequence[str | int], Option("Copy a column to the list.", "COLUMN")] = ()
    carry_all: Annotated[bool, Option("Copy every column.")] = False
    similar: Annotated[
        int, Option("Find rows like each of so many top suspects.", least=0, python_only=True)
    ] = 0

    @property
    def reviews(self) -> list[Any]:
        """`reviewed` as a list of files and frames."""
        return [self.reviewed] if hasattr(self.reviewed, "columns") else as_list(self.reviewed)


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(InputOptions):
    """All the options of `explain`."""

    metrics: Annotated[
        Sequence[str] | Any, Option("Show the change in this metric of compare's too.", "NAME")
    ] = None
    costs: Costs = None
    positive: Positive = None
    rows: Annotated[int, Option("Of a larger file, use so many random rows.", "N", least=2)] = 2000
    repeats: Annotated[
        int, Option("How often to shuffle each column.", "N", least=1, most=MAX_REPEATS)
    ] = 5
    shortlist: Shortlist = SHORTLIST
    seed: Seed = DEFAULT_SEED
    relabel: Relabel = ()
    progress: OnProgress = silent


@dataclass(frozen=True, kw_only=True)
class TrainOptions(MetricOptions, InputOptions):
    """All the options of `train`."""

    learner: Annotated[
        str | None,
        Option(
            "mdem1, mdem2, ..., mdem-auto, mdem-drift, a classifier of Weka with its options, or "
            f"{BEST} to choose by cross-validation. By default {DEFAULT_LEARNER}.",
            "SPEC",
            short="-l",
        ),
    ] = None
    update: Annotated[bool, Option("Add the rows to the model that is saved in MODEL.")] = False
    relabel: Relabel = ()
    force: Annotated[
        bool, Option("Learn rows that look wrong or repeated; replace a MODEL that is no model.")
    ] = False
    held_out: Annotated[bool, Option("Measure the learner on rows that it has not learned.")] = True
    decide: Annotated[
        str | None,
        Option(
            "Choose and save the threshold of the positive class, for recall=0.8, precision=0.5, "
            "share=0.1 of the rows, or the lowest cost.",
            "GOAL",
        ),
    ] = None
    progress: OnProgress = silent

    @property
    def is_tuned(self) -> bool:
        """Whether the learner's spec has values to choose from."""
        return TUNE in (self.learner or "")

    @property
    def is_choice(self) -> bool:
        """Whether cross-validation is to choose the learner, or its options."""
        return (self.learner or "").strip().lower() == BEST or self.is_tuned


@dataclass(frozen=True, kw_only=True)
class PredictOptions(WriteOptions, InputOptions):
    """All the options of `predict`."""

    carry: Annotated[Sequence[str], Option("Copy a column to the output.", "COLUMN")] = ()
    carry_all: Annotated[bool, Option("Copy every column.")] = False
    scores: Annotated[bool, Option("Add each class's score.")] = False
    why: Annotated[int, Option("Add each row's N strongest reasons, in words.", "N", least=0)] = 0
    shortlist: Shortlist = SHORTLIST
    metrics: Annotated[
        Sequence[str], Option("Report this metric of compare's, where rows have a class.", "NAME")
    ] = ()
    costs: Annotated[
        Any,
        Option(
            "Predict the class with the lowest expected cost. A table with a row per actual and a "
            "column per predicted class, or Weka's cost file.",
            "FILE",
        ),
    ] = None
    positive: Positive = None
    threshold: Annotated[
        str | None, Option("Predict this class from this probability up: yes=0.3.", "CLASS=CHANCE")
    ] = None
    evolve: Annotated[
        bool, Option("Each row joins its predicted class. The saved model does not change.")
    ] = False
    relabel: Relabel = ()


@dataclass(frozen=True, kw_only=True)
class CleanOptions(CleanedOptions, InputOptions):
    """All the options of `clean`."""

    filter: Annotated[str | None, Option(f"{FILTER_HELP} By default {DEFAULT_FILTER}.", "SPEC")] = (
        None
    )
    window: Annotated[
        int | None, Option("The filter's window. By default 1000.", "ROWS", least=1)
    ] = None
    rejected: Annotated[
        str | None, Option("Write the other rows, with lines, scores and labels.", "FILE")
    ] = None
    state: Annotated[
        str | None, Option("Resume the filter from here if it exists, and save it.", "FILE")
    ] = None
    relabel: Relabel = ()
