import shutil
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import IPPM, read_dataset
from mdem_ref.methods.auto_ippm.estimator import AutoIPPM
from tests.io.cells import arff_text, rows_of
from tests.stored import STORED


@pytest.fixture(scope="module")
def noisy(arff_folder):
    data = read_dataset(arff_folder / "drift.arff").take(slice(900))
    labels = data.frame.iloc[:, -1].cat
    data.frame.iloc[::7, -1] = labels.categories[1 - labels.codes[::7]]
    return replace(data, weights=np.resize([1, 2.5], len(data)))


def saved(data, path):
    path.write_text(arff_text(data), encoding="utf-8")
    return path


def verdicts(estimator, data):
    return estimator.judge(data.frame.iloc[:, :-1], data.frame.iloc[:, -1])


def test_every_row_is_kept_intact_or_rejected_with_its_reasons(mdem, noisy, tmp_path):
    source, out, rejected = saved(noisy, tmp_path / "in.arff"), "out.arff", "rejected.arff"
    done = mdem("clean", source, "-o", out, "--rejected", rejected, cwd=tmp_path)
    auto = AutoIPPM()
    auto.spare_overlap = True
    keep, scores, suggested = verdicts(auto, noisy)
    assert 0 < np.sum(~keep) < 200
    assert (tmp_path / out).read_text(encoding="utf-8") == arff_text(noisy.take(keep))
    reasons = read_dataset(tmp_path / rejected).frame
    assert reasons["line"].tolist() == read_dataset(source).lines[~keep].tolist()
    assert reasons["suggested"].tolist() == suggested[~keep].tolist()
    assert reasons["suggested_score"].tolist() == pytest.approx(scores[~keep].max(axis=1))
    assert f"{keep.sum()} of 900 rows kept" in done.stdout
    assert "Estimated noise rate" in done.stdout


def test_a_state_of_format_version_1_resumes_exactly(mdem, noisy, tmp_path):
    """It was saved by --filter global --window 30 after the first 100 rows."""
    state = shutil.copy(STORED / "0.1.0/clean-v1.json", tmp_path)
    kept = []
    for part in slice(100, 400), slice(400, None):
        source = saved(noisy.take(part), tmp_path / "in.arff")
        mdem("clean", source, "-o", tmp_path / "out.arff", "--state", state, "--force")
        kept += rows_of(read_dataset(tmp_path / "out.arff"))
    keep = verdicts(IPPM(30, memory="global"), noisy).keep
    assert kept == rows_of(noisy.take(100 + np.flatnonzero(keep[100:])))
    refusal = mdem("clean", source, "-o", "-", "--state", state, "--window", 31, code=2)
    assert "window of 30" in refusal.stderr


def test_a_class_is_not_wiped_out_unless_forced(mdem, tmp_path):
    text = "mass,fish\n" + "1,carp\n" * 200 + "1,eel\n" * 40
    call = "clean", "-", "-o", "-", "--filter", "local", "--rejected", "r.csv", "--state", "s.json"
    refused = mdem(*call, input=text, cwd=tmp_path, code=2)
    assert "'eel' would lose 30 of its 40 rows" in refused.stderr
    assert "sorted by class" in refused.stderr
    assert refused.stdout == ""
    assert {path.name for path in tmp_path.iterdir()} <= {".s.json.lock"}
    forced = mdem(*call, "--force", input=text, cwd=tmp_path)
    assert forced.stdout == "mass,fish\n" + "1,carp\n" * 200 + "1,eel\n" * 10
