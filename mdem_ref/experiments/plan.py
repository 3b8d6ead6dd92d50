"""Checks a whole job, and lays it out as cells (a learner on a dataset) and their tasks."""

import hashlib
import json
import os
import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mdem_ref import __version__
from mdem_ref.core.errors import DataError
from mdem_ref.data.bundled import locate
from mdem_ref.data.examples import Examples
from mdem_ref.data.selection import load_examples
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.fold import CrossValidation
from mdem_ref.evaluation.lineup import Lineup
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.evaluation.stream.run import stream_lineup, stream_one
from mdem_ref.experiments.job import Job
from mdem_ref.experiments.store import Part
from mdem_ref.experiments.tasks import Recipe, Task, parts_of, versions_behind
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.learners.filters import NO_FILTER, FilterSpec


@dataclass(frozen=True)
class Source:
    data: Examples
    path: Path
    file_hash: str

    @cached_property
    def content_hash(self) -> str:
        """Of what a learner sees. A new name, comment or line ending does not change it."""
        data, schema = self.data, self.data.schema
        columns = [
            (a.name, a.kind, a.labels, a.weight) for a in (*schema.attributes, schema.target)
        ]
        digest = hashlib.sha256(json.dumps([columns, schema.target_position, len(data)]).encode())
        for values in (data.X, data.y, data.weights):
            digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
        return digest.hexdigest()

    def description(self) -> dict[str, Any]:
        schema = self.data.schema
        return {
            "name": schema.name,
            "path": str(self.path.absolute()),
            "file_hash": self.file_hash,
            "content_hash": self.content_hash,
            "rows": len(self.data),
            "attributes": len(schema.attributes),
            "classes": schema.classes,
        }


@dataclass(frozen=True)
class PlannedCell:
    dataset: str
    recipe: Recipe

    @property
    def place(self) -> str:
        noise = self.recipe.design.noise
        return f"{self.dataset} (noise {noise})" if noise else self.dataset

    def description(self) -> dict[str, Any]:
        recipe = self.recipe
        return {
            "dataset": self.dataset,
            "learner": recipe.learner,
            "filter": recipe.filter.name,
            "noise": recipe.design.noise,
            "recipe": recipe.key,
        }


@dataclass(frozen=True)
class Plan:
    job: Job
    sources: Sequence[Source]
    cells: Sequence[PlannedCell]

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        """Cells that differ only in their names share one."""
        return {cell.recipe.key: cell.recipe for cell in self.cells}

    @cached_property
    def parts(self) -> list[Part]:
        return parts_of(self.job.designs[0], self.job.repeats)

    @property
    def data(self) -> dict[str, Examples]:
        return {source.content_hash: source.data for source in self.sources}

    def batches(self, lacking: Mapping[str, set[Part]]) -> Iterator[list[Task]]:
        """The lacking tasks, a dataset at a time. Those of a batch share a filtered fold."""
        work = sum(source.data.X.size for source in self.sources) * len(self.parts)
        groups: dict[tuple[Any, ...], list[Recipe]] = {}
        for recipe in self.recipes.values():
            groups.setdefault((recipe.data, recipe.design, recipe.filter), []).append(recipe)
        for recipes in groups.values():
            for part in self.parts:
                if batch := [Task(r, part, work) for r in recipes if part in lacking[r.key]]:
                    yield batch

    def manifest(self) -> dict[str, Any]:
        """All that a report needs besides the results."""
        versions = {"Python": platform.python_version(), "mdem-ref": __version__}
        versions |= {name: version(name) for name in ("numpy", "scipy", "pandas")}
        for recipe in self.recipes.values():
            if own := recipe.versions.get("learner"):
                versions[recipe.learner] = own
        return {
            "job": str(self.job.path.absolute()),
            "mode": self.job.mode,
            "repeats": self.job.repeats,
            "design": asdict(replace(self.job.designs[0], noise=0.0)),
            "versions": versions,
            "datasets": [source.description() for source in self.sources],
            "cells": [cell.description() for cell in self.cells],
        }


def make_plan(job: Job) -> Plan:
    """Refuses whatever `mdem compare` or `mdem stream` would refuse."""
    sources = _load(job)
    try:
        if isinstance(first := job.designs[0], Design):
            lineup = Lineup.parse(job.learners, job.filters, job.window, job.freeze)
        else:
            lineup = stream_lineup(job.learners, job.filters)
        for source in sources:
            _check(source.data, first, lineup)
    except DataError as error:
        raise DataError(str(error), str(job.path)) from None
    cells = [
        PlannedCell(
            source.data.schema.name,
            Recipe(
                source.content_hash,
                design,
                entry.filter,
                entry.name,
                frozen=getattr(entry.learner, "evolve", None) is False,
                versions=versions_behind(entry.learner, design),
            ),
        )
        for source in sources
        for design in job.designs
        for entry in lineup.entries
    ]
    return Plan(job, sources, cells)


def _check(data: Examples, design: Design | StreamDesign, lineup: Lineup) -> None:
    try:
        if isinstance(design, Design):
            CrossValidation(data, design)
            lineup.check_filters(data)
        else:
            stream_one(data, MAJORITY, NO_FILTER, design)
            sized = (
                replace(entry, filter=FilterSpec.parse(entry.filter.name, design.first_window))
                for entry in lineup.entries
            )
            Lineup(tuple(sized)).check_filters(data)
    except DataError as error:
        raise DataError(error.cause, error.source or data.schema.name) from None


def _load(job: Job) -> list[Source]:
    """A dataset is named by its file's stem or, where stems clash, by its path."""
    paths = [locate(file.path) for file in job.files]
    datasets = [load_examples(p, file.options) for p, file in zip(paths, job.files, strict=True)]
    stems = Counter(f.name or data.schema.name for f, data in zip(job.files, datasets, strict=True))
    sources: dict[str, Source] = {}
    for file, path, data in zip(job.files, paths, datasets, strict=True):
        name = file.name or data.schema.name
        if stems[name] > 1 and not file.name:
            name = Path(os.path.relpath(file.path, job.path.parent)).as_posix()
        if name in sources:
            raise DataError(f"two datasets are named {name!r}. Give each its own.", str(job.path))
        with path.open("rb") as stream:
            file_hash = hashlib.file_digest(stream, "sha256").hexdigest()
        sources[name] = Source(
            replace(data, schema=replace(data.schema, name=name)), path, file_hash
        )
    return list(sources.values())
