"""Each kind of leak is named by both `compare` and `info`, and honest data by neither."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

from mdem_ref import compare
from mdem_ref.base.labels import Attribute
from mdem_ref.checks.copies import copy_groups
from mdem_ref.checks.leaks import LeakSample, leak_warnings
from mdem_ref.data.selection import load_examples
from mdem_ref.evaluation.crossval.leaks import fold_evidence
from mdem_ref.evaluation.splits import Folds
from mdem_ref.io.options import ReadOptions

KINDS = COPIES, GIVES, ID = "repeated rows", "gives the class away", "looks like a repeated id"
ROWS = 300


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def table(rng, y=None, **columns):
    """Two columns of noise beside the given ones."""
    y = rng.integers(0, 2, ROWS) if y is None else y
    noise = dict(zip("uv", rng.random((2, len(y))).round(3), strict=True))
    return pd.DataFrame(noise | columns | {"class": np.char.add("c", y.astype(str))})


def warned(data, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        compare(data, "majority", jobs=1, **options)
    return [text for each in caught if kinds(text := str(each.message))]


def kinds(text):
    return {kind for kind in KINDS if kind in text}


@pytest.fixture
def said(mdem, tmp_path):
    """What `compare` says of a table, once `info` is seen to name the same kinds."""

    def both(frame, **options):
        frame.to_csv(path := tmp_path / "rows.csv", index=False)
        text = " ".join(warned(path, **options))
        assert kinds(" ".join(mdem("info", path).stdout.split())) == kinds(text)
        return text

    return both


def test_copies_with_random_labels(rng, said):
    rows = table(rng)[:100]
    text = said(pd.concat([rows] * 3).sample(frac=1, random_state=1), ordered=True)
    assert kinds(text) == {COPIES}


def test_the_share_of_copies_is_that_of_the_folds(rng):
    rows = table(rng)
    rows.loc[::3, "u"] = np.nan
    rows = pd.concat([rows, rows[:60]], ignore_index=True)
    keys = rows.astype(str).to_csv(index=False, header=False).split()
    folds = Folds(load_examples(rows, ReadOptions()).y)
    twins = [keys[row] in {keys[r] for r in train} for train, test in folds for row in test]
    assert f"about {np.mean(twins):.0%} of the test rows" in warned(rows, cv=list(folds))[0]


def test_copies_of_many_nominal_answers(rng, said):
    rows = pd.DataFrame(rng.choice(list("abcde"), (150, 13))).add_prefix("q")
    assert kinds(said(pd.concat([rows, rows[:50]]), ordered=True)) == {COPIES}


@pytest.mark.parametrize(("columns", "labels"), [(1, 3), (3, 3), (8, 2), (14, 2), (2, 40)])
def test_repeats_among_few_values_are_no_leak(rng, said, columns, labels):
    values = rng.integers(0, labels, (2000, columns))
    values = np.where(rng.random(values.shape) < 0.6, values[:, :1], values)  # They go together.
    rows = pd.DataFrame(np.char.add("v", values.astype(str))).add_prefix("q")
    rows["class"] = np.where(values[:, 0] / labels + rng.random(2000) > 0.9, "yes", "no")
    assert rows.duplicated().mean() > 0.3
    assert not said(rows, ordered=True)


def test_groups_that_hold_the_copies_silence_the_warning(rng):
    rows = table(rng, source=np.arange(ROWS) * 7)
    rows = pd.concat([rows, rows], ignore_index=True)
    assert not warned(rows, groups="source")
    assert kinds(*warned(rows.drop(columns="source"), groups=np.arange(2 * ROWS) // 5)) == {COPIES}


def test_only_copies_between_the_training_and_the_test_set_count(rng):
    rows, fresh = table(rng, rng.integers(0, 2, 20_000), w=rng.random(20_000)), table(rng, w=0.5)
    assert not warned(pd.concat([rows, rows]), test=pd.concat([fresh, fresh]))
    (text,) = warned(rows, test=pd.concat([fresh[:60], rows[-20:]]))
    assert "about 25% of the test rows" in text
    assert "--groups" not in text


LEAKS = {
    "code": lambda y, rng: y,
    "word": lambda y, rng: np.char.add("w", (3 * y + rng.integers(0, 3, ROWS)).astype(str)),
    "amount": lambda y, rng: 10 * y + rng.normal(size=ROWS),
    "score": lambda y, rng: 30 * y + rng.integers(0, 30, ROWS),
    "band": lambda y, rng: y * rng.choice([-9, 9], ROWS) + rng.normal(size=ROWS),
    "gaps": lambda y, rng: np.where(y, np.nan, rng.random(ROWS)),
    "reason": lambda y, rng: np.where(
        y, "", np.char.add("r", rng.integers(0, 90, ROWS).astype(str))
    ),
}


@pytest.mark.parametrize("wrong", [0, 6])
@pytest.mark.parametrize("name", LEAKS)
def test_a_column_that_gives_the_class_away(rng, said, name, wrong):
    y = rng.integers(0, 2, ROWS)
    text = said(table(rng, y ^ (np.arange(ROWS) < wrong), **{name: LEAKS[name](y, rng)}))
    assert kinds(text) == {GIVES}
    assert f"'{name}' {GIVES}" in text
    assert f" {100 - 100 * wrong / ROWS:g}% " in text
    assert ("whether it is missing" in text) == (name in ("gaps", "reason"))


@pytest.mark.parametrize("shares", [[0.98, 0.02], [0.2] * 5])
def test_rare_and_many_classes_are_given_away(rng, said, shares):
    y = rng.choice(len(shares), 1000, p=shares)
    assert kinds(said(table(rng, y, amount=y + rng.random(1000)))) == {GIVES}


def test_a_strong_column_a_rare_class_and_luck_are_no_leak(rng, said):
    y = rng.integers(0, 2, ROWS)
    assert not said(table(rng, y, size=3 * y + rng.normal(size=ROWS)))
    assert not said(table(rng, (np.arange(ROWS) % 100 == 0) * 1, age=rng.integers(18, 80, ROWS)))
    wide = {f"g{j}": rng.random(12) for j in range(400)} | {"lucky": np.arange(12) % 2 + 0.5}
    assert not said(table(rng, np.arange(12) % 2, **wide))


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("name", ["patient_id", "Subject", "k"])
def test_a_repeated_id(rng, said, name, as_text):
    """Without a name that tells, an id shows by having one class."""
    ids = rng.integers(0, 50, ROWS)
    y = rng.integers(0, 2, 50)[ids] if name == "k" else None
    rows = table(rng, y, **{name: np.char.add("P", ids.astype(str)) if as_text else ids + 1000})
    text = said(rows)
    assert f"'{name}' {ID}" in text
    assert f"groups='{name}'" in text
    assert not warned(rows, groups=name)


def test_an_id_that_does_not_straddle_the_split_is_no_leak(rng):
    rows = table(rng, patient=np.arange(ROWS) // 10)
    assert not warned(rows[:200], test=rows[200:])
    assert kinds(*warned(rows[::2], test=rows[1::2])) == {ID}


def test_info_finds_an_id_among_free_text(rng, mdem):
    ids = rng.permutation(np.arange(4500) // 3)
    rows = table(rng, rng.integers(0, 2, 1500)[ids], who=np.char.add("P", ids.astype(str)))
    assert f"'who' {ID}" in " ".join(
        mdem("info", "-", input=rows.to_csv(index=False)).stdout.split()
    )


def test_a_study_warns_once(rng):
    y = rng.integers(0, 2, ROWS)
    data = load_examples(table(rng, y, code=y), ReadOptions())
    with warnings.catch_warnings(record=True, action="always") as caught:
        for folds in (2, 3):
            compare(data.take(slice(100 * folds)), "majority", folds=folds)
    assert [kinds(str(each.message)) for each in caught] == [{GIVES}]


def test_the_commands_warn_on_standard_error(rng, mdem, tmp_path):
    y = rng.integers(0, 2, ROWS)
    table(rng, y, code=y).to_csv(tmp_path / "leak.csv", index=False)
    (tmp_path / "job.toml").write_text('datasets = ["leak.csv"]\nlearners = ["mdem1"]\nfolds = 2\n')
    for call in ("compare leak.csv -l mdem1", "curve leak.csv -l mdem1", "run job.toml -o out"):
        assert mdem(*call.split(), cwd=tmp_path).stderr.count(GIVES) == 1


def test_far_apart_copies_are_found_in_bounded_memory():
    sample, held = LeakSample([Attribute("a"), Attribute("b")]), []
    tracemalloc.start()
    try:
        for seed in [*range(30), *range(10)]:
            chunk = np.random.default_rng(seed).random((10_000, 3))
            sample.add(chunk[:, :2], chunk[:, 2].round().astype(int))
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] < 1.2 * held[2]
    assert sample.evidence().twins.share(sample.rows) == pytest.approx(0.5, abs=0.03)


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
def test_the_public_datasets_with_copies_are_those_of_the_manual(public_data):
    found = set()
    for path in public_data.rglob("*.arff*"):
        data = load_examples(path, ReadOptions())
        assert not [*leak_warnings(fold_evidence(data, Folds(data.y), False, True))]
        if copy_groups(data) is not None:
            found.add(path.name.partition(".")[0])
    assert found == {"colic", "page-blocks", "segment", "spambase"}


@pytest.mark.parametrize("rows", ["", "1,?\n2,?\n", "1,x\n1,x\n"])
def test_info_needs_no_two_classes(mdem, tmp_path, rows):
    header = "@relation r\n@attribute a numeric\n@attribute c {x,y}\n@data\n"
    (path := tmp_path / "few.arff").write_text(header + rows)
    done = mdem("info", path)
    assert (kinds(done.stdout), done.stderr) == (set(), "")


@pytest.mark.parametrize("ignore", [["1"], ["2"], ["3"], ["4"], ["1", "2"], ["3", "4"]])
def test_repeats_among_coarse_measurements_are_no_leak(arff_folder, ignore):
    assert not warned(arff_folder / "iris.arff", ignore=ignore)
    assert copy_groups(load_examples(arff_folder / "iris.arff", ReadOptions(ignore=ignore))) is None


def test_an_id_with_so_many_texts_that_it_is_free_text(rng, said):
    patients = np.repeat(np.arange(1100), 3)
    y = rng.integers(0, 2, 1100)[patients]
    assert ID in said(table(rng, y, patient=np.char.add("p", patients.astype(str))))
