import numpy as np
import pandas as pd
import pytest

from mdem_ref import DataError, DataWarning, audit, calibrate, compare, curve, read_dataset, stream
from mdem_ref.data.selection import example_chunks, load_examples
from mdem_ref.io.options import ReadOptions, find_column

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

HEADER = """@attribute note string
@attribute day date yyyy-MM-dd
@attribute fish {carp,eel}
@attribute mass numeric
@data
"""


def load(tmp_path, text, name="a.arff", **options):
    (tmp_path / name).write_text(text)
    return load_examples(tmp_path / name, ReadOptions(**options))


def names(examples):
    return [attribute.name for attribute in examples.schema.attributes]


def test_columns_are_found_by_name_number_or_end():
    assert [find_column(["a", "1", "c"], spec) for spec in ("c", "1", "3", "FIRST")] == [2, 1, 2, 0]


def test_strings_are_left_out_and_dates_become_numbers(tmp_path):
    with pytest.warns(DataWarning) as caught:
        rows = load(tmp_path, HEADER + "a,1970-01-02,eel,2,{3}\nb,?,?,4", class_column="fish")
    np.testing.assert_array_equal(rows.X, [[86_400_000, 2], [np.nan, 4]])
    assert (rows.y.tolist(), rows.weights.tolist()) == ([1, -1], [3, 1])
    assert (rows.schema.target_position, len(caught), rows.X.flags.c_contiguous) == (1, 2, True)


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ("a,?,eel,1", {}, "'mass' is numeric.*'fish'"),
        ("a,?,eel,1", {"class_column": "Fsh"}, "Did you mean 'fish'"),
        ("a,?,eel,1", {"class_column": "5"}, "from 1 to 4"),
        ("a,?,eel,1", {"class_column": "3", "ignore": ("fish",)}, "both the class and ignored"),
        ("a,?,eel,1", {"ignore": ("day", "mass")}, "no numeric, nominal or date column"),
        ("a,?,eel,-Infinity", {"class_column": "3"}, "line 6: 'mass' is infinite"),
        ("a,?,eel,1,{-1}", {"class_column": "3"}, "line 6: the weight is -1"),
    ],
)
def test_refusals(tmp_path, row, options, cause):
    with pytest.raises(DataError, match=cause):
        load(tmp_path, HEADER + row, **options)


def test_a_coded_class_has_the_same_labels_in_every_chunk(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n.5,1\n.6,1.0\n.7,NA\n.8,0\n")
    for source in path, pd.read_csv(path), read_dataset(path):
        with pytest.warns(DataWarning, match="taken as labels"):
            chunks = list(example_chunks(source, ReadOptions(), 2))
        assert [chunk.schema.classes for chunk in chunks] == [("1", "0")] * 2
        assert [chunk.y.tolist() for chunk in chunks] == [[0, 0], [-1, 1]]


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("n", range(1, 41), True),
        ("n", [n for n in range(50) if n % 5], True),
        ("Unnamed: 0", [3, 9, 1, 2] * 10, True),
        ("PatientID", range(9000, 5000, -100), True),
        ("name", [f"fish {n}" for n in range(40)], True),
        ("rank", range(40, 0, -1), True),
        ("CUSTID", [7 * n % 41 + 500 for n in range(40)], True),
        ("Sales Order No.", [7 * n % 41 + 500 for n in range(40)], True),
        ("parcel_number", range(1000, 1400, 10), True),
        ("PARCELID", range(1400, 1000, -10), True),
        ("reynolds_number", [7 * n % 41 + 500 for n in range(40)], False),
        ("PAID", [7 * n % 41 + 500 for n in range(40)], False),
        ("year", range(2020, 1980, -1), False),
        ("microseconds", range(1_700_000_000_000_001, 1_700_000_000_000_281, 7), False),
        ("year", range(1980, 2020), False),
        ("acid", range(0, 120, 3), False),
        ("index", np.linspace(0, 1, 40), False),
        ("site_id", [1, 2, 3, 4] * 10, False),
    ],
)
def test_only_a_row_id_is_left_out(name, values, is_id):
    frame = pd.DataFrame({name: values, "mass": 0.5, "fish": ["carp", "eel"] * 20})
    assert (name not in names(load_examples(frame, ReadOptions()))) == is_id
    assert name in names(load_examples(frame, ReadOptions(keep_ids=True)))


@pytest.mark.parametrize("step", [1, -1])
def test_a_count_of_the_rows_must_hold_across_chunks(tmp_path, step):
    counts = [*range(1, 41)][::step]
    for values, width in (counts, 1), (counts[20:] + counts[:20], 2):
        pd.DataFrame({"n": values, "x": 0.5, "y": "a"}).to_csv(tmp_path / "a.csv", index=False)
        assert next(example_chunks(tmp_path / "a.csv", ReadOptions(), 10)).schema.width == width


@pytest.mark.parametrize(
    ("name", "is_asked"),
    [
        *(
            (name, True)
            for name in ("Class Label", "labels", "target_class", "Outcome", "TrueLabel")
        ),
        *((name, False) for name in ("Pclass", "passenger class", "target_market", "y")),
    ],
)
def test_a_name_near_that_of_a_class(name, is_asked):
    frame = pd.DataFrame({name: [1, 2, 3] * 10, "port": [*"xy"] * 15})
    if is_asked:
        with pytest.raises(DataError, match=f"could be '{name}'"):
            load_examples(frame, ReadOptions())
        frame[name] /= 7  # A measurement cannot be the class.
    assert load_examples(frame, ReadOptions()).schema.target.name == "port"


@pytest.mark.parametrize(
    ("name", "texts"),
    [("why", [f"rang on day {n}" for n in range(10)]), ("Notes", ["rang", "wrote"] * 5)],
)
def test_remarks_in_the_last_column_are_not_taken_for_the_class(name, texts):
    frame = pd.DataFrame({"x": 0.5, "left": [*"yn"] * 25, name: texts + [None] * 40})
    with pytest.raises(DataError, match=f"'{name}', looks like remarks"):
        load_examples(frame, ReadOptions())
    assert load_examples(frame, ReadOptions(class_column=name)).schema.target.name == name


@pytest.mark.parametrize("classes", [["yes", "no"], [1, 0]])
def test_train_says_that_most_rows_have_no_class(mdem, tmp_path, classes):
    frame = pd.DataFrame({"x": np.linspace(0, 1, 50), "left": classes * 5 + [None] * 40})
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    done = mdem("train", path, "-l", "mdem1", "-o", tmp_path / "m.json")
    assert "'left' is empty in 40 of 50 rows" in done.stderr


def test_the_index_that_pandas_saves_is_left_out(tmp_path):
    frame = pd.DataFrame({"mass": 0.5, "fish": ["carp", "eel"] * 2}, index=[70, 2, 31, 8])
    frame.to_csv(path := tmp_path / "a.csv")
    assert names(load_examples(path, ReadOptions())) == ["mass"]


@pytest.mark.parametrize("labels", [("01", "02"), ("1", "01")])
def test_class_codes_keep_their_spelling(tmp_path, labels):
    (path := tmp_path / "a.csv").write_text("a,b\n.5,{}\n.7,{}\n".format(*labels))
    examples = load_examples(path, ReadOptions())
    assert (examples.schema.classes, examples.y.tolist()) == (labels, [0, 1])


def test_an_id_is_left_out_of_arff_too(tmp_path):
    text = "@attribute id numeric\n@attribute a numeric\n@attribute c {x}\n@data\n"
    with pytest.warns(DataWarning, match="row id is left out"):
        assert names(load(tmp_path, text + "1,0,x\n2,0,x\n3,0,x")) == ["a"]


@pytest.mark.parametrize("name", ["class", "Label", "TARGET"])
def test_a_column_called_class_that_is_not_the_last(name, mdem, tmp_path):
    mass = np.random.default_rng(0).random(60)
    frame = pd.DataFrame({name: [*"abb"] * 20, "mass": mass, "port": [*"xy"] * 30})
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    for job in compare, curve, stream, calibrate, audit:
        with pytest.raises(DataError, match=f"class_column='{name}' or class_column='port'"):
            job(frame, "mdem-auto")
    for command in "train", "clean":
        assert f"--class {name}" in mdem(command, path, "-o", tmp_path / "out.csv", code=2).stderr
    assert f"--class {name}" in mdem("info", path).stdout
    for command in ("audit",), ("clean", "--force", "-o", tmp_path / "kept.csv"):
        done = mdem(*command, path, "--class", name, "--summary", summary := tmp_path / "s.json")
        assert f"The class is '{name}'." in done.stdout
        assert f'"class_column": "{name}"' in summary.read_text()
    mdem("convert", path, arff := tmp_path / "a.arff")
    pair = frame.iloc[:, :2], frame["port"]
    for source, options in [
        *((each, {}) for each in (arff, pair, [pair])),
        *((path, each) for each in ({"class_column": "last"}, {"ignore": name})),
    ]:
        assert set(compare(source, "majority", **options).table["class_column"]) == {"port"}
    assert "2 classes of 'port'" in mdem("compare", arff, "-l", "majority").stdout


def test_a_datasets_frame_counts_as_the_user_left_it(arff_folder):
    data = read_dataset(arff_folder / "labor.arff")
    whole = load_examples(arff_folder / "labor.arff", ReadOptions())
    assert load_examples(data, ReadOptions()).schema == whole.schema
    del data.frame["duration"]
    np.testing.assert_array_equal(load_examples(data, ReadOptions()).X, whole.X[:, 1:])
