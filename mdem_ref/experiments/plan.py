"""Checks a whole job, and lays it out as rows (a learner on a dataset) and their tasks."""

import hashlib
import json
import os
import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mdem_ref import __version__
from mdem_ref.core.errors import DataError
from mdem_ref.data.bundled import locate
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.loading import load_for_split
from mdem_ref.evaluation.rows import Part, Row
from mdem_ref.experiments.job import Job
from mdem_ref.experiments.tasks import Recipe, Task, versions_behind


@dataclass(frozen=True)
class LoadedFile:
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
        for values in (
            data.X,
            data.y,
            data.weights,
            *([] if data.groups is None else [data.groups]),
        ):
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
class PlannedRow:
    row: Row  # With no results yet.
    recipe: Recipe
    parts: Sequence[Part]

    @property
    def place(self) -> str:
        row = self.row
        return f"{row.dataset} (noise {row.noise})" if row.noise else row.dataset

    def description(self) -> dict[str, Any]:
        row = self.row
        return row.fields() | {"spec": row.spec, "evolves": row.evolves, "recipe": self.recipe.key}


@dataclass(frozen=True)
class Plan:
    job: Job
    sources: Sequence[LoadedFile]
    rows: Sequence[PlannedRow]

    @cached_property
    def distinct(self) -> dict[str, PlannedRow]:
        """By recipe key. Rows that differ only in their names share one."""
        return {planned.recipe.key: planned for planned in self.rows}

    @property
    def task_count(self) -> int:
        return sum(len(planned.parts) for planned in self.distinct.values())

    @property
    def data(self) -> dict[str, Examples]:
        return {source.content_hash: source.data for source in self.sources}

    def batches(self, lacking: Mapping[str, set[Part]]) -> Iterator[list[Task]]:
        """The lacking tasks, a dataset at a time. Those of a batch share a filtered fold."""
        work = sum(source.data.X.size for source in self.sources) * len(self.rows[0].parts)
        groups: dict[tuple[Any, ...], list[PlannedRow]] = {}
        for planned in self.distinct.values():
            recipe = planned.recipe
            groups.setdefault((recipe.data, recipe.design, recipe.filter), []).append(planned)
        for group in groups.values():
            for part in group[0].parts:
                recipes = (each.recipe for each in group if part in lacking[each.recipe.key])
                if batch := [Task(recipe, part, work) for recipe in recipes]:
                    yield batch

    def manifest(self) -> dict[str, Any]:
        """All that a report needs besides the results."""
        versions = {"Python": platform.python_version(), "mdem-ref": __version__}
        versions |= {name: version(name) for name in ("numpy", "scipy", "pandas")}
        for planned in self.rows:
            if own := planned.recipe.versions.get("learner"):
                versions[planned.recipe.learner] = own
        design = replace(self.job.designs[0], noise=0.0)
        folds = {planned.row.dataset: planned.parts[-1].fold for planned in self.rows}
        return {
            "job": str(self.job.path.absolute()),
            "mode": self.job.mode,
            "repeats": design.repeats,
            "scores": self.job.scores,
            "design": design.settings(),
            "versions": versions,
            "datasets": [
                s.description() | {"folds": folds[s.data.schema.name]} for s in self.sources
            ],
            "cells": [planned.description() for planned in self.rows],
        }


def make_plan(job: Job) -> Plan:
    """Refuses whatever `mdem compare` or `mdem stream` would refuse."""
    sources, first = _load(job), job.designs[0]
    try:
        lineup = first.lineup(job.learners, job.filters, job.window, job.freeze)
        parts = [first.parts(first.check(source.data, lineup)) for source in sources]
    except DataError as error:
        raise DataError(str(error), str(job.path)) from None
    rows = [
        PlannedRow(
            entry.blank_row(source.data.schema.name, design.noise, len(own_parts)),
            Recipe(
                source.content_hash,
                design,
                entry.filter,
                entry.learner.given,
                frozen=entry.learner.evolves is False,
                versions=versions_behind(entry.learner.learner, design),
                scores=job.scores,
            ),
            own_parts,
        )
        for source, own_parts in zip(sources, parts, strict=True)
        for design in job.designs
        for entry in lineup
    ]
    return Plan(job, sources, rows)


def _load(job: Job) -> list[LoadedFile]:
    """A dataset is named by its file's stem or, where stems clash, by its path."""
    paths = [locate(file.path) for file in job.files]
    datasets = [
        load_for_split(p, file.options, file.groups, file.test and locate(file.test))
        for p, file in zip(paths, job.files, strict=True)
    ]
    stems = Counter(f.name or data.schema.name for f, data in zip(job.files, datasets, strict=True))
    sources: dict[str, LoadedFile] = {}
    for file, path, data in zip(job.files, paths, datasets, strict=True):
        name = file.name or data.schema.name
        if stems[name] > 1 and not file.name:
            name = Path(os.path.relpath(file.path, job.path.parent)).as_posix()
        if name in sources:
            raise DataError(f"two datasets are named {name!r}. Give each its own.", str(job.path))
        with path.open("rb") as stream:
            file_hash = hashlib.file_digest(stream, "sha256").hexdigest()
        sources[name] = LoadedFile(
            replace(data, schema=replace(data.schema, name=name)), path, file_hash
        )
    return list(sources.values())
