"""The options of `run` and `report`, apart from them so that `mdem --help` need not load NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from mdem_ref.base.errors import DataError, option, option_name, require_extra
from mdem_ref.base.options import Option
from mdem_ref.evaluation.options import RunOptions, StandingOptions


@dataclass(frozen=True, kw_only=True)
class WorkOptions(RunOptions):
    """All the options of `run`."""

    retry_failed: Annotated[bool, Option("Also run the tasks that failed before.")] = False
    time_limit: Annotated[
        float | None, Option("For one task, in place of the job's time_limit.", "SECONDS", above=0)
    ] = None
    scheduler: Annotated[str | None, Option("Run on this Dask cluster.", "ADDRESS")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler is None:
            return
        require_extra("cluster", name := option_name("scheduler"))
        if not self.scheduler.strip():
            raise DataError(f"{name} needs an address, such as tcp://127.0.0.1:8786.")
        if self.jobs is not None:
            raise DataError(
                f"{option('jobs')} is for local workers. On a cluster, Dask's threads decide."
            )


@dataclass(frozen=True, kw_only=True)
class ReportOptions(StandingOptions):
    """All the options of `report`. What is not selected takes part in no test."""

    datasets: Annotated[Sequence[str], Option("Only this dataset.", "NAME")] = ()
    learners: Annotated[Sequence[str], Option("Only this learner.", "NAME", short="-l")] = ()
    filters: Annotated[Sequence[str], Option("Only this filter. Gains need none too.", "NAME")] = ()
    noise: Annotated[Sequence[str | float], Option("Only this noise level.", "LEVEL")] = ()
    predictions: Annotated[
        bool, Option("Read every row's prediction, for ROC curves.", python_only=True)
    ] = False
