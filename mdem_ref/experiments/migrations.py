"""Brings a results store of an earlier release up to date."""

import json
import sqlite3
from typing import Any

from mdem_ref.learners.estimators import method_named

# The script that takes each version of the schema to the next.
_SCRIPTS = {
    1: """
    ALTER TABLE runs ADD COLUMN checksum TEXT;
    ALTER TABLE results ADD COLUMN checksum TEXT;
    ALTER TABLE results ADD COLUMN answers BLOB;
    UPDATE runs SET checksum = checksum(manifest);
    UPDATE results SET checksum = checksum(recipe, seed, fold, figures, error);
    """,
}
SCHEMA_VERSION = max(_SCRIPTS) + 1


def schema_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchall()[0][0])


def migrate_schema(connection: sqlite3.Connection) -> None:
    """Each step is a transaction, so a store is never left between two versions."""
    while script := _SCRIPTS.get(version := schema_version(connection)):
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {version + 1}; COMMIT;")


def migrate_manifest(manifest: dict[str, Any], connection: sqlite3.Connection) -> None:
    """Fills in what earlier releases left out. `scores` is None if the release kept none."""
    manifest.setdefault("scores", None)
    manifest.setdefault("left_out", [])
    for dataset in manifest["datasets"]:
        dataset.setdefault("folds", manifest["design"].get("folds", 1))
    for cell in manifest["cells"]:
        cell.setdefault("spec", None)
        cell.setdefault("filter_spec", None)
        cell.setdefault("noise_kind", "uniform" if cell["noise"] else "none")
        cell.setdefault("class_column", "")
        if "evolves" not in cell:
            query = "SELECT recipe FROM recipes WHERE key = ?"
            recipe = json.loads(connection.execute(query, [cell["recipe"]]).fetchone()[0])
            cell["evolves"] = not recipe["frozen"] if method_named(recipe["learner"][0]) else None
