"""Reads a job file. Its keys are the options of `mdem compare` and `mdem stream`."""

import glob
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.core.parameters import whole_number
from mdem_ref.data.noise import check_noise
from mdem_ref.data.options import ReadOptions
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.splits import choose_split
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.learners.settings import DEFAULT_WINDOW

DEFAULT_TIME_LIMIT = 3600.0
CROSS_VALIDATION, STREAM = "cross-validation", "stream"
MODES: dict[str, type[Design]] = {CROSS_VALIDATION: CrossValidation, STREAM: StreamDesign}


@dataclass(frozen=True)
class _Kind:
    description: str
    types: tuple[type, ...]
    many: bool = False  # One value stands for a list of one.


_TEXT = _Kind("a text in quotes", (str,))
_TEXTS = _Kind('a list of texts, such as ["a", "b"]', (str,), many=True)
_WHOLE = _Kind("a whole number", (int,))
_SWITCH = _Kind("true or false", (bool,))
_COLUMNS = _Kind("a list of columns, by name or number", (str, int), many=True)
_READING_KEYS = {
    "class": _Kind("a column's name or number", (str, int)),
    "ignore": _COLUMNS,
    "words": _COLUMNS,
    "nominal": _COLUMNS,
    "missing": _Kind(_TEXTS.description, (str, int), many=True),
    "keep_ids": _SWITCH,
    **dict.fromkeys(("header_row", "first_row"), _WHOLE),
    "sheet": _Kind("a sheet's name or number", (str, int)),
    **dict.fromkeys(("encoding", "delimiter", "decimal", "date_format", "quotes"), _TEXT),
}
_SPLIT_KEYS = {"test": _TEXT, "groups": _READING_KEYS["class"]}
_DATASET_KEYS = {"path": _TEXT, "name": _TEXT, **_SPLIT_KEYS, **_READING_KEYS}
_JOB_KEYS = {
    "datasets": _Kind('a list of paths, such as ["data/*.arff"]', (str, dict), many=True),
    "noise": _Kind("a share such as 0.3, or a list of shares", (int, float), many=True),
    "time_limit": _Kind("a number of seconds", (int, float)),
    "mode": _TEXT,
    "split": _Kind("a share such as 0.66, or a split's name", (int, float, str)),
    "window": _Kind('a whole number or, for streams, "auto"', (int, str)),
    "attribute_noise": _Kind("a share such as 0.3", (int, float)),
    **dict.fromkeys(("learners", "filters", "preprocess"), _TEXTS),
    **dict.fromkeys(("folds", "repeats", "seed", "refit", "warm_up", "delay"), _WHOLE),
    **dict.fromkeys(("stratify", "freeze", "ordered", "scores"), _SWITCH),
    **_SPLIT_KEYS,
    **_READING_KEYS,
}
_ONLY_FOR = {
    **dict.fromkeys(("folds", "stratify", "preprocess", "freeze"), CROSS_VALIDATION),
    **dict.fromkeys(("split", "ordered", "words", *_SPLIT_KEYS), CROSS_VALIDATION),
    **dict.fromkeys(("refit", "warm_up", "delay", "attribute_noise"), STREAM),
}


@dataclass(frozen=True)
class DataFile:
    path: Path
    options: ReadOptions
    name: str | None = None
    groups: str | int | None = None
    test: Path | None = None


@dataclass(frozen=True)
class Job:
    path: Path
    files: tuple[DataFile, ...]
    designs: tuple[Design, ...]  # One for each noise level.
    mode: str = CROSS_VALIDATION
    learners: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    window: Any = DEFAULT_WINDOW  # A stream's design has its own.
    freeze: bool = False
    scores: bool = True
    time_limit: float = DEFAULT_TIME_LIMIT


def read_job(path: Path) -> Job:
    try:
        return _job(path, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        cause = "a job file is TOML, saved as UTF-8."
    except tomllib.TOMLDecodeError as error:
        cause = f"this is not valid TOML: {error}. Put texts in quotes, and use / in paths."
    except DataError as error:
        cause = str(error)
    raise DataError(cause, str(path))


def check_time_limit(seconds: float) -> None:
    if not seconds > 0:
        raise DataError(f"the time limit must be above 0 seconds, or inf for none, not {seconds}.")


def _job(path: Path, table: Mapping[str, Any]) -> Job:
    given = _checked(table, _JOB_KEYS)
    if "datasets" not in given:
        raise DataError('the job names no data. Add a line such as datasets = ["data/*.arff"].')
    for key in ("datasets", "learners", "filters", "noise"):
        if given.get(key) == ():
            raise DataError(f"the list of {key} is empty.")
    check_time_limit(given.get("time_limit", DEFAULT_TIME_LIMIT))
    # A later entry for a file replaces an earlier one, so that a glob can have exceptions.
    files = {
        (file.path.resolve(), file.name): file
        for entry in given["datasets"]
        for file in _files(entry, given, path.parent)
    }
    if any(file.options.words for file in files.values()):
        given["words"] = True
    for key in _SPLIT_KEYS:
        if any(having := [getattr(file, key) is not None for file in files.values()]):
            if not all(having):
                raise DataError(f"only some datasets have {key}. Give it to all, or to none.")
            given[key] = True
    return Job(path, tuple(files.values()), _designs(given), **_fields_of(Job, given))


def _designs(given: dict[str, Any]) -> tuple[Design, ...]:
    if (mode := given.get("mode", CROSS_VALIDATION)) not in MODES:
        raise DataError(f'mode must be "{CROSS_VALIDATION}" or "{STREAM}", not {mode!r}.')
    for key in given:
        if _ONLY_FOR.get(key, mode) != mode:
            raise DataError(f'{key} is only for mode = "{_ONLY_FOR[key]}". Remove it, or set that.')
    if mode == CROSS_VALIDATION:
        whole_number("window", given.get("window", DEFAULT_WINDOW), 1)
    asked = {key: given.get(key, False) for key in ("ordered", *_SPLIT_KEYS)}
    given["split"] = choose_split(given.get("split"), **asked)
    settings = _fields_of(MODES[mode], given)
    if "attribute_noise" in settings:
        settings["attribute_noise"] = _share(settings["attribute_noise"])
    levels = dict.fromkeys(map(_share, given.get("noise", [0])))
    settings.pop("noise", None)
    return tuple(MODES[mode](**settings, noise=level) for level in levels)


def _share(value: float) -> float:
    """0, 0.0 and -0.0 must give the same key."""
    check_noise(value)
    return abs(float(value))


def _checked(table: Mapping[str, Any], kinds: Mapping[str, _Kind]) -> dict[str, Any]:
    checked = {}
    for key, value in table.items():
        if key not in kinds:
            hint = did_you_mean(key, kinds) or f" The keys are {', '.join(sorted(kinds))}."
            if key in _JOB_KEYS:
                hint = " It is for the whole job: put it above the first [[datasets]]."
            place = "" if kinds is _JOB_KEYS else " for a dataset"
            raise DataError(f"there is no key {key!r}{place}.{hint}")
        kind = kinds[key]
        values = value if kind.many and isinstance(value, list) else [value]
        if any(type(each) not in kind.types for each in values):
            raise DataError(f"{key} must be {kind.description}, not {value!r}.")
        if key in _READING_KEYS and str in kind.types:
            values = [str(each) if isinstance(each, int) else each for each in values]
        checked["class_column" if key == "class" else key] = (
            tuple(values) if kind.many else values[0]
        )
    return checked


def _fields_of(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: given[field.name] for field in fields(kind) if field.name in given}


def _files(entry: str | dict[str, Any], job: dict[str, Any], folder: Path) -> Iterator[DataFile]:
    own = _checked({"path": entry} if isinstance(entry, str) else entry, _DATASET_KEYS)
    if not own.get("path"):
        raise DataError('a dataset needs a path, as in { path = "a.csv", class = "label" }.')
    options = ReadOptions(**_fields_of(ReadOptions, job | own))
    whole_number("header_row", options.header_row or 0, 0)
    pattern = str(Path(own["path"]).expanduser())
    found, (test, groups) = [pattern], map((job | own).get, _SPLIT_KEYS)
    test = None if test is None else folder / Path(test).expanduser()
    if glob.escape(pattern) != pattern and not (folder / pattern).exists():
        matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        if not (found := sorted(each for each in matches if (folder / each).is_file())):
            raise DataError(f"no file matches {own['path']!r}. Paths are relative to the job file.")
    for name in found:
        yield DataFile(folder / name, options, own.get("name"), groups, test)
