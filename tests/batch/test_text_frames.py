"""Text in a frame, as `pd.read_csv` leaves it, means what it does in a file."""

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, AutoMDEM, DriftMDEM
from mdem_ref.base.errors import DataError, DataNote

MOMENTS = pd.date_range("2024-03-01", periods=200, freq="431min")
CODES = [f"N{row % 150}UA" for row in range(200)]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y", "%H:%M"])
def test_dates_and_times_are_read_as_in_a_file(run, boards, tmp_path, form):
    X = boards.drop(columns="grade").assign(at=MOMENTS.strftime(form))
    X.loc[0, "at"] = None
    run("train", X.assign(grade=boards.grade), "-l", "mdem2", "-o", "m", "--no-held-out")
    expected = MDEM.load(tmp_path / "m").displacement(X)
    np.testing.assert_allclose(MDEM(2).fit(X, boards.grade).displacement(X), expected)


def test_dates_in_doubt_are_refused_and_categoricals_stay_labels():
    X = pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 3})
    with pytest.raises(DataError, match="dd/MM/yyyy or MM/dd/yyyy"):
        MDEM().fit(X, [0, 1] * 3)
    assert MDEM().fit(X.astype("category"), [0, 1] * 3)._schema.nominal == {0: 2}


@pytest.mark.parametrize("kind", [AutoMDEM, DriftMDEM])
def test_mostly_distinct_text_is_left_out_for_good(boards, tmp_path, kind):
    X, y = boards.drop(columns="grade").assign(tail=CODES)[:60], boards.grade[:60]
    with pytest.warns(DataNote, match="left out: 'tail'"):
        kind().fit(X, y).save(tmp_path / "m")
    assert "N17UA" not in (tmp_path / "m").read_text()
    model, plain = kind.load(tmp_path / "m").partial_fit(X, y), X.drop(columns="tail")
    expected = kind().fit(plain, y).partial_fit(plain, y).predict_proba(plain)
    np.testing.assert_allclose(model.predict_proba(X), expected)
    assert "tail" in kind().fit(X.astype({"tail": "category"}), y)._schema.names


def test_a_frames_model_merges_with_a_commands(run, boards, tmp_path):
    rows = boards.assign(at=MOMENTS.astype(str), tail=CODES)[["at", "tail", *boards]]
    run("train", rows[:40], "-o", "m", "--no-held-out")
    with pytest.warns(DataNote, match="left out: 'tail'"):
        later = AutoMDEM().fit(rows[40:80].drop(columns="grade"), rows.grade[40:80])
    assert AutoMDEM.load(tmp_path / "m").merge(later)._summary.rows == 80


@pytest.mark.parametrize(("copies", "keep"), [(1, []), (7, ["--nominal", "tail"])])
def test_codes_that_seldom_repeat_are_not_called_free_text(run, boards, copies, keep):
    codes = [f"N{row % (150 * copies)}UA" for row in range(200 * copies)]
    rows = pd.concat([boards] * copies).assign(tail=codes)[["tail", *boards]]
    for said in run("train", rows, "-l", "mdem1", "-o", "m").stderr, run("info", rows).stdout:
        assert "a code whose values seldom repeat" in said
        assert ("--keep-ids" in said, "--words" in said) == (True, False)
    run("train", rows, "-l", "mdem1", "-o", "m", "--keep-ids", *keep)
    assert f"{150 * copies:,} labels" in run("info", "m").stdout
