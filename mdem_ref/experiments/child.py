"""The inside of a worker process: it holds one dataset, and runs tasks on it step by step."""

from collections.abc import Callable
from typing import Any

from mdem_ref.base.errors import DataError, SetupError
from mdem_ref.base.schema import Examples
from mdem_ref.evaluation.design import Design, Trial
from mdem_ref.evaluation.results import Failure, Part, Record
from mdem_ref.experiments.plan import Task
from mdem_ref.experiments.versions import versions_behind
from mdem_ref.experiments.workers import serve
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.protocol import confined
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.runtime.kernels import compile_from_now


class TaskRunner:
    """Runs a task in steps. Each returns a Record if that ends the task, and otherwise None."""

    def __init__(self) -> None:
        self._learners: dict[str, LearnerSpec] = {}

    def load(self, data: Examples) -> None:
        self._data = data
        self._trials: dict[Design, Callable[[Part, FilterSpec], Trial]] = {}
        self._ready: dict[tuple[Design, Part, FilterSpec], Trial] = {}

    def set_up(self, task: Task) -> None:
        recipe = task.recipe
        if recipe.key in self._learners:
            return
        compile_from_now()
        spec = LearnerSpec.of(recipe.learner, freeze=recipe.frozen)
        found = versions_behind(spec, recipe.filter, recipe.design, self._data.schema)
        if found != recipe.versions:
            raise SetupError(
                f"for {recipe.learner} it has {found}, but the run has {recipe.versions}. "
                "Install the same versions everywhere."
            )
        self._learners[recipe.key] = spec

    def prepare(self, task: Task) -> None:
        """Makes the task's part ready, and keeps it, so that it is filtered only once."""
        design, spec = task.recipe.design, task.recipe.filter
        if design not in self._trials:
            self._trials = {design: design.trials(self._data)}
        if (key := (design, task.part, spec)) not in self._ready:
            self._ready = {key: self._trials[design](task.part, spec)}

    def evaluate(self, task: Task) -> Record:
        (trial,) = self._ready.values()
        return trial(self._learners[task.recipe.key], task.recipe.scores)

    def answer(self, request: tuple[str, Any]) -> object:
        step, argument = request
        try:
            return getattr(self, step)(argument)
        except Exception as error:
            # The run has made this learner, so it is this machine that lacks something.
            if step == "set_up" and isinstance(error, DataError | SetupError):
                return SetupError(f"a worker cannot run the job: {error}")
            return Record(failure=Failure.of(error))


if __name__ == "__main__":
    with confined():
        serve(TaskRunner().answer)
