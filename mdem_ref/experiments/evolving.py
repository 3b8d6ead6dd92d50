"""Whether MDEM learned from the test rows, for results that do not say so outright."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from mdem_ref.data.reading import read_dataset
from mdem_ref.evaluation.rows import Row
from mdem_ref.evaluation.standings import Grid
from mdem_ref.experiments import store
from mdem_ref.learners.mdem import method_named
from mdem_ref.learners.registry import LearnerSpec

_WEKA_SCHEME, _WEKA_FROZEN = "weka.classifiers.misc.MDEM", "-F"


def with_evolving(grid: Grid, source: Path) -> Grid:
    """The grid that was read from `source`, with `evolves` filled in wherever that can tell."""
    if not any(row.evolves is None and _is_mdem(row) for row in grid.rows):
        return grid
    known = _from_recipes(source) if source.is_dir() else _from_schemes(grid, source)
    rows = [
        replace(row, evolves=known.get(row.learner))
        if row.evolves is None and _is_mdem(row)
        else row
        for row in grid.rows
    ]
    return replace(grid, rows=rows)


def _name(row: Row) -> str:
    return next(iter(row.learner.split()), "")


def _is_mdem(row: Row) -> bool:
    return _name(row) in ("MDEM", _WEKA_SCHEME) or method_named(_name(row)) is not None


def _from_recipes(folder: Path) -> dict[str, bool]:
    """The manifests of the first release do not say, but its recipes do."""
    with store.reading(folder) as results:
        cells = results.latest_manifest()["cells"] if results else []
    path = folder / store.FILE_NAME
    with closing(sqlite3.connect(path)) as connection, store.parsing(path):
        texts = dict(connection.execute("SELECT key, recipe FROM recipes"))
        recipes = {cell["learner"]: json.loads(texts[cell["recipe"]]) for cell in cells}
        return {n: not r["frozen"] for n, r in recipes.items() if method_named(r["learner"][0])}


def _from_schemes(grid: Grid, path: Path) -> dict[str, bool]:
    """Weka's files hold each scheme's options. In a name, only evolve=false settles it."""
    keys = read_dataset(path).frame.reindex(columns=["Key_Scheme", "Key_Scheme_options"])
    ours = keys["Key_Scheme_options"][keys["Key_Scheme"] == _WEKA_SCHEME]
    options = [text for text in ours.dropna().unique() if text]
    known = {}
    for row in filter(_is_mdem, grid.rows):
        if method_named(_name(row)):
            if "evolve" in row.learner and not LearnerSpec.of(row.learner).evolves:
                known[row.learner] = False
        elif options:  # Where there are several, the names hold them.
            words = (options[0] if len(options) == 1 else row.learner).split()
            known[row.learner] = _WEKA_FROZEN not in words
    return known
