"""Runs the tasks of a plan that its store lacks."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from mdem_ref.core.errors import warn
from mdem_ref.experiments import store
from mdem_ref.experiments.plan import Plan
from mdem_ref.experiments.store import Part, Store
from mdem_ref.experiments.workers.cluster import run_on_cluster
from mdem_ref.experiments.workers.local import run_locally


@dataclass(frozen=True)
class Status:
    """Of one cell. A failed fold leaves it with no result, so then nothing is lacking."""

    done: int
    lacking: set[Part]
    error: str | None


def survey(plan: Plan, folder: Path | None, retry_failed: bool = False) -> dict[str, Status]:
    """By recipe key. It writes nothing."""
    if folder is None:
        return _statuses(plan, None)
    with store.reading(folder) as results:
        return _statuses(plan, results, retry_failed)


def run_plan(
    plan: Plan,
    folder: Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[int, dict[str, Status]]:
    """Returns how many tasks were run, and how each cell then stands."""
    with store.writing(folder) as results:
        _announce_changes(plan, results)
        recipes = {key: recipe.description() for key, recipe in plan.recipes.items()}
        results.start_run(plan.manifest(), recipes)
        if retry_failed:
            results.forget_failures(plan.recipes)
        lacking = {key: status.lacking for key, status in _statuses(plan, results).items()}
        ran, left = 0, _total(lacking)
        if batches := list(plan.batches(lacking)):
            work = batches, plan.data, plan.job.time_limit
            outcomes = run_on_cluster(*work, scheduler) if scheduler else run_locally(*work, jobs)
            progress(0, left)
            with closing(outcomes):
                for task, outcome in outcomes:
                    results.add(task.recipe.key, task.part, outcome)
                    parts = lacking[task.recipe.key]
                    settled = set(parts) if outcome.error else parts & {task.part}
                    parts -= settled
                    ran, left = ran + 1, left - len(settled)
                    progress(ran, ran + left)
        return ran, _statuses(plan, results)


def _total(lacking: Mapping[str, set[Part]]) -> int:
    return sum(map(len, lacking.values()))


def _statuses(plan: Plan, results: Store | None, retry_failed: bool = False) -> dict[str, Status]:
    stored = results.outcomes(plan.recipes) if results else {}
    statuses = {}
    for key in plan.recipes:
        outcomes = stored.get(key, {})
        found = {part: outcomes[part] for part in plan.parts if part in outcomes}
        done = {part for part, outcome in found.items() if not outcome.error}
        errors = (outcome.error for outcome in found.values() if outcome.error)
        error = None if retry_failed else next(errors, None)
        statuses[key] = Status(len(done), set() if error else set(plan.parts) - done, error)
    return statuses


def _announce_changes(plan: Plan, results: Store) -> None:
    manifest = results.latest_manifest()
    with store.parsing(results.path):
        before = {d["name"]: d["content_hash"] for d in manifest["datasets"]} if manifest else {}
    for source in plan.sources:
        if before.get(source.data.schema.name, source.content_hash) != source.content_hash:
            cause = "the data has changed since the last run, whose results on it no longer count."
            warn(cause, str(source.path))
