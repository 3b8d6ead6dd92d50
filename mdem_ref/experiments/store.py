"""The SQLite file in a run's folder, and records as it keeps them. See docs/experiments.md."""

import hashlib
import io
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from mdem_ref.base.errors import DataError
from mdem_ref.evaluation.confusion import Confusion, Purge
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.results import Failure, Part, Record
from mdem_ref.evaluation.tally import Answers, Tally
from mdem_ref.experiments.migrations import (
    SCHEMA_VERSION,
    migrate_manifest,
    migrate_schema,
    schema_version,
)
from mdem_ref.learners.protocol import Prediction
from mdem_ref.runtime.files import touch_privately

FILE_NAME, LOCK_NAME = "results.sqlite", "run.lock"
_APPLICATION_ID = int.from_bytes(b"MDEM")
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT NOT NULL, manifest TEXT NOT NULL, checksum TEXT
);
CREATE TABLE recipes (key TEXT PRIMARY KEY, recipe TEXT NOT NULL);
CREATE TABLE results (
    recipe TEXT NOT NULL REFERENCES recipes,
    seed TEXT NOT NULL,
    fold INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    figures TEXT,
    error TEXT,
    checksum TEXT,
    answers BLOB,
    PRIMARY KEY (recipe, seed, fold),
    CHECK ((figures IS NULL) != (error IS NULL))
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_SOUND = "checksum IS checksum(recipe, seed, fold, figures, error)"
_PATIENCE_SECONDS = 120  # A run and a report take turns.

Slot = tuple[int, int]  # A repeat's seed, and a fold.

_COLUMNS = ("rows", "actual", "weights")
_SHARED = {"part", "tally", "purge", "failure"}  # Fields that are kept in other ways.


@dataclass(frozen=True)
class Stored:
    """What a task gave: figures, or the cause of its failure."""

    figures: dict[str, Any] | None = None
    error: str | None = None
    answers: bytes | None = None  # Each test row's. `figures` has their checksum.


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self.path = connection, path
        self._run: int | None = None

    def start_run(self, manifest: Mapping[str, Any], recipes: Mapping[str, Any]) -> None:
        text = json.dumps(manifest)
        started = datetime.now(UTC).isoformat(timespec="seconds")
        with self._connection as transaction:
            self._run = transaction.execute(
                "INSERT INTO runs VALUES (NULL, ?, ?, ?)", (started, text, checksum(text))
            ).lastrowid
            transaction.executemany(
                "INSERT OR IGNORE INTO recipes VALUES (?, ?)",
                ((key, json.dumps(recipe)) for key, recipe in recipes.items()),
            )

    def add(self, key: str, slot: Slot, stored: Stored) -> None:
        place = key, str(slot[0]), slot[1]
        figures = None if stored.figures is None else json.dumps(stored.figures)
        error = stored.error and stored.error.encode(errors="backslashreplace").decode()
        row = *place, self._run, figures, error, checksum(*place, figures, error), stored.answers
        with self._connection as transaction:
            transaction.execute("REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def forget_failures(self, keys: Iterable[str]) -> None:
        with self._connection as transaction:
            transaction.executemany(
                "DELETE FROM results WHERE recipe = ? AND error IS NOT NULL", zip(keys)
            )

    def forget_altered(self) -> int:
        """Removes the results that no longer match their checksums, and counts them."""
        answers = "json_extract(figures, '$.answers') IS nullif(checksum(answers), checksum(NULL))"
        with self._connection as transaction:
            query = f"DELETE FROM results WHERE CASE WHEN {_SOUND} THEN NOT ({answers}) ELSE 1 END"
            return transaction.execute(query).rowcount

    def latest_manifest(self) -> Any:
        """The manifest of the last run begun, or None."""
        query = "SELECT manifest, checksum IS checksum(manifest) FROM runs ORDER BY id DESC LIMIT 1"
        if not (rows := self._connection.execute(query).fetchall()):
            return None
        if not rows[0][1]:
            raise _damaged(self.path, "the list of its results does not match its checksum")
        with parsing(self.path):
            migrate_manifest(manifest := json.loads(rows[0][0]), self._connection)
        return manifest

    def results(self, key: str, *, answers: bool = False) -> dict[Slot, Stored]:
        """One recipe's results. The answers are large, so they are read only if asked for."""
        more = f"{_SOUND}, {'answers' if answers else 'NULL'}"
        query = f"SELECT seed, fold, figures, error, {more} FROM results WHERE recipe = ?"
        rows = self._connection.execute(query, (key,)).fetchall()
        found = {}
        for seed, fold, text, error, sound, kept in rows:
            with parsing(self.path):
                figures = json.loads(text) if text and sound else None
                expected = figures.get("answers") if figures and answers else None
                if not sound or expected != (kept and checksum(kept)):
                    raise DataError(
                        "the store is damaged: a result does not match its checksum. "
                        "Run the job again, and that result will be redone.",
                        str(self.path),
                    )
                found[int(seed), fold] = Stored(figures, error, kept)
        return found


@contextmanager
def reading(folder: Path) -> Iterator[Store | None]:
    """The folder's store, or None if no run has begun there."""
    if not (path := folder / FILE_NAME).is_file():
        yield None
        return
    with _connected(path) as connection:
        if _is_blank(connection, path):
            yield None
        elif schema_version(connection) == SCHEMA_VERSION:
            yield Store(connection, path)
        else:  # A report leaves an old store as it is, and migrates a copy.
            with _connected(path, in_memory=True) as copy:
                connection.backup(copy)
                migrate_schema(copy)
                yield Store(copy, path)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Makes the folder and the store if need be, and keeps other runs out."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (FILE_NAME, LOCK_NAME):
        touch_privately(folder / name)
    # SQLite's lock works on every system, and ends with the process that holds it.
    with _connected(folder / LOCK_NAME, patience=0) as lock:
        try:
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise DataError(
                "another run is using this folder. Wait for it, or choose another folder.",
                str(folder),
            ) from None
        with _connected(path := folder / FILE_NAME) as connection:
            if _is_blank(connection, path):
                connection.executescript(_SCHEMA)
            migrate_schema(connection)
            yield Store(connection, path)


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Reports an error in taking stored values apart as damage to the store."""
    try:
        yield
    except DataError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(path, f"{type(error).__name__}: {error}") from None


@contextmanager
def _connected(
    path: Path, patience: float = _PATIENCE_SECONDS, in_memory: bool = False
) -> Iterator[sqlite3.Connection]:
    try:
        database = ":memory:" if in_memory else path
        with closing(sqlite3.connect(database, timeout=patience)) as connection:
            connection.create_function("checksum", -1, checksum, deterministic=True)
            yield connection
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise _damaged(path, str(error)) from None
        raise DataError(f"it cannot be used: {error}.", str(path)) from None


def checksum(*values: object) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(value if isinstance(value, bytes) else json.dumps(value).encode())
    return digest.hexdigest()


def _is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether the database is empty. Refuses any other that is not a store we can read."""
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchall()[0]
    if not (application or version or tables):
        return True
    if application != _APPLICATION_ID:
        raise DataError("this database was not made by mdem run. Choose another folder.", str(path))
    if version > SCHEMA_VERSION:
        raise DataError(
            f"a newer mdem-ref made this store (schema {version}; this one reads up to "
            f"{SCHEMA_VERSION}). Upgrade mdem-ref.",
            str(path),
        )
    if (finding := connection.execute("PRAGMA quick_check(1)").fetchall()[0][0]) != "ok":
        raise _damaged(path, " ".join(finding.split()))
    return False


def _damaged(path: Path, cause: str) -> DataError:
    return DataError(
        f"the store is damaged ({cause}). Restore a copy, or run the job in another folder.",
        str(path),
    )


def slot_of(design: Design, part: Part) -> Slot:
    """Where a part's result is kept: by seed, so that a job with another first seed finds it."""
    return design.seed_of(part.repeat), part.fold


def to_stored(record: Record) -> Stored:
    if record.tally is None:
        return Stored(error=record.error)
    figures: dict[str, Any] = {
        field.name: getattr(record, field.name)
        for field in fields(record)
        if field.name not in _SHARED and field.metadata.get("stored", True)
    }
    figures["confusion"] = record.tally.confusion.weights.tolist()
    figures["purge"] = record.purge and asdict(record.purge)
    if (answers := record.tally.answers) is None:
        return Stored(figures)
    made, archive = answers.prediction, io.BytesIO()
    arrays: dict[str, Any] = {name: getattr(answers, name) for name in _COLUMNS}
    if made.scores is not None:
        arrays["probabilities" if made.is_probability else "scores"] = made.scores
    np.savez_compressed(archive, codes=made.codes, **arrays)
    return Stored(figures | {"answers": checksum(archive.getvalue())}, answers=archive.getvalue())


def _answers(archive: bytes) -> Answers:
    with np.load(io.BytesIO(archive)) as arrays:
        is_probability = "probabilities" in arrays
        scores = arrays.get("probabilities" if is_probability else "scores")
        made = Prediction(arrays["codes"], scores, is_probability)
        return Answers(**{name: arrays[name] for name in _COLUMNS}, prediction=made)


def to_record(stored: Stored, design: Design, part: Part, classes: Sequence[str]) -> Record:
    if stored.figures is None:
        return design.record_type(part=part, failure=Failure(str(stored.error)))
    figures = dict(stored.figures)
    figures.pop("answers", None)
    confusion = Confusion(np.array(figures.pop("confusion"), dtype=np.float64))
    tally = Tally(classes, confusion, _answers(stored.answers) if stored.answers else None)
    purge = figures.pop("purge")
    return design.record_type(part=part, tally=tally, purge=purge and Purge(**purge), **figures)
