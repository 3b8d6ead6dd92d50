"""The versions of the code behind a result. `mdem run` redoes a result when one of them changes."""

import numpy as np

from mdem_ref.base.schema import Schema
from mdem_ref.base.specs import TUNE
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.design import Design
from mdem_ref.learners.estimators import method_named
from mdem_ref.learners.filters import OWN_FILTERS, FilterSpec
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.learners.tuning import candidates
from mdem_ref.runtime.extras import plugin_version

# Raise a part's number with any change to its results: see docs/development.md. A part that is not
# listed is at 1. A library's name stands for our adapter to it.
REVISIONS = {
    **{"all": 1, "compare": 1, "stream": 1, "noise": 1},
    **{"mdem": 1, "mdem-auto": 1, "mdem-drift": 1, "Weka": 1, "scikit-learn": 1, "River": 1},
    **{"local": 1, "global": 1, "auto": 1, "audit": 1},
    **{"enn": 1, "misclassified": 1, "ensemble": 1, "ipf": 1},
}


def _part_of(spec: LearnerSpec) -> str:
    name = "mdem" if method_named(spec.method.name) else spec.method.name
    return spec.learner.tags.version.partition(" ")[0] or name


def versions_behind(
    learner: LearnerSpec, row_filter: FilterSpec, design: Design, schema: Schema
) -> dict[str, str]:
    """Of our own parts, and of the libraries and plug-ins, that bear on one cell."""
    parts, learners = ["all", design.command], {"learner": learner}
    versions = {}
    if row_filter.method in OWN_FILTERS:
        parts.append(row_filter.kind)
        for number, spec in enumerate(row_filter.learners, 1):
            learners["filter's learner" + f" {number}" * (number > 1)] = LearnerSpec.of(spec)
    else:
        versions["filter"] = plugin_version(row_filter.start(schema))
    for role, each in learners.items():
        versions[role] = each.learner.tags.version or plugin_version(each.learner)
        tried = candidates(each.given).values() if TUNE in str(each.given) else ()
        parts += dict.fromkeys(map(_part_of, [*map(LearnerSpec.of, tried)] or [each]))
    if isinstance(design, CrossValidation):
        versions["split"] = plugin_version(design.splitter)
    if design.noisy:  # NumPy does not promise the same random numbers in every release.
        parts.append("noise")
        versions["numpy"] = np.__version__
    versions["mdem-ref"] = ", ".join(f"{part} {REVISIONS.get(part, 1)}" for part in parts)
    return {role: version for role, version in versions.items() if version}
