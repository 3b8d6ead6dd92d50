"""Which cells a change of code runs again."""

import sys

import pytest

from mdem_ref.experiments import versions
from mdem_ref.experiments.job import read_job
from mdem_ref.experiments.plan import make_plan
from mdem_ref.runtime import extras
from tests.experiments.helpers import write_job
from tests.release.stored_0_2_0 import JOBS, RELEASE
from tests.release.workspace import Workspace

PLUGIN = """
import numpy as np
from mdem_ref.learners.protocol import Learner, Method

class Plain:
    def fit(self, train): ...

class Derived(Learner): ...

class All:
    def __init__(self, schema): ...
    def keep(self, rows): return np.ones(len(rows), bool)

class Halves:
    name = "halves"
    def folds(self, data, seed): return [(np.arange(0, len(data), 2), np.arange(1, len(data), 2))]

plain, derived = Method("plain", Plain), Method("derived", Derived)
keep_all, halves = Method("all", All), Halves()
"""
ENTRY_POINTS = """
[mdem_ref.learners]
plain = parts:plain
derived = parts:derived
[mdem_ref.filters]
all = parts:keep_all
[mdem_ref.splits]
halves = parts:halves
"""


def redone(job, change):
    """The (learner, filter, noise) of each cell whose key the change alters."""

    def keys():
        extras._package_version.cache_clear()
        rows = make_plan(read_job(job)).rows
        return {(r.row.learner, r.row.filter, r.row.noise.rate): r.recipe.key for r in rows}

    before = keys()
    change()
    return {cell for cell, key in keys().items() if key != before[cell]}, set(before)


def test_a_release_that_changes_no_result_redoes_nothing(tmp_path, monkeypatch):
    def release():
        for module in [m for name, m in sys.modules.items() if name.startswith("mdem_ref")]:
            if "__version__" in vars(module):
                monkeypatch.setattr(module, "__version__", "9.0")

    assert not redone(write_job(tmp_path, learners=["mdem1", "mdem-auto"]), release)[0]


@pytest.mark.parametrize(
    ("part", "is_concerned"),
    [
        ("compare", lambda learner, row_filter, noise: True),
        ("stream", lambda learner, row_filter, noise: False),
        ("noise", lambda learner, row_filter, noise: noise > 0),
        ("mdem", lambda learner, row_filter, noise: learner == "mdem7"),
        ("local", lambda learner, row_filter, noise: row_filter == "local"),
        (
            "mdem-auto",
            lambda *cell: "mdem-auto" in cell or "audit" in cell,
        ),
    ],
)
def test_a_revision_redoes_the_cells_that_it_concerns(tmp_path, monkeypatch, part, is_concerned):
    keys = {"learners": ["mdem7", "mdem-auto"], "filters": ["local", "audit"], "noise": [0, 0.1]}
    job = write_job(tmp_path, **keys)
    found, cells = redone(job, lambda: monkeypatch.setitem(versions.REVISIONS, part, 99))
    assert found == {cell for cell in cells if is_concerned(*cell)}


def test_no_result_of_an_earlier_release_passes_for_current(mdem, tmp_path):
    here = Workspace(mdem, tmp_path)
    here.restore(RELEASE, "store-delay")
    here.write_job(**JOBS["store-delay"])
    title = here.mdem("run job.toml -o store-delay --dry-run").splitlines()[0].split()
    assert title[0] == title[-1] != "0"  # As in "8 tasks to run, of 8".


@pytest.fixture
def metadata(tmp_path, monkeypatch):
    """The METADATA file of an installed plug-in, whose module is `parts`."""
    (info := tmp_path / "parts-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: parts\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (tmp_path / "parts.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    yield info / "METADATA"
    sys.modules.pop("parts", None)
    extras._package_version.cache_clear()


@pytest.mark.parametrize("how", ["its own version", "its package's"])
@pytest.mark.parametrize(
    ("kind", "keys", "cell"),
    [
        ("Plain", {"learners": ["plain", "mdem1"]}, "plain"),
        ("Derived", {"learners": ["derived", "mdem1"]}, "derived"),
        ("All", {"learners": ["mdem1"], "filters": ["none", "all"]}, "all"),
        ("Halves", {"learners": ["mdem1"], "split": "halves"}, 0),
    ],
)
def test_a_plugins_new_version_redoes_its_cells(tmp_path, metadata, kind, keys, cell, how):
    def upgrade():
        if how == "its own version":
            getattr(sys.modules["parts"], kind).version = "2"
        else:
            metadata.write_text(metadata.read_text().replace("\nVersion: 1", "\nVersion: 2"))

    found, cells = redone(write_job(tmp_path, **keys), upgrade)
    assert found
    assert found == {each for each in cells if cell in each}
