"""--words: from a text column to a model, with the words of training rows alone."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, DataError, DataWarning, compare, stream
from mdem_ref.base import words
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.words import Vocabulary, words_of
from mdem_ref.checks.repeats import PartChecksum
from tests.sparse_files import reviews, write_reviews


def test_words_ignore_case_punctuation_and_unicode_form():
    assert words_of("Cafe\u0301, CAFÉ! Straße 7 हिन्दी।") == {"café", "strasse", "7", "हिन्दी"}
    assert words_of(None) == set()


def test_the_commonest_words_of_two_rows_are_kept(monkeypatch):
    texts = ["b c once once", "a b c", "a b d", "d", None]
    assert Vocabulary.fit(["t"], [texts]).words == {"t": ("a", "b", "c", "d")}
    monkeypatch.setattr(words, "MOST_WORDS", 2)
    assert Vocabulary.fit(["t"], [texts]).words == {"t": ("a", "b")}


def test_no_word_of_a_test_row_reaches_the_learner():
    seen = []

    class Spy:
        def fit(self, train):
            seen.append(train)
            return self

        def predict(self, X):
            assert X.shape[1] == len(seen[-1].schema.attributes)
            return np.zeros(len(X), int)

    # Rows 2k and 2k + 1 share a word, which counts only if both are trained on.
    frame = pd.DataFrame({"row": np.arange(40.0) + 0.5, "c": list("ab" * 20)})
    frame.insert(0, "text", [f"all pair{i // 2}" for i in range(40)])
    assert compare(frame, [Spy()], words="text", folds=4, jobs=1).rows[1].error is None
    assert len(seen) == 4
    for train in seen:
        rows = train.X[:, 0].astype(int)
        pairs = {f"text has pair{k}" for k in np.flatnonzero(np.bincount(rows // 2) == 2)}
        assert {each.name for each in train.schema.attributes} == {"row", "text has all", *pairs}
        assert len(pairs) < 20
        assert train.texts is None


def test_a_saved_model_scores_as_mdem_on_scikit_learns_words(mdem, tmp_path):
    text = pytest.importorskip("sklearn.feature_extraction.text")
    train, test, model = reviews(), reviews(seed=1), tmp_path / "model.json"
    test.loc[0, "text"] += " unheard"
    test.to_csv(tmp_path / "test.csv", index=False)
    mdem(
        "train",
        write_reviews(tmp_path / "train.arff"),
        "--words",
        "text",
        "-l",
        "mdem1",
        "-o",
        model,
    )
    counter = text.CountVectorizer(binary=True, min_df=2).fit(train["text"].fillna(""))
    assert json.loads(model.read_text())["state"]["job"]["words"] == {
        "text": counter.get_feature_names_out().tolist()
    }

    def columns(frame):
        flags = counter.transform(frame["text"].fillna("")).toarray()
        return frame[["stars", "shop"]].join(pd.DataFrame(flags))

    expected = MDEM().fit(columns(train), train["c"])
    mdem("predict", model, tmp_path / "test.csv", "--scores", "--why", 1, "-o", tmp_path / "p.csv")
    made = pd.read_csv(tmp_path / "p.csv")
    scores = made[["displacement_bad", "displacement_good"]]
    np.testing.assert_allclose(scores, expected.displacement(columns(test)), 1e-9)
    assert made["why_1"].str.startswith("text is").mean() > 0.5
    mdem("train", tmp_path / "test.csv", "--update", "-o", model)
    expected.partial_fit(columns(test), test["c"])
    made = mdem("predict", model, tmp_path / "test.csv").stdout.split()[1:]
    assert made == expected.predict(columns(test)).tolist()


def test_text_alone_is_learned_from_by_each_way_in(mdem, tmp_path):
    path = write_reviews(tmp_path / "r.arff")
    others = "--ignore", "stars", "--ignore", "shop"
    assert "--words text" in mdem("compare", path, "-l", "mdem1", *others, code=2).stderr
    assert "--words text" in mdem("train", path, "-l", "mdem1", "-o", tmp_path / "m.json").stderr
    options = {"words": "text", "ignore": ["stars", "shop"]}
    rows = compare(path, ["mdem1", "mdem-auto"], **options, folds=3).rows
    assert min(row["accuracy"] for row in rows[1:]) > 90
    assert compare(path, ["mdem1"], **options, test=reviews(seed=1)).rows[1]["accuracy"] > 90
    figure = f"{rows[1]['accuracy']:.2f}"
    done = mdem("compare", path, "-l", "mdem1", *others, "--words", "text", "--folds", 3)
    assert figure in done.stdout
    job = 'datasets = "r.arff"\nlearners = "mdem1"\nwords = "text"\nignore = [2, 3]\n'
    (tmp_path / "job.toml").write_text(job + "folds = 3")
    mdem("run", tmp_path / "job.toml", "--jobs", 1, "-o", tmp_path / "out")
    assert figure in mdem("report", tmp_path / "out").stdout
    (tmp_path / "job.toml").write_text(job + 'mode = "stream"')
    mdem("run", tmp_path / "job.toml", "-o", tmp_path / "other")
    streamed = stream(path, ["mdem1"], **options).rows[-1]["accuracy"]
    assert f"{streamed:.2f}" in mdem("report", tmp_path / "other").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"words": "c"}, "'c' is the class"),
        ({"words": "stars"}, "'stars' is a numeric column"),
        ({"words": "text", "ignore": "text"}, "both ignored and named"),
        ({"words": "txt"}, "Did you mean 'text'"),
        ({"words": "text", "test": reviews().iloc[:, 1:]}, "no column 'text'"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(DataError, match=cause):
        compare(reviews(), ["mdem1"], **options)


def test_without_the_option_text_is_left_out_with_the_offer(tmp_path):
    with pytest.warns(DataWarning, match="free text is left out: 'text'.*words='text'"):
        compare(write_reviews(tmp_path / "r.arff"), ["mdem1"], folds=2)


def write_texts(path, texts, **others):
    classes = np.resize(["good", "bad"], len(texts))
    pd.DataFrame({"text": texts, **others, "c": classes}).to_csv(path, index=False)
    return path


def test_an_update_tells_of_lost_words_and_of_repeated_texts_alone(mdem, tmp_path):
    model = "-o", tmp_path / "m.json"
    monday = write_texts(tmp_path / "mon.csv", ["great fit", "awful smell", "nice fit", "a smell"])
    tuesday = write_texts(tmp_path / "tue.csv", ["top fit", "junk", "top buy", "junk buy fit"])
    mdem("train", monday, "--words", "text", *model)
    said = mdem("train", tuesday, "--update", *model).stderr
    assert "75% of the words in 'text' are not among the model's" in said
    assert "train anew" in said
    assert "given before" not in said
    assert "given before" in mdem("train", monday, "--update", *model).stderr


def test_the_checksum_of_texts_does_not_depend_on_the_chunks():
    texts = np.array([["x", ""], [None, "é"], ["y z", "w"]], object)
    rows = Examples(Schema(), np.zeros((3, 2)), np.zeros(3, int), np.ones(3), texts=texts)
    whole, cut, moved = PartChecksum([]), PartChecksum([]), PartChecksum([])
    whole.add(rows)
    cut.add(rows.take(slice(1)))
    cut.add(rows.take(slice(1, None)))
    moved.add(replace(rows, texts=texts[[1, 0, 2]]))
    assert str(whole) == str(cut) != str(moved)


@pytest.mark.parametrize(("first", "then"), [(100, 100), (100, 1000), (2000, 20)])
def test_the_rare_words_of_ordinary_text_give_no_warning(mdem, tmp_path, first, then):
    chances = 1 / np.arange(1, 30_001)  # Zipf's law.
    drawn = np.random.default_rng(0).choice(30_000, (first + then, 15), p=chances / chances.sum())
    texts, model = [" ".join(f"w{n}" for n in row) for row in drawn], tmp_path / "m.json"
    mdem(
        "train",
        write_texts(tmp_path / "a.csv", texts[:first]),
        "--words",
        "text",
        "-l",
        "mdem1",
        "-o",
        model,
    )
    later = write_texts(tmp_path / "b.csv", texts[first:])
    mdem("predict", model, later, "--strict")
    mdem("train", later, "--update", "-o", model, "--strict")


@pytest.mark.parametrize(("unknown", "code"), [(5, 0), (15, 2)])
def test_predict_warns_if_most_texts_have_no_known_word(mdem, tmp_path, unknown, code):
    model = tmp_path / "m.json"
    path = write_texts(tmp_path / "a.csv", ["great", "awful"] * 5)
    mdem("train", path, "--words", "text", "-l", "mdem1", "-o", model)
    path = write_texts(tmp_path / "b.csv", ["très bon"] * unknown + ["so GREAT"] * (20 - unknown))
    said = mdem("predict", model, path, "--strict", code=code).stderr
    assert ("'text' has text but none of the model's words in 15 of 20 rows" in said) == bool(code)


@pytest.mark.parametrize(
    ("different", "others", "fate", "attributes"),
    [
        (40, {"x": [0.5, 1.5] * 20}, "left out", "1 attribute"),
        (35, {"x": [0.5, 1.5] * 20}, "left out", "1 attribute"),
    ],
)
def test_sentences_in_csv_are_called_free_text(mdem, tmp_path, different, others, fate, attributes):
    texts = [f"it fits well, {i % different}" for i in range(40)]
    path = write_texts(tmp_path / "a.csv", texts, **others)
    trained, info = (
        mdem("train", path, "-l", "mdem1", "-o", tmp_path / "m.json").stderr,
        mdem("info", path).stdout,
    )
    assert f"free text is {fate}" in trained
    assert attributes in trained
    for said in trained, " ".join(info.split()):
        assert "--words text" in said
        assert "row id" not in said


def test_answers_and_ids_are_not_called_free_text(mdem, tmp_path):
    answers = ["do not agree at all", "agree in part", "agree in full", "do not know"] * 10
    path = write_texts(tmp_path / "a.csv", answers, ref=[f"order A-{i} 2020" for i in range(40)])
    said = mdem("train", path, "-l", "mdem1", "-o", tmp_path / "m.json").stderr
    assert "row id is left out: 'ref'" in said
    assert "free text" not in said
