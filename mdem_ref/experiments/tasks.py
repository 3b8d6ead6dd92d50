"""The unit of work, and the key under which its result is kept."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdem_ref import __version__
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.rows import Part
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.settings import split_spec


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
        """It leaves out the seed and the repeats, so that more repeats keep those already run."""
        name, options = split_spec(self.learner)
        settings = self.design.settings()
        return {
            "data": self.data,
            "design": {k: v for k, v in settings.items() if k not in ("seed", "repeats")},
            "filter": [self.filter.name, self.filter.settings],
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


def versions_behind(learner: Learner, design: Design) -> dict[str, str]:
    versions = {"mdem-ref": __version__}
    if learner.tags.version:
        versions["learner"] = learner.tags.version
    if design.noisy:  # NumPy does not promise the same random numbers in every release.
        versions["numpy"] = np.__version__
    return versions
