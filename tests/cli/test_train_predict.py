import io

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, DataError, DataWarning, read_dataset
from mdem_ref.batch.options import PredictOptions, TrainOptions
from mdem_ref.batch.predict import Predictor
from mdem_ref.batch.saved import SavedModel, load_model
from mdem_ref.batch.train import train, train_model
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.registry import create_estimator
from tests.chunks import in_chunks_of
from tests.stored import STORED

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

PLAIN = ReadOptions()
FIRST = "mass,fin,fish\n1,red,carp\n2,red,carp\n1.5,,carp\n7,grey,eel\n8,grey,eel\n9,red,eel\n"
LATER = "fish,fin,mass\npike,green,20\npike,green,22\npike,grey,21\ncarp,green,2\n"


@pytest.fixture
def file(tmp_path):
    def save(text):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv").write_text(text)
        return path

    return save


def predictions(model, path, **options):
    predictor = Predictor(model, PredictOptions(**options))
    return pd.concat(
        [chunk.frame for chunk in predictor.predictions(path, PLAIN)]
    ), predictor.result


def trained(path, spec):
    return train_model(path, PLAIN, SavedModel(spec, create_estimator(spec))).model


def test_the_commands_give_the_estimators_predictions(mdem, arff_folder, tmp_path):
    source, model = arff_folder / "labor.arff", tmp_path / "model.json"
    frame = read_dataset(source).frame
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    mdem("train", "-", "-o", model, "-l", "mdem2", input=source.read_text())
    saved = model.read_bytes()
    done = mdem("predict", model, source, "--carry", "class", "--evolve")
    expected = MDEM(2).fit(X, y).predict_evolving(X)
    shown = pd.read_csv(io.StringIO(done.stdout))
    assert shown.to_dict("list") == {"class": y.tolist(), "predicted": expected.tolist()}
    assert f"Accuracy: {100 * np.mean(expected == y):.2f}% on 57" in done.stderr
    assert model.read_bytes() == saved
    refusal = mdem("train", source, "-o", model, "--update", "-l", "mdem1", code=2)
    assert "this model is mdem2" in refusal.stderr


def test_chunks_change_nothing(arff_folder, monkeypatch):
    source = arff_folder / "diabetes.arff"
    whole = predictions(trained(source, "mdem3"), source, evolve=True)[0]
    in_chunks_of(50, monkeypatch)
    pieces = predictions(trained(source, "mdem3"), source, evolve=True)[0]
    assert pieces["predicted"].tolist() == whole["predicted"].tolist()


@pytest.mark.parametrize("learner", ["mdem2", "mdem-auto"])
def test_an_update_takes_new_labels_classes_and_order(file, tmp_path, learner):
    train(file(FIRST), tmp_path / "model.json", TrainOptions(learner=learner))
    done = train_model(file(LATER), PLAIN, load_model(tmp_path / "model.json"))
    updated, rows = done.model, done.rows
    both = file(FIRST + "20,green,pike\n22,green,pike\n21,grey,pike\n2,green,carp\n")
    at_once = trained(both, learner)
    assert (rows, updated.class_weights) == (4, {"carp": 4, "eel": 3, "pike": 3})
    pd.testing.assert_frame_equal(
        *(predictions(m, both, scores=True)[0] for m in (updated, at_once))
    )


def test_an_unseen_label_counts_as_missing(file):
    model = trained(file(FIRST), "mdem1")
    with pytest.warns(DataWarning, match="line 2: 'Red' in 'fin' was not seen.*mean 'red'"):
        frame, result = predictions(model, file("fin,mass\nRed,3\n,3\nred,3\n"), scores=True)
    scores = frame["displacement_eel"].tolist()
    assert scores[0] == scores[1] != scores[2]
    assert result.accuracy is None


def test_numbers_may_come_declared_as_labels(file):
    model = trained(file(FIRST), "mdem1")
    rows = file("@attribute mass {8,1}\n@attribute fin {red}\n@data\n1,?\n8,?\n")
    assert predictions(model, rows)[0]["predicted"].tolist() == ["carp", "eel"]


def test_labels_that_look_like_numbers_match_by_their_text(file):
    model = trained(file("doors,y\n" + "02,1\n2,0\nmore,0\n" * 3), "mdem1")
    frame, result = predictions(model, file("key,DOORS,Y\n007,02,1.0\n8,2,0.0\n9,2,NA\n"))
    assert frame["predicted"].tolist() == ["1", "0", "0"]
    assert (result.accuracy, result.labelled_rows) == (100, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mas,fin\n1,red\n", "no column 'mass'.*Did you mean 'mas'"),
        ("Mass,MASS,fin\n1,2,red\n", "no column 'mass'"),
        ("mass,fin\n1,red\nheavy,red\n", "line 3: 'heavy' is not a plain number"),
        ("mass,fin\ninf,red\n", "line 2: 'mass' is infinite"),
    ],
)
def test_rows_that_do_not_fit_are_refused(file, text, cause):
    with pytest.raises(DataError, match=cause):
        predictions(trained(file(FIRST), "mdem1"), file(text))


@pytest.mark.parametrize(
    ("text", "learner", "cause"),
    [(FIRST, "majority", "can be saved"), ("a,b\n1,x\n2,x\n", "mdem1", "needs two")],
)
def test_what_cannot_be_trained(file, text, learner, cause):
    with pytest.raises(DataError, match=cause):
        train(file(text), file(""), TrainOptions(learner=learner))


def test_a_model_of_format_version_1_still_predicts(file):
    rows = file("mass,fin\n1,red\n8,grey\n")
    saved, fresh = (
        load_model(STORED / "0.1.0/train-v1.json"),
        trained(file(FIRST), "mdem2"),
    )
    pd.testing.assert_frame_equal(*(predictions(m, rows, scores=True)[0] for m in (saved, fresh)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"version":1', '"version":99', "newer"), ("grey", "gray", "damaged"), ("}\n", "", "damaged")],
)
def test_a_newer_or_damaged_model_is_refused(file, old, new, cause):
    with pytest.raises(DataError, match=cause):
        load_model(file((STORED / "0.1.0/train-v1.json").read_text().replace(old, new)))


def two_classes(header, low, high):
    return header + "".join(f"{x},{c},{c}\n" for x, c in [(1, low), (2, low), (8, high), (9, high)])


CSV = "x,k,c\n"
ARFF = "@attribute x real\n@attribute k {0.0,1.0}\n@attribute c {0.0,1.0}\n@data\n"


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "texts",
    [
        (two_classes(ARFF, "0.0", "1.0"), two_classes(CSV, "0", "1")),
        (two_classes(CSV, "01", "02"), two_classes(CSV, "1", "2")),
        (two_classes(CSV, "False", "True"), two_classes(CSV, "FALSE", "TRUE")),
    ],
    ids=["floats", "zeros", "truth"],
)
def test_labels_match_as_other_programs_respell_them(file, texts, step):
    first, later = map(file, texts[::step])
    model = trained(first, "mdem1")
    assert predictions(model, later)[1].accuracy == 100
    assert list(train_model(later, PLAIN, model).model.class_weights.values()) == [4, 4]


def test_na_in_place_of_a_class_is_not_scored(file):
    model = trained(file(FIRST), "mdem1")
    _, result = predictions(model, file("mass,fin,fish\n1,red,NA\n9,grey,eel\n"))
    assert (result.labelled_rows, result.accuracy) == (1, 100)


@pytest.mark.parametrize(("label", "said"), [("Eel", "means 'eel'"), ("NA", "means missing")])
def test_an_update_questions_a_doubtful_new_class(file, label, said):
    model = trained(file(FIRST), "mdem1")
    with pytest.warns(DataWarning, match=f"is a new label. If it {said}"):
        train_model(file(f"mass,fin,fish\n9,grey,{label}\n"), PLAIN, model, force=True)


def test_the_stream_learner_refuses_rows_sorted_by_class(mdem, arff_folder, tmp_path):
    options = "-l", "mdem-drift", "-o", (model := tmp_path / "m.json")
    assert "sorted by class" in mdem("train", arff_folder / "iris.arff", *options, code=2).stderr
    assert not model.exists()
    assert "sorted by class" in mdem("train", arff_folder / "iris.arff", *options, "--force").stderr
    said = mdem("train", arff_folder / "labor.arff", *options).stderr
    assert ("sorted by class" in said, "holds 57 of your rows" in said) == (False, True)


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_a_model_named_after_its_data_is_pointed_out(mdem, tmp_path, command):
    data, model = tmp_path / "rows.csv", tmp_path / "model.json"
    data.write_text("x,class\n" + "1,a\n2,b\n" * 5)
    mdem("train", data, "-l", "mdem1", "-o", model)
    assert "Name it first, and then the data" in mdem(command, data, model, code=2).stderr


def test_a_row_id_is_not_offered_as_labels_of_the_class(mdem, tmp_path):
    for name, is_offered in ("member id", False), ("income", True):
        data = tmp_path / "rows.csv"
        data.write_text(f"x,{name}\n" + "".join(f"{n % 3},{900 - 7 * n}\n" for n in range(60)))
        message = mdem("train", data, "-l", "mdem1", "-o", tmp_path / "model.json", code=2).stderr
        assert ("--nominal" in message) == is_offered


@pytest.fixture(params=["python", "train"])
def dated_model(request, mdem, tmp_path):
    """Rows of January are early, and those of June late. `size` tells nothing."""
    days = [f"2024-{month}-{day}" for month in ("01", "06") for day in range(10, 20)]
    rows = pd.DataFrame({"size": 1.0, "day": days, "class": ["early"] * 10 + ["late"] * 10})
    if request.param == "python":
        X = rows[["size"]].assign(day=pd.to_datetime(days))
        MDEM().merge(MDEM().fit(X, rows["class"])).save(tmp_path / "model.json")
    else:
        rows.to_csv(tmp_path / "rows.csv", index=False)
        mdem("train", tmp_path / "rows.csv", "-l", "mdem1", "-o", tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.fixture(params=["file", "pipe"])
def predict_text(request, mdem, tmp_path, dated_model):
    def run(text, *options, code=0):
        (tmp_path / "new.csv").write_text(text)
        source = tmp_path / "new.csv" if request.param == "file" else "-"
        return mdem("predict", dated_model, source, *options, input=text, code=code)

    return run


def test_dates_of_digits_alone_need_their_format(predict_text):
    text = "size,day\n1,20240105\n1,20240625\n"
    answer = predict_text(text, "--date-format", "yyyyMMdd")
    assert answer.stdout.split() == ["predicted", "early", "late"]
    assert "--date-format" in predict_text(text, code=2).stderr


def test_a_date_is_refused_where_training_had_numbers(predict_text):
    assert "'size'" in predict_text("size,day\n2024-01-05,2024-01-05\n", code=2).stderr


def test_a_date_that_reads_two_ways_is_named(predict_text):
    assert "day or the month first" in predict_text("size,day\n1,05/01/2024\n", code=2).stderr
