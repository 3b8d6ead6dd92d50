"""Reads a job file. Its keys are the options of `mdem compare` and `mdem stream`."""

import glob
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from mdem_ref.base.errors import KEYS, DataError, flag_of, naming
from mdem_ref.base.options import Option, Options, declared, refuse_unknown
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.options import CompareOptions, RunOptions, StandingOptions, StreamOptions
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.io.formats import parquet_parts
from mdem_ref.io.lines import locate
from mdem_ref.io.options import InputOptions

CROSS_VALIDATION: Final = "cross-validation"
DESIGNS: dict[str, type[Design]] = {CROSS_VALIDATION: CrossValidation, "stream": Prequential}
_OPTIONS = {CROSS_VALIDATION: CompareOptions, "stream": StreamOptions}


@dataclass(frozen=True, kw_only=True)
class JobOptions(Options):
    """The keys that are about the job itself."""

    mode: Annotated[Literal["cross-validation", "stream"], Option("The design.")] = CROSS_VALIDATION
    scores: Annotated[bool, Option("Keep each test row's scores.")] = True
    time_limit: Annotated[float, Option("Seconds for one task.", above=0, example="inf")] = 3600.0


@dataclass(frozen=True, kw_only=True)
class _Entry(Options):
    """The keys of an entry in `datasets`, besides those for reading."""

    path: Annotated[str, Option("A file, or a pattern.")] = ""
    name: Annotated[str | None, Option("Its name in the tables.")] = None
    test: Annotated[str | None, Option("Its test set.")] = None
    groups: Annotated[str | int | None, Option("Its column of groups.")] = None


@dataclass(frozen=True)
class DataFile:
    """One of a job's datasets. Its options are the job's, with any keys of its own."""

    path: Path
    name: str | None
    options: CompareOptions | StreamOptions


@dataclass(frozen=True, kw_only=True)
class Job(JobOptions):
    """A job file, read and checked."""

    path: Path
    files: tuple[DataFile, ...]
    designs: tuple[Design, ...]  # One for each noise level.

    @property
    def inputs(self) -> list[Path]:
        """The files that it reads: datasets, test sets and noise matrices."""
        tests = (getattr(file.options, "test", None) for file in self.files)
        matrices = (getattr(design.noise.rule, "source", None) for design in self.designs)
        return [file.path for file in self.files] + [Path(p) for p in (*tests, *matrices) if p]


def job_keys(mode: str) -> dict[str, str]:
    """The keyword of each key: the options of the mode's command that decide a result."""
    others = {*declared(StandingOptions), *declared(RunOptions)}
    options = {**declared(_OPTIONS[mode]), **declared(DESIGNS[mode]), **declared(JobOptions)}
    names = [name for name, each in options.items() if not each.option.python_only]
    return {KEYS.get(name, name): name for name in [*names, "datasets"] if name not in others}


def read_job(path: Path) -> Job:
    try:
        with naming("keys"):
            return _job(path, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        cause = "a job file is TOML, saved as UTF-8."
    except tomllib.TOMLDecodeError as error:
        cause = f"this is not valid TOML: {error}. Put texts in quotes, and use / in paths."
    except DataError as error:
        cause = str(error)
    raise DataError(cause, str(path))


def _job(path: Path, table: Mapping[str, Any]) -> Job:
    own = JobOptions(**_chosen(JobOptions, table))
    given = _keywords(table, own.mode)
    if "datasets" not in given:
        raise DataError('the job names no data. Add a line such as datasets = ["data/*.arff"].')
    for key in ("datasets", "learners", "filters", "noise"):
        if given.get(key) == []:
            raise DataError(f"the list of {key} is empty.")
    entries = _listed(given["datasets"])
    levels = Noise.levels(_listed(given.pop("noise", 0)), path.parent)
    # A later entry for a file replaces an earlier one, so that a glob can have exceptions.
    files = {
        (file.path.resolve(), file.name): file
        for entry in entries
        for file in _files(entry, given, own.mode, path.parent)
    }.values()
    for key in ("test", "groups"):
        if len({getattr(file.options, key, None) is None for file in files}) > 1:
            raise DataError(f"only some datasets have {key}. Give it to all, or to none.")
    design = DESIGNS[own.mode].of(next(iter(files)).options)
    repeats = given.get("repeats", design.repeats)  # A stream has them only in a job.
    designs = (replace(design, noise=level, repeats=repeats) for level in levels)
    return own.part(Job, path=path, files=tuple(files), designs=tuple(designs))


def _keywords(table: Mapping[str, Any], mode: str) -> dict[str, Any]:
    """The table by keyword. Refuses a key that this mode does not have."""
    keys = job_keys(mode)
    for key in (key for key in table if key not in keys):
        for other in (other for other in DESIGNS if key in job_keys(other)):
            raise DataError(f'{key} is only for mode = "{other}". Remove it, or set that.')
        if key in declared(StandingOptions):
            raise DataError(f"{key} is no key of a job. Give {flag_of(key)} to mdem report.")
    refuse_unknown(table, keys, "key")
    return {keys[key]: value for key, value in table.items()}


def _chosen(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in declared(kind) if name in given}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _files(entry: Any, job: dict[str, Any], mode: str, folder: Path) -> Iterator[DataFile]:
    table = dict(entry) if isinstance(entry, dict) else {"path": entry}
    keys = [KEYS.get(name, name) for name in (*declared(_Entry), *declared(InputOptions))]
    for key in (key for key in table if key not in keys and key in job_keys(mode)):
        raise DataError(f"{key} is for the whole job: put it above the first [[datasets]].")
    refuse_unknown(table, keys, "dataset key")
    place = {key: table.pop(key) for key in ("path", "name") if key in table}
    given = job | _keywords(table, mode)
    own = _Entry(**_chosen(_Entry, given | place))
    if not own.path:
        raise DataError('a dataset needs a path, as in { path = "a.csv", class = "label" }.')
    if own.test is not None:
        given["test"] = locate(folder / Path(own.test).expanduser())
    options = _OPTIONS[mode](**_chosen(_OPTIONS[mode], given))
    found = [pattern := str(Path(own.path).expanduser())]
    if glob.escape(pattern) != pattern and not (folder / pattern).exists():
        matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        found = sorted(matches)
        tables = [folder / each for each in found if parquet_parts(folder / each)]
        found = [
            each
            for each in found
            if ((path := folder / each).is_file() or path in tables)
            and not set(path.parents).intersection(tables)
        ]
        if not found:
            raise DataError(f"no file matches {own.path!r}. Paths are relative to the job file.")
    for name in found:
        yield DataFile(folder / name, own.name, options)
