"""--words: from a text column to a model, with the words of training rows alone."""

import json

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, DataError, DataWarning, compare
from mdem_ref.data import words
from mdem_ref.data.words import Vocabulary, words_of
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
    mdem("train", write_reviews(tmp_path / "train.arff"), "--words", "text", "-o", model)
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
    assert "--words text" in mdem("train", path, "-o", tmp_path / "m.json").stderr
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
    refused = mdem("run", tmp_path / "job.toml", "-o", tmp_path / "other", code=2)
    assert "words is only for" in refused.stderr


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
    with pytest.warns(DataWarning, match="free text is left out: 'text'.*--words text"):
        compare(write_reviews(tmp_path / "r.arff"), ["mdem1"], folds=2)
