"""The options of the batch jobs, apart from them so that `mdem --help` need not load NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from mdem_ref.core.options import Option, Options
from mdem_ref.data.formats import FORMATS
from mdem_ref.data.options import InputOptions
from mdem_ref.evaluation.defaults import DEFAULT_SEED
from mdem_ref.evaluation.options import MAX_REPEATS, Costs, OnProgress, Seed, silent
from mdem_ref.jobs import DEFAULT_MAX_LOSS, EXPLAINED_ROWS, SHUFFLES
from mdem_ref.learners.audit import LEARNER, THRESHOLD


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
    ] = DEFAULT_MAX_LOSS
    force: Annotated[bool, Option("Write whatever a class loses.")] = False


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
    cleaned: Annotated[Any, Option("Write the data without the flagged rows.", "FILE")] = None
    relabelled: Annotated[
        Any, Option("Write the data with the flagged rows' labels changed.", "FILE")
    ] = None
    similar: Annotated[
        int, Option("Find rows like each of so many top suspects.", least=0, python_only=True)
    ] = 0


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(InputOptions):
    """All the options of `explain`."""

    metrics: Annotated[
        Sequence[str] | Any, Option("Show the change in this metric of compare's too.", "NAME")
    ] = None
    costs: Costs = None
    rows: Annotated[int, Option("Of a larger file, use so many random rows.", "N", least=2)] = (
        EXPLAINED_ROWS
    )
    repeats: Annotated[
        int, Option("How often to shuffle each column.", "N", least=1, most=MAX_REPEATS)
    ] = SHUFFLES
    seed: Seed = DEFAULT_SEED
    progress: OnProgress = silent
