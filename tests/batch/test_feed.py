"""What `predict` says of rows that are unlike those of training."""

import json

import numpy as np
import pytest

from mdem_ref import read_dataset
from tests.stored import STORED

PREDICT = "predict", "m.json"


@pytest.fixture(autouse=True)
def model(run, boards):
    run("train", boards[:150], "-l", "mdem1", "-o", "m.json")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x: x * 100, "in all 50 rows"),
        (lambda x: x / 100, "in all 50 rows"),
        (lambda x: x.mask(x.index == 160, -999), "in 1 of 50 rows"),
    ],
)
def test_values_far_outside_the_range(run, boards, change, said):
    warning = run(*PREDICT, boards[150:].assign(length=change(boards.length))).stderr
    assert "'length' is far outside its training range" in warning
    assert said in warning
    assert "width" not in warning


def test_an_update_widens_the_range(run, boards):
    longer = boards.assign(length=boards.length * 100)
    run("train", longer, "-o", "m.json", "--update", "--force")
    assert "far outside" not in run(*PREDICT, longer).stderr


@pytest.mark.parametrize("column", ["length", "wood"])
@pytest.mark.parametrize(("kept", "said"), [(0, "all 50 rows"), (20, "30 of 50 rows")])
def test_a_column_gone_empty(run, boards, column, kept, said):
    rows = boards[150:].assign(**{column: boards[column][: 150 + kept]})
    assert f"'{column}' is empty in {said}, against 0 of 150 rows" in run(*PREDICT, rows).stderr


def test_unseen_labels_are_counted_and_can_be_mapped(run, boards):
    rows = boards.replace("oak", "OAK")
    warning = run(*PREDICT, rows).stderr
    assert "'OAK' in 'wood' was not seen" in warning
    assert f"{np.sum(boards.wood == 'oak')} of 200 rows" in warning
    assert "empty" not in warning
    mapped = run(*PREDICT, rows, "--scores", "--relabel", "OAK=oak")
    clean = run(*PREDICT, boards, "--scores")
    assert (mapped.stdout, mapped.stderr) == (clean.stdout, clean.stderr)


def test_a_new_label_does_not_hide_a_later_slip(run, boards):
    rows = boards.astype({"wood": str})
    rows.loc[[3, 90], "wood"] = ["teak", "OAK"]
    assert "Warning: " in (said := run(*PREDICT, rows).stderr)
    assert "line 92: 'OAK' in 'wood' was not seen" in said
    assert "2 of 200 rows" in said


def test_among_many_labels_only_a_slip_is_offered_a_relabelling(run, boards):
    rows = boards.assign(wood=[f"RS{chr(65 + row % 25)}" for row in range(200)])
    run("train", rows, "-l", "mdem1", "-o", "m.json")
    said = run(*PREDICT, rows.replace("RSW", "CRW")).stderr
    assert ("'CRW' in 'wood'" in said, "--relabel" in said) == (True, False)
    assert "Did you mean 'RSW'? If so" in run(*PREDICT, rows.replace("RSW", "rsw")).stderr


def test_explain_maps_labels_as_predict_does(run, boards):
    mapped = run("explain", "m.json", boards.replace("oak", "OAK"), "--relabel", "OAK=oak")
    assert mapped.stdout == run("explain", "m.json", boards).stdout
    assert "Warning" not in mapped.stderr


def test_no_accuracy_is_claimed_without_a_known_class(run, boards):
    boards = boards.replace({"keep": "<=5", "scrap": ">5"})
    run("train", boards, "-l", "mdem1", "-o", "m.json")
    dotted, pairs = boards.assign(grade=boards.grade + "."), ("<=5.=<=5", ">5.=>5")
    said = run(*PREDICT, dotted).stderr
    assert ("Accuracy" in said, "no accuracy" in said, "--relabel" in said) == (False, True, True)
    said = run(*PREDICT, dotted, "--relabel", pairs[0]).stderr
    assert f"wrong: {np.sum(boards.grade == '>5')} of 200 labelled rows" in said
    both = "--relabel", pairs[0], "--relabel", pairs[1]
    assert run(*PREDICT, dotted, *both).stderr == run(*PREDICT, boards).stderr
    assert "2 classes" in run("train", dotted[1:], "-o", "m.json", "--update", *both).stderr


@pytest.mark.parametrize("pair", ["keep", "keep.=kept", "=keep", "scrap=keep"])
def test_a_mapping_that_could_do_nothing_is_refused(run, boards, pair):
    assert "--relabel" in run(*PREDICT, boards, "--relabel", pair, code=2).stderr


@pytest.mark.parametrize("name", ["iris", "diabetes", "vote", "labor"])
def test_an_ordinary_holdout_raises_no_alarm(run, arff_folder, name):
    frame = read_dataset(arff_folder / f"{name}.arff").frame.sample(frac=1, random_state=0)
    cut = len(frame) * 2 // 3
    run("train", frame[:cut], "-l", "mdem1", "-o", "m.json")
    for rows in frame[cut:], frame[-3:], frame[-1:]:
        said = run(*PREDICT, rows).stderr
        assert "far outside" not in said
        assert "is empty in" not in said


def test_a_model_without_ranges_claims_none_after_an_update(run, tmp_path):
    old = STORED / "0.1.0/train-v1.json"
    (tmp_path / "m.json").write_bytes(old.read_bytes())
    run("train", "-", "-o", "m.json", "--update", input="mass,fin,fish\n9,red,eel\n9.01,red,eel\n")
    assert json.loads((tmp_path / "m.json").read_text())["state"]["job"]["ranges"] is None
    said = run(*PREDICT, "-", input="mass,fin\n" + "1,\n" * 12).stderr
    assert ("'fin' is empty in all 12 rows." in said, "mass" in said) == (True, False)
