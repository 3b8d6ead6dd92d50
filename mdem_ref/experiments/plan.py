"""Checks a whole job, and lays it out as tasks, each with the key of its result."""

import hashlib
import json
import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from mdem_ref import __version__
from mdem_ref.base.errors import DataError, first_repeat, naming
from mdem_ref.base.schema import Examples
from mdem_ref.base.sparse import MOST_DENSE_CELLS, Matrix, dense, is_sparse
from mdem_ref.base.specs import split_spec
from mdem_ref.data.noise import NO_NOISE
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.results import LearnerResult, Part
from mdem_ref.experiments.job import DataFile, Job
from mdem_ref.experiments.versions import versions_behind
from mdem_ref.io.formats import parquet_parts, without_gz
from mdem_ref.io.lines import locate
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.protocol import confined
from mdem_ref.learners.texts import without_unused
from mdem_ref.runtime.kernels import blocks

# In a manifest, beside the noise.
CELL_FIELDS = ("dataset", "learner", "filter", "spec", "filter_spec", "evolves", "class_column")

Attempt = Callable[[str], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Recipe:
    """All that decides a row's results."""

    data: str  # A hash of the content.
    design: Design
    filter: FilterSpec
    learner: str  # As typed.
    frozen: bool
    versions: dict[str, str]
    scores: bool = True  # Whether each test row's answer is kept.

    def description(self) -> dict[str, Any]:
        """What its key is made from. With no seed or repeats, more repeats reuse the first."""
        name, options = split_spec(self.learner)
        settings = self.design.settings()
        return {
            "data": self.data,
            "design": {k: v for k, v in settings.items() if k not in ("seed", "repeats")},
            "filter": [self.filter.text, self.filter.settings],
            "learner": [name.lower(), *options],
            "frozen": self.frozen,
            "versions": self.versions,
        } | ({} if self.scores else {"scores": False})

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.description(), sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Task:
    """One fold, or one pass along a stream."""

    recipe: Recipe
    part: Part
    time_limit: float  # In seconds, for its filter and again for its learner.


@dataclass(frozen=True)
class LoadedFile:
    data: Examples
    path: Path
    file_hash: str
    is_honest: bool = False  # Whether these are the honest rows of a file that is also run as is.

    @cached_property
    def content_hash(self) -> str:
        """A hash of what a learner sees, whatever the file's name, comments or line ends."""
        data, schema = self.data, self.data.schema
        columns = [
            (a.name, a.kind, a.labels, a.weight) for a in (*schema.attributes, schema.target)
        ]
        digest = hashlib.sha256(json.dumps([columns, schema.target_position, len(data)]).encode())
        groups = [] if data.groups is None else [data.groups]
        for values in chain(_values_to_hash(data.matrix), [data.y, data.weights, *groups]):
            digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
        if schema.words or schema.in_file:
            kinds = [(a.name, a.kind) for a in schema.in_file]
            texts = None if data.texts is None else data.texts.tolist()
            digest.update(json.dumps([schema.words, kinds, texts]).encode())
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


def _values_to_hash(X: Matrix) -> Iterator[Any]:
    """The matrix in blocks. Sparse rows hash as dense ones if they fit, so stored keys stay."""
    if is_sparse(X) and X.shape[0] * X.shape[1] > MOST_DENSE_CELLS:
        return iter([X.indptr, X.indices, X.data])
    return (dense(X[rows]) for rows in blocks(X.shape[0], 2**20 // max(X.shape[1], 1)))


@dataclass(frozen=True)
class PlannedRow:
    row: LearnerResult  # With no results yet.
    recipe: Recipe
    parts: Sequence[Part]
    is_honest: bool = False  # Then it goes beside an earlier row of the same name.

    def description(self) -> dict[str, Any]:
        cell = {name: getattr(self.row, name) for name in CELL_FIELDS}
        honest = {"honest_folds": self.parts[-1].fold} if self.is_honest else {}
        return {**cell, **self.row.noise.fields(), "recipe": self.recipe.key, **honest}


@dataclass(frozen=True)
class Plan:
    job: Job
    sources: Sequence[LoadedFile]
    rows: Sequence[PlannedRow]
    left_out: Sequence[str] = ()  # Datasets that could not be used.

    @cached_property
    def distinct(self) -> dict[str, PlannedRow]:
        """The rows by recipe key. Those that differ only in their names share one."""
        return {planned.recipe.key: planned for planned in self.rows}

    @property
    def task_count(self) -> int:
        return sum(len(planned.parts) for planned in self.distinct.values())

    @property
    def data(self) -> dict[str, Examples]:
        return {source.content_hash: source.data for source in self.sources}

    def batches(self, lacking: Mapping[str, set[Part]]) -> Iterator[list[Task]]:
        """The lacking tasks, a dataset at a time. Those of a batch share a filtered fold."""
        groups: dict[tuple[Any, ...], list[PlannedRow]] = {}
        for planned in self.distinct.values():
            recipe = planned.recipe
            groups.setdefault((recipe.data, recipe.design, recipe.filter), []).append(planned)
        for group in groups.values():
            for part in group[0].parts:
                recipes = (each.recipe for each in group if part in lacking[each.recipe.key])
                if batch := [Task(recipe, part, self.job.time_limit) for recipe in recipes]:
                    yield batch

    def manifest(self) -> dict[str, Any]:
        """All that a report needs besides the results."""
        versions = {"Python": platform.python_version(), "mdem-ref": __version__}
        versions |= {name: version(name) for name in ("numpy", "scipy", "pandas")}
        for planned in self.rows:
            if own := planned.recipe.versions.get("learner"):
                versions[planned.recipe.learner] = own
        design = replace(self.job.designs[0], noise=NO_NOISE)
        folds = {p.row.dataset: p.parts[-1].fold for p in self.rows if not p.is_honest}
        return {
            "job": str(self.job.path.absolute()),
            "mode": self.job.mode,
            "repeats": design.repeats,
            "scores": self.job.scores,
            "design": design.settings(),
            "versions": versions,
            "left_out": self.left_out,
            "datasets": [
                source.description() | {"folds": folds[source.data.schema.name]}
                for source in self.sources
                if not source.is_honest
            ],
            "cells": [planned.description() for planned in self.rows],
        }


@confined()
def make_plan(job: Job, attempt: Attempt = lambda name: nullcontext()) -> Plan:
    """The job's plan. Refuses whatever `mdem compare` or `mdem stream` would refuse.

    Each file is read and checked within `attempt`, and left out if that swallows its error.
    """
    first, options = job.designs[0], job.files[0].options
    try:
        lineup = first.lineup(options.learners, options.filters, options.window, options.freeze)
    except DataError as error:
        raise DataError(str(error), str(job.path)) from None
    sources, rows, names = [], list[PlannedRow](), _names(job)
    for file, name in zip(job.files, names, strict=True):
        with attempt(str(file.path)), naming("keys"):
            source = _load(file, name, first)
            for design in job.designs:
                design.noise.check(source.data)
            versions = [source.data, *filter(None, [source.data.honest])]
            parts = [first.parts(first.check(data, lineup)) for data in versions]
            for data, own_parts in zip(versions, parts, strict=True):
                used_rows = without_unused(data, [entry.learner.learner for entry in lineup])
                sources.append(replace(source, data=used_rows, is_honest=data is not source.data))
                rows += _planned_rows(job, sources[-1], lineup, own_parts)
    if not sources:
        raise DataError("none of its datasets can be used.", str(job.path))
    used = {source.data.schema.name for source in sources}
    return Plan(job, sources, rows, [name for name in names if name not in used])


def _planned_rows(
    job: Job, source: LoadedFile, lineup: Sequence[Entry], parts: Sequence[Part]
) -> Iterator[PlannedRow]:
    for design, entry in product(job.designs, lineup):
        recipe = Recipe(
            source.content_hash,
            design,
            entry.filter,
            entry.learner.given,
            frozen=entry.learner.evolves is False,
            versions=versions_behind(entry.learner, entry.filter, design, source.data.schema),
            scores=job.scores,
        )
        row = entry.blank_row(source.data.schema, design.noise, len(parts))
        yield PlannedRow(row, recipe, parts, source.is_honest)


def _names(job: Job) -> list[str]:
    """A dataset is named by its file's stem or, where stems clash, by its path."""
    stems = [file.name or without_gz(file.path).stem for file in job.files]
    names = [
        stem
        if file.name or stems.count(stem) == 1
        else Path(os.path.relpath(file.path, job.path.parent)).as_posix()
        for file, stem in zip(job.files, stems, strict=True)
    ]
    if (name := first_repeat(names)) is not None:
        raise DataError(f"two datasets are named {name!r}. Give each its own.", str(job.path))
    return names


def _load(file: DataFile, name: str, design: Design) -> LoadedFile:
    path = locate(file.path)
    data = design.load(path, file.options)
    return LoadedFile(data.named(name), path, _file_hash(path))


def _file_hash(path: Path) -> str:
    """A file's SHA-256. A folder's covers its parts' names, which hold the partition columns."""
    if parts := parquet_parts(path):
        hashes = {part.relative_to(path).as_posix(): _file_hash(part) for part in parts}
        return hashlib.sha256(json.dumps(hashes).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
