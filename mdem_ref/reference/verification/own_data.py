"""A user's own table as a case, and their file of answers to it."""

import math
from pathlib import Path
from typing import Any

from mdem_ref.base.errors import DataError, listed
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.specs import parse_settings, split_spec
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_dataset
from mdem_ref.learners.estimators import method_named
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.methods.ippm.estimator import IPPM
from mdem_ref.methods.mdem.estimator import MDEM
from mdem_ref.reference.cases import DECISIONS, Case
from mdem_ref.reference.verification.answers import RowAnswer, parsed, rows_of


def mdem_parameters(spec: str) -> dict[str, Any]:
    """The parameters of a spec such as "mdem2 scale=none". By default it is frozen, as if saved."""
    name, options = split_spec(spec)
    if not ((method := method_named(name)) and method.options):
        raise DataError(f"the reference defines mdem1, mdem2 and so on, but not {name!r}.")
    settings = parse_settings(name, options, method.options)
    evolve = settings.pop("evolve", False)
    return MDEM(int(name[len("mdem") :]), **settings)._settings() | {"evolve": evolve}


def ippm_parameters(spec: str) -> dict[str, Any]:
    if not isinstance(built := FilterSpec.parse(spec).build(), IPPM):
        raise DataError(f"the reference defines the filters local and global, but not {spec!r}.")
    return built._settings()


def case_of(data: str, parameters: dict[str, Any], reading: ReadOptions) -> Case:
    """MDEM learns the labelled rows, and then predicts all. IPPM judges the rows in order."""
    rows = load_examples(data, reading)
    schema = rows.schema.for_learners()
    classes = list(schema.target.labels)
    X = [
        [
            None if math.isnan(x) else a.labels[int(x)] if a.kind == "nominal" else x
            for a, x in zip(schema.attributes, row, strict=True)
        ]
        for row in rows.X.tolist()
    ]
    y = [None if code == NO_LABEL else classes[code] for code in rows.y.tolist()]
    case: Case = {
        "name": schema.name,
        "source": "data",
        "checks": "",
        "algorithm": "mdem" if "order" in parameters else "ippm",
        "parameters": parameters,
        "classes": classes,
        "attributes": [
            {"name": a.name, "type": "nominal", "labels": list(a.labels)}
            if a.kind == "nominal"
            else {"name": a.name, "type": "numeric"}
            for a in schema.attributes
        ],
        "train": {"X": X, "y": y},
    }
    if case["algorithm"] == "mdem":
        case["train"]["weights"], case["test"] = rows.weights.tolist(), {"X": X}
    return case


def read_answers(path: str, case: Case) -> list[RowAnswer]:
    """From an answer in JSON, or from a table with a row for each row."""
    answer = None if Path(path).suffix.lower() == ".json" else _from_table(path, case)
    try:
        return rows_of(answer or parsed(Path(path).read_bytes()), case)
    except DataError as error:
        raise DataError(error.cause, path) from None


def _from_table(path: str, case: Case) -> dict[str, Any]:
    key, frame = DECISIONS[case["algorithm"]], read_dataset(path).frame
    if key not in frame:
        raise DataError(f"there is no column {key!r}, among {listed(frame.columns)}.", path)
    columns = frame.astype(object).where(frame.notna(), None)
    for prefix in ("displacement_", "score_", ""):
        names = [prefix + label for label in case["classes"]]
        if absent := [name for name in names if name not in frame]:
            if len(absent) < len(names):
                raise DataError(f"some classes have scores, but there is no {absent[0]!r}.", path)
        else:
            return {key: columns[key].tolist(), "scores": columns[names].to_numpy().tolist()}
    return {key: columns[key].tolist()}
