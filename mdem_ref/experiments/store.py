"""The SQLite file in a run's folder. docs/experiments.md describes its format."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mdem_ref.core.errors import DataError

FILE_NAME = "results.sqlite"
SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"MDEM")
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT NOT NULL, manifest TEXT NOT NULL);
CREATE TABLE recipes (key TEXT PRIMARY KEY, recipe TEXT NOT NULL);
CREATE TABLE results (
    recipe TEXT NOT NULL REFERENCES recipes,
    seed TEXT NOT NULL,
    fold INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    figures TEXT,
    error TEXT,
    PRIMARY KEY (recipe, seed, fold),
    CHECK ((figures IS NULL) != (error IS NULL))
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_PATIENCE_SECONDS = 120  # A run and a report take turns.

Slot = tuple[int, int]  # A repeat's seed, and a fold.


@dataclass(frozen=True)
class Stored:
    """What a task gave: figures, or the cause of its failure."""

    figures: dict[str, Any] | None = None
    error: str | None = None


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self.path = connection, path
        self._run: int | None = None

    def start_run(self, manifest: Mapping[str, Any], recipes: Mapping[str, Any]) -> None:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        with self._connection as transaction:
            self._run = transaction.execute(
                "INSERT INTO runs VALUES (NULL, ?, ?)", (started, json.dumps(manifest))
            ).lastrowid
            transaction.executemany(
                "INSERT OR IGNORE INTO recipes VALUES (?, ?)",
                ((key, json.dumps(recipe)) for key, recipe in recipes.items()),
            )

    def add(self, key: str, slot: Slot, stored: Stored) -> None:
        figures = None if stored.figures is None else json.dumps(stored.figures)
        error = stored.error and stored.error.encode(errors="backslashreplace").decode()
        with self._connection as transaction:
            transaction.execute(
                "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?)",
                (key, str(slot[0]), slot[1], self._run, figures, error),
            )

    def forget_failures(self, keys: Iterable[str]) -> None:
        with self._connection as transaction:
            transaction.executemany(
                "DELETE FROM results WHERE recipe = ? AND error IS NOT NULL", zip(keys)
            )

    def latest_manifest(self) -> Any:
        """None before the first run."""
        query = "SELECT manifest FROM runs ORDER BY id DESC LIMIT 1"
        rows = self._connection.execute(query).fetchall()
        with parsing(self.path):
            return json.loads(rows[0][0]) if rows else None

    def results(self, keys: Iterable[str]) -> dict[str, dict[Slot, Stored]]:
        found: dict[str, dict[Slot, Stored]] = defaultdict(dict)
        query = "SELECT seed, fold, figures, error FROM results WHERE recipe = ?"
        for key in set(keys):
            for seed, fold, figures, error in self._connection.execute(query, (key,)).fetchall():
                with parsing(self.path):
                    found[key][int(seed), fold] = Stored(figures and json.loads(figures), error)
        return found


@contextmanager
def reading(folder: Path) -> Iterator[Store | None]:
    """None if no run has begun there."""
    if not (path := folder / FILE_NAME).is_file():
        yield None
        return
    with _connected(path) as connection:
        yield None if _is_blank(connection, path) else Store(connection, path)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Makes the folder and the store if need be, and keeps other runs out."""
    folder.mkdir(parents=True, exist_ok=True)
    # SQLite's lock works on every system, and ends with the process that holds it.
    with _connected(folder / "run.lock", patience=0) as lock:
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
            yield Store(connection, path)


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """For code that takes apart what the store holds."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(path, f"{type(error).__name__}: {error}") from None


@contextmanager
def _connected(path: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=patience)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise _damaged(path, str(error)) from None
        raise DataError(f"it cannot be used: {error}.", str(path)) from None


def _is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """Refuses a file that is not blank and not a store that we can read."""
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
