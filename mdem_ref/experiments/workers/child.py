"""The inside of a worker process: it holds one dataset, and runs tasks on it step by step."""

from dataclasses import replace
from typing import Any

from mdem_ref.core.errors import DataError, SetupError
from mdem_ref.core.kernels import expect_work
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.fold import CrossValidation, Fold, describe_failure
from mdem_ref.experiments.figures import outcome_of
from mdem_ref.experiments.store import Outcome
from mdem_ref.experiments.tasks import Task, versions_behind
from mdem_ref.experiments.workers.process import serve
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.registry import create_learner


class Bench:
    """Each step returns an Outcome if that ends the task, and otherwise None."""

    _data: Examples
    _fold: Fold

    def __init__(self) -> None:
        self._learners: dict[str, Learner] = {}
        self._validation: CrossValidation | None = None
        self._fold_name: object = None

    def load(self, data: Examples) -> None:
        self._data, self._validation, self._fold_name = data, None, None

    def set_up(self, task: Task) -> None:
        recipe, design = task.recipe, task.recipe.design
        if recipe.key in self._learners:
            return
        expect_work(task.work)
        if isinstance(design, Design):
            learner = create_learner(recipe.learner, freeze=recipe.frozen)
        else:
            from mdem_ref.evaluation.stream.run import stream_learner  # It loads pandas.

            learner = stream_learner(recipe.learner)
        if (found := versions_behind(learner, design)) != recipe.versions:
            raise SetupError(
                f"for {recipe.learner} it has {found}, but the run has {recipe.versions}. "
                "Install the same versions everywhere."
            )
        self._learners[recipe.key] = learner

    def prepare(self, task: Task) -> None:
        """The last fold is kept, so that the next learner need not filter it again."""
        recipe, (seed, fold) = task.recipe, task.part
        if not isinstance(recipe.design, Design):
            return
        design = replace(recipe.design, seed=seed, repeats=1)
        if self._validation is None or self._validation.design != design:
            self._validation = CrossValidation(self._data, design)
        if self._fold_name != (design, fold, recipe.filter):
            self._fold = self._validation.fold(1, fold, recipe.filter)
            self._fold_name = (design, fold, recipe.filter)

    def evaluate(self, task: Task) -> Outcome:
        recipe = task.recipe
        if isinstance(recipe.design, Design):
            return outcome_of(self._fold.evaluate(recipe.learner, self._learners[recipe.key]))
        from mdem_ref.evaluation.stream.run import stream_one

        design = replace(recipe.design, seed=task.part[0])
        return outcome_of(stream_one(self._data, recipe.learner, recipe.filter.name, design))

    def answer(self, request: tuple[str, Any]) -> object:
        step, argument = request
        try:
            return getattr(self, step)(argument)
        except Exception as error:
            # The run has made this learner, so it is this machine that lacks something.
            if step == "set_up" and isinstance(error, DataError | SetupError):
                return SetupError(f"a worker cannot run the job: {error}")
            return Outcome(error=describe_failure(error))


if __name__ == "__main__":
    serve(Bench().answer)
