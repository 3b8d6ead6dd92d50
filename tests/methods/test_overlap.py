"""Overlapping classes lose no true label to `audit` and `clean`, and plain noise still goes."""

import numpy as np
import pandas as pd
import pytest

from mdem_ref import AutoIPPM, DataError, audit

# The classes' shares, the distance between their means, and the share of flipped labels.
OVERLAPPING = {
    "two alike": ((0.5, 0.5), 0.5, 0),
    "two alike, with flips": ((0.5, 0.5), 0.8, 0.15),
    "unbalanced": ((0.65, 0.35), 0.9, 0),
    "three alike": ((0.4, 0.3, 0.3), 1, 0),
    "five alike": ((0.2,) * 5, 1, 0),
}
SEPARATE = {
    "two apart": ((0.5, 0.5), 5, 0.2),
    "unbalanced, apart": ((0.85, 0.15), 5, 0.1),
    "five apart": ((0.2,) * 5, 5, 0.3),
}


def bells(case, rows=2000):
    """X, y and which labels were flipped."""
    shares, distance, rate = (OVERLAPPING | SEPARATE)[case]
    random, classes = np.random.default_rng(7), len(shares)
    true = random.choice(classes, rows, p=shares)
    X = random.normal(np.eye(classes)[true] * distance / np.sqrt(2))
    flipped = random.random(rows) < rate
    return X, (true + flipped * random.integers(1, classes, rows)) % classes, flipped


def smokers(rows=1000):
    """X and y. 70% of the smokers are ill, and 5% of the others. No label is wrong."""
    random = np.random.default_rng(5)
    smokes = random.random(rows) < 0.5
    ill = random.random(rows) < np.where(smokes, 0.7, 0.05)
    return np.column_stack([smokes, random.normal(size=(rows, 2))]), ill.astype(np.int64)


def sparing():
    auto = AutoIPPM()
    auto.spare_overlap = True
    return auto


@pytest.mark.parametrize("case", OVERLAPPING)
def test_overlapping_classes_keep_their_doubtful_rows(case):
    X, y, _ = bells(case)
    result, auto = audit((X, y)), sparing()
    assert result.keep.all()
    assert result.spared == result.table["flagged"].sum() > 20
    assert auto.filter(X, y).all()
    assert auto.spared_ == np.sum(~AutoIPPM().filter(X, y)) > 20


@pytest.mark.parametrize("case", SEPARATE)
def test_noise_among_separate_classes_is_cleaned(case):
    X, y, flipped = bells(case)
    for keep, missed in (audit((X, y)).keep, 0.05), (sparing().filter(X, y), 0.3):
        assert keep[flipped].mean() < missed
        assert keep[~flipped].mean() > 0.98


@pytest.mark.parametrize("rate", [0.05, 0.1, 0.2, 0.3])
def test_noise_in_a_small_file_of_separate_classes_is_cleaned(rate):
    random, true = np.random.default_rng(3), np.arange(150) % 3
    missed = []
    for _ in range(4):
        flipped = random.random(150) < rate
        y = (true + flipped * random.integers(1, 3, 150)) % 3
        missed += audit((random.normal(4 * np.eye(3)[true]), y)).keep[flipped].tolist()
    assert np.mean(missed) < 0.2


def test_flips_in_one_direction_are_cleaned():
    X, y, flipped = bells("two apart")
    true = y ^ flipped
    keep = audit((X, true & ~flipped)).keep
    assert keep[flipped & (true == 1)].mean() < 0.05


def test_the_exceptions_to_a_risk_factor_are_kept():
    result = audit(smokers())
    assert result.keep.all()
    assert result.spared > 100


def test_a_pair_that_overlaps_is_spared_while_the_other_classes_are_cleaned():
    X, y, flipped = bells("five apart")
    true = X.argmax(axis=1)
    twins = (true == 0) & ~flipped
    y[twins] = 5 * (np.random.default_rng(0).random(twins.sum()) < 0.5)
    keep, forced = audit((X, y)).keep, audit((X, y), force=True).keep
    others = flipped & (true != 0) & (y != 0)
    assert keep[twins].mean() > 0.95 > forced[twins].mean()
    assert np.sum(~keep[others]) > 0.9 * np.sum(~forced[others]) > 100


def test_random_labels_are_refused_whatever_a_class_may_lose(tmp_path):
    X, y = np.random.default_rng(1).normal(size=(300, 4)), np.arange(300) % 2
    with (
        pytest.warns(UserWarning, match="guessing"),
        pytest.raises(DataError, match="nothing was written"),
    ):
        audit((X, y), cleaned=tmp_path / "out.csv", max_loss=1)


@pytest.mark.parametrize("call", ["audit --cleaned", "audit --relabelled", "clean -o"])
def test_the_commands_say_so_and_change_nothing_unless_forced(mdem, tmp_path, call):
    X, y, _ = bells("two alike")
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    pd.DataFrame(X.round(3), columns=["a", "b"]).assign(y=np.array(["p", "q"])[y]).to_csv(
        source, index=False
    )
    done = mdem(*call.split(), out, source)
    assert "cannot tell wrong labels from classes that overlap" in done.stderr
    assert out.read_text() == source.read_text()
    assert "cannot tell" not in mdem(*call.split(), out, source, "--force").stderr
    assert out.read_text() != source.read_text()


def test_a_saved_filter_spares_the_same_rows(tmp_path):
    X, y, _ = bells("two apart", 600)
    first = sparing()
    start = first.filter(X[:130], y[:130])
    first.save(tmp_path / "auto.json")
    second = AutoIPPM.load(tmp_path / "auto.json")
    second.spare_overlap = True
    assert [*start, *second.filter(X[130:], y[130:])] == sparing().filter(X, y).tolist()
    assert first.spared_ + second.spared_ > 0
