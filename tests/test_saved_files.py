"""Files that version 0.2.0 saved open, and answer as they did then.

Never write them or their answers anew: they stand for those that users have. Those of 0.1.0 are in
tests/release/stored. mixed.arff and more.arff are the Workspace's.
"""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.release.command_answers import predictions
from tests.release.matching import differences, plain
from tests.release.stored_answers import NOTHING
from tests.release.workspace import Workspace

SAVED = Path(__file__).parent / "saved" / "0.2.0"
REVIEWS = """stars,review,verdict
5,"Great fit, and a great price",good
3,It broke after a week,bad
3,Sturdy and comfortable,good
4,,good
1,Words that it never saw,bad
"""


def opened(here, name):
    content = (SAVED / name).read_bytes()
    (here.folder / "model").write_bytes(gzip.decompress(content) if ".gz" in name else content)
    return "model"


def before_and_after_learning(here, name, data):
    call = f"{opened(here, name)} {data} --scores"
    before = predictions(here, call)
    here.mdem(f"train {data} -o model --update")
    return {"as saved": before, "updated": predictions(here, call)}


def few_rows(here):
    lines = (here.folder / "more.arff").read_text().splitlines(keepends=True)
    (here.folder / "few.arff").write_text("".join(lines[:14]))
    return "few.arff"


def reviews(here):
    (here.folder / "reviews.csv").write_text(REVIEWS)
    return "reviews.csv"


def trees(here):
    """mdem-auto, on 2,250 rows like those of mixed.arff: just enough for trees."""
    return before_and_after_learning(here, "mdem-auto-trees.json.gz", few_rows(here))


def drift(here):
    """mdem-drift, on mixed.arff without its mass."""
    return before_and_after_learning(here, "mdem-drift.json.gz", few_rows(here))


def words(here):
    """mdem1 with --words review."""
    return before_and_after_learning(here, "words.json", reviews(here))


def weka_words(here):
    """NB with --words review. The words are in a note of ours, inside Weka's file."""
    return predictions(here, f"{opened(here, 'words.model')} {reviews(here)} --scores")


def stores(here):
    """Schema 2: mdem1 and mdem-auto in two folds, and mdem-drift along a stream."""
    answers = {}
    for name in ("store-folds", "store-stream"):
        (here.folder / name).mkdir()
        with closing(sqlite3.connect(here.folder / name / "results.sqlite")) as store:
            store.executescript((SAVED / f"{name}.sql").read_text("utf-8"))
        metrics = "--metric accuracy --metric auc --metric log_loss"
        answers[name] = here.json(f"report {name} {metrics}", varying=NOTHING)
    return answers


def weka_schemes(here):
    """Each was trained in Weka on more.arff, and LabelAudit inside a FilteredClassifier."""
    here.env = {"WEKA_HOME": str(here.folder / "wekafiles")}
    here.mdem("weka install")
    for model in SAVED.glob("*.model"):
        shutil.copy(model, here.folder)
    return here.python("""
import json, jpype, mdem_ref
mdem_ref.compare("labor.arff", ["ZeroR"], folds=2)  # Starts Weka, with its packages.
data = jpype.JClass("weka.core.Instances")(jpype.JClass("java.io.FileReader")("mixed.arff"))
data.setClassIndex(data.numAttributes() - 1)
answers = {}
for name in ("AutoMDEM", "LabelAudit", "IPPMClassifier"):
    model = jpype.JClass("weka.core.SerializationHelper").read(name + ".model")
    chances = lambda: [list(model.distributionForInstance(data[i])) for i in range(8)]
    answers[name] = {"as saved": chances()}
    if name == "LabelAudit":  # A trained filter keeps only its settings, which this puts to use.
        model.buildClassifier(data)
    else:
        for row in data:
            model.updateClassifier(row)
    answers[name]["after learning"] = chances()
print(json.dumps(answers))
""")


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
@pytest.mark.parametrize(
    "question",
    [
        *(trees, drift, words, stores),
        *(pytest.param(each, marks=pytest.mark.weka) for each in (weka_words, weka_schemes)),
    ],
)
def test_as_saved(question, mdem, tmp_path):
    then = json.loads((SAVED / "answers.json").read_text())[question.__name__]
    assert list(differences(then, plain(question(Workspace(mdem, tmp_path))))) == []
