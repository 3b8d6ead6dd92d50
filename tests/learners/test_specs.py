import re
import tomllib
from pathlib import Path

import pytest

from mdem_ref import DataWarning, compare
from mdem_ref.learners.settings import split_spec


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("x a='(5, 5)'  b=\"p q\" ''", ["a=(5, 5)", "b=p q", ""]),
        (r"x -C C:\new\costs", ["-C", r"C:\new\costs"]),
        (r"""x "a \"b\" \'c\' 5\% \\n \d" 'e\"' """, [r"""a "b" 'c' 5% \n \d""", r"e\""]),
    ],
)
def test_quotes_and_backslashes(spec, options):
    assert split_spec(spec) == ("x", options)


def test_the_manuals_learner_works_beside_a_broken_one(arff_folder, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    ((group, entries),) = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    (tmp_path / "nearest.py").write_text(blocks["python"], encoding="utf-8")
    (package := tmp_path / "nearest-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: nearest\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        f"[{group}]\nbroken = uninstalled:provider\nnearest = {entries['nearest']}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(DataWarning, match="uninstalled:provider are left out"):
        table = compare(arff_folder / "iris.arff", "nearest", folds=150).table
    assert table["accuracy"][1] == pytest.approx(96)
