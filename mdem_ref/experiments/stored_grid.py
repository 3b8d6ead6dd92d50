"""The grid of a folder's latest job. It needs neither the data files nor Java."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from mdem_ref.core.errors import DataError
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.fold import FoldRecord
from mdem_ref.evaluation.grid import Cell, Grid
from mdem_ref.evaluation.metrics import Confusion
from mdem_ref.evaluation.results import Result
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.evaluation.stream.record import StreamRecord
from mdem_ref.experiments import store
from mdem_ref.experiments.figures import record_fields
from mdem_ref.experiments.job import MODES
from mdem_ref.experiments.store import Outcome, Part
from mdem_ref.experiments.tasks import parts_of


def read_run(folder: Path) -> tuple[Grid, list[FoldRecord]]:
    """The grid, and its folds. A cell that is not whole has one blank fold."""
    with store.reading(folder) as results:
        if results is None or (manifest := results.latest_manifest()) is None:
            cause = "no run has begun in this folder. Name the folder that mdem run got with -o."
            raise DataError(cause, str(folder))
        with store.parsing(results.path):
            return _grid(manifest, results.outcomes(cell["recipe"] for cell in manifest["cells"]))


def _grid(
    manifest: Mapping[str, Any], stored: Mapping[str, Mapping[Part, Outcome]]
) -> tuple[Grid, list[FoldRecord]]:
    design = MODES[manifest["mode"]](**manifest["design"])
    parts = parts_of(design, manifest["repeats"])
    classes = {dataset["name"]: dataset["classes"] for dataset in manifest["datasets"]}
    cells: list[Cell] = []
    folds: list[FoldRecord] = []
    for planned in manifest["cells"]:
        identity = {name: planned[name] for name in ("dataset", "learner", "filter", "noise")}
        outcomes = stored.get(planned["recipe"], {})
        found = {part: record_fields(outcomes[part]) for part in parts if part in outcomes}
        errors = [fields["error"] for fields in found.values() if "error" in fields]
        done = len(found) - len(errors)
        cell = Cell(**identity, done=done, planned=len(parts), error=next(iter(errors), None))
        if cell.status != "done":
            cell = replace(cell, figures=_no_figures(identity, design))
            blank = FoldRecord(**identity, repeat=1, fold=1, train_rows=0, test_rows=0)
            folds.append(replace(blank, error=cell.error))
        elif isinstance(design, Design):
            records = tuple(
                FoldRecord(**identity, repeat=seed - design.seed + 1, fold=fold, **fields)
                for (seed, fold), fields in found.items()
            )
            folds += records
            cell = _with_folds(cell, Result(**identity, records=records), classes[cell.dataset])
        else:
            identity["attribute_noise"] = design.attribute_noise
            passes = [StreamRecord(**identity, **fields) for fields in found.values()]
            cell = _with_passes(cell, passes, classes[cell.dataset])
        cells.append(cell)
    about = (manifest[name] for name in ("repeats", "datasets", "versions", "job"))
    return Grid(cells, design, *about), folds


def _no_figures(identity: dict[str, Any], design: Design | StreamDesign) -> dict[str, Any]:
    if isinstance(design, Design):
        return Result(**identity, records=()).fields()
    blank = StreamRecord(**identity, attribute_noise=design.attribute_noise, rows=0, warm_up=0)
    return blank.fields() | {"rows": None, "warm_up": None}


def _with_folds(cell: Cell, result: Result, classes: Sequence[str]) -> Cell:
    return replace(
        cell,
        figures=result.fields(),
        fold_accuracies=result.fold_accuracies,
        test_to_train=result.test_to_train,
        confusion=result.confusion.by_label(classes) if result.confusion else None,
    )


def _with_passes(cell: Cell, passes: Sequence[StreamRecord], classes: Sequence[str]) -> Cell:
    """Repeats differ in their noise. A measure is their mean, and a setting is the first's."""
    each = [record.fields() for record in passes]
    means = {
        name: math.fsum(fields[name] for fields in each) / len(each)
        for name, first in each[0].items()
        if isinstance(first, float) and any(fields[name] != first for fields in each)
    }
    total = reduce(operator.add, (record.confusion for record in passes if record.confusion))
    confusion = Confusion(total.weights / len(passes)).by_label(classes)
    return replace(cell, figures=each[0] | means, confusion=confusion)
