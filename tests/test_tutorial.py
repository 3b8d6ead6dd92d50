"""What the tutorial says of its results."""

import json
import shlex

import pandas as pd
import pytest

from mdem_ref import read_dataset
from tests import members
from tests.test_docs import ROOT, commands

PAGE = ROOT / "docs/tutorial.md"
TEXT = " ".join(PAGE.read_text("utf-8").split())

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def printed(mdem, folder):
    """What the page's commands print, by their last word. The comparison needs Weka."""
    pytest.importorskip("matplotlib")
    calls = [shlex.split(line)[1:] for line in commands(PAGE) if "mdem compare" not in line]
    done = {words[-1]: mdem(*words, cwd=folder) for words in calls}
    return {name: each.stdout + each.stderr for name, each in done.items()}


def test_the_files_are_the_made_up_rows(arff_folder):
    for name, text in members.texts().items():
        assert (arff_folder / name).read_text("utf-8") == text
    table = members.members()[0]
    past = read_dataset(arff_folder / "members.csv", missing=-1).frame
    expected = table[: members.PAST].assign(Age=table["Age"].where(past["Age"].notna()))
    assert 0 < past["Age"].isna().sum() < 20
    pd.testing.assert_frame_equal(
        past.astype(object), expected.astype(object), check_column_type=False
    )


@pytest.mark.weka
def test_the_comparison(mdem, folder):
    (line,) = (line for line in commands(PAGE) if "mdem compare" in line)
    done = mdem(*shlex.split(line)[1:], "--format", "json", cwd=folder)
    rows = {row["learner"]: row for row in json.loads(done.stdout)}
    assert f"Guessing gets {rows['majority']['average_precision']:.2f}" in TEXT
    assert f"`mdem-auto` is best with {rows['mdem-auto']['average_precision']:.2f}" in TEXT
    assert (rows["mdem-auto"]["best"], rows["NB"]["outcome"]) == (True, "tie")


def test_the_review_answers_the_rows_that_are_asked_for(printed, folder, arff_folder):
    listed, truth = pd.read_csv(folder / "review.csv"), members.true_outcomes()
    review = pd.read_csv(arff_folder / "members-review.csv")
    assert set(review["Member ID"]) == set(listed["Member ID"][listed["ask"]])
    assert list(review["checked"]) == list(truth[review["Member ID"]])
    assert f"found {(review['checked'] != review['label']).sum()} wrong labels" in TEXT
    corrected = read_dataset(folder / "corrected.arff").frame["Outcome"]
    still_wrong = (corrected.to_numpy(object) != truth.to_numpy(object)).sum()
    assert f"labels, {still_wrong} are wrong" in TEXT
    assert still_wrong < members.WRONG
    given = read_dataset(arff_folder / "members.csv").frame["Outcome"]
    changed = (corrected.to_numpy(object) != given.to_numpy(object)).sum()
    assert f"Wrote corrected.arff, with {changed} labels changed" in printed["corrected.arff"]


def test_the_figures_of_the_rows_set_aside(printed, folder, arff_folder):
    left = pd.read_csv(arff_folder / "members-test.csv")["Outcome"] == "left"
    called = pd.read_csv(folder / "tested.csv")["predicted"] == "left"
    found = (left & called).sum()
    assert f"{found} of the {left.sum()} leavers, a recall of {found / left.sum():.2f}" in TEXT
    assert f"Its precision is {found / called.sum():.2f}" in TEXT
    shown = printed["leavers.json"].partition("precision of 'left' ")[2].partition(",")[0]
    assert f"`train` showed {float(shown):.2f}" in TEXT


def test_the_reasons_are_the_real_causes(printed, folder):
    assert f"| {' | '.join(pd.read_csv(folder / 'calls.csv', dtype=str).iloc[1])} |" in TEXT
    first = printed["reliance.png"].partition("---\n")[2].splitlines()[:3]
    assert {line.partition("  ")[0] for line in first} == members.CAUSES


def test_only_the_later_members_draw_a_warning(printed):
    assert "Warning" not in printed["tested.csv"] + printed["calls.csv"]
    assert PAGE.read_text("utf-8").partition("\n> ")[2].splitlines()[0] in printed["later.csv"]
