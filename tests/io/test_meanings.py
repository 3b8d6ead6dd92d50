"""One value has one meaning, whichever format or frame holds it."""

import csv
import unicodedata
from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from mdem_ref import MDEM, DataError, DataWarning, compare, explain, read_dataset
from mdem_ref.data.selection import load_examples
from mdem_ref.io import limits
from mdem_ref.io.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

WOODS = ["oak", "\xe9rable", "red elm"]
ARFF_HEADER = """@relation boards
@attribute len real
@attribute day date yyyy-MM-dd
@attribute start real
@attribute zip {%s}
@attribute user {%s}
@attribute size {1,2,3}
@attribute wood {oak,\xe9rable,'red elm'}
@attribute dry {true,false}
@data
"""


def boards(random, rows=40):
    columns = {
        "len": [None, *random.normal(9, 2, rows - 1).round(2).tolist()],
        "day": [date(2024, 1, 1) + timedelta(int(n)) for n in random.integers(400, size=rows)],
        "start": [time(*divmod(int(n), 60)) for n in random.integers(1, 1440, size=rows)],
        "zip": [f"{n:05}" for n in random.choice([926, 9268, 17543, 80331], rows)],
        "user": [2**60 + int(n) for n in random.integers(6, size=rows)],
        "size": random.integers(1, 4, rows).tolist(),
        "wood": random.choice(WOODS, rows).tolist(),
        "dry": (random.random(rows) < 0.5).tolist(),
    }
    return pd.DataFrame(columns, dtype=object).iloc[random.permutation(rows)]


def sloppy(random, woods):
    """As people type them, and as two operating systems encode them."""
    return [
        unicodedata.normalize(random.choice(["NFC", "NFD"]), wood) + " " * random.integers(3)
        for wood in woods
    ]


def seconds(moment):
    return 3600 * moment.hour + 60 * moment.minute


def as_arff(table, path, random):
    lines = [
        f"{'?' if n is None else n},{day},{seconds(start)},{code},{user},{size},'{wood}',"
        + str(dry).lower()
        for n, day, start, code, user, size, wood, dry in table.to_numpy()
    ]
    labels = tuple(",".join(map(str, table[name].unique())) for name in ("zip", "user"))
    path.write_text(ARFF_HEADER % labels + "\n".join(lines), "utf-8")
    return path, {}


def as_csv(table, path, random):
    gap, clock = random.choice(["", "NA", "?", "null"]), random.choice(["%H:%M", "%I:%M:%S %p"])
    truths = [["False", "FALSE", "false", "0"], ["True", "TRUE", "true", "1"]]
    table = table.assign(
        len=[gap if n is None else n for n in table["len"]],
        start=[start.strftime(clock) for start in table["start"]],
        wood=sloppy(random, table["wood"]),
        dry=[random.choice(truths[dry]) for dry in table["dry"]],
    )
    table.to_csv(path, index=False, quoting=int(random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])))
    return path, {"nominal": ["size"]}


def as_xlsx(table, path, random):
    table = table.assign(
        user=table["user"].map(str),
        wood=sloppy(random, table["wood"]),
        dry=pd.Series([int(d) if random.random() < 0.3 else d for d in table["dry"]], table.index),
    )
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "hh:mm"})
        for number, row in enumerate([table.columns, *table.to_numpy()]):
            for j, cell in enumerate(row):
                sheet.write(number, j, cell, clock if isinstance(cell, time) else None)
    return path, {"nominal": ["size"]}


def as_frame(table, path, random):
    frame = table.astype({"len": float, "user": "int64", "size": "int64", "dry": bool})
    frame = frame.assign(size=frame["size"].astype("category"), wood=sloppy(random, frame["wood"]))
    if random.random() < 0.5:  # As pd.read_csv leaves them.
        frame = frame.astype({"day": str, "start": str})
    return frame.reset_index(drop=True), {}


def as_parquet(table, path, random):
    frame, _ = as_frame(table, path, random)
    frame.fillna({"len": -999.0}).to_parquet(path, row_group_size=17)
    return path, {"missing": [-999]}


@pytest.mark.parametrize("write", [as_arff, as_csv, as_xlsx, as_parquet, as_frame])
def test_one_table_gives_one_result(tmp_path, monkeypatch, write):
    monkeypatch.setattr(limits, "LARGE_CHUNK_ROWS", 13)
    for seed in range(8):
        table = boards(random := np.random.default_rng(seed))
        source, options = write(table, tmp_path / "boards", random)
        rows = load_examples(source, ReadOptions(**options))
        assert rows.schema.names == tuple(table.columns[:-1])
        days = [(day - date(1970, 1, 1)).days * 86_400_000 for day in table["day"]]
        numbers = np.array([table["len"], days, table["start"].map(seconds)], float)
        np.testing.assert_array_equal(rows.X[:, :3], numbers.T)
        for j in range(3, 7):
            labels = [rows.schema.labels[j][int(code)] for code in rows.X[:, j]]
            assert labels == list(map(str, table.iloc[:, j])), seed
        classes = [label.lower() for label in rows.schema.classes]
        assert sorted(classes) == ["false", "true"]
        assert [classes[code] == "true" for code in rows.y] == list(table["dry"])


def column_of(tmp_path, texts, **options):
    (path := tmp_path / "a.csv").write_text("a,y\n" + "".join(f"{text},p\n" for text in texts))
    return read_dataset(path, **options).frame["a"]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["09268", "17543", "NA", "0"], ["09268", "17543", None, "0"]),
        (["05", "5", "12"], [5, 5, 12]),
        (["TRUE", "NA", "0", "1.0", "False"], ["TRUE", None, "False", "TRUE", "False"]),
        (["true", "1", "2"], ["true", "1", "2"]),
        (["12:05 AM", "-", "12:05 pm", "31:00:01.5"], [300, None, 43_500, 111_601.5]),
        (["0 days 08:00:01", "-1 days +23:00:00", '"1 day, 0:01:00"'], [28_801, -3600, 86_460]),
        (["2 days", "NaT"], [172_800, None]),
        (["2020-01", "2021-12"], [pd.Timestamp(2020, 1, 1), pd.Timestamp(2021, 12, 1)]),
        (["Mar 2020"], [pd.Timestamp(2020, 3, 1)]),
        (["2011-12", "2012-13"], ["2011-12", "2012-13"]),
        (["410.7", "410.70", "008.5"], ["410.7", "410.70", "008.5"]),
        (["2.1", "2.10", "2.9"] * 2, ["2.1", "2.10", "2.9"] * 2),
        (["2.1", "2.10", "2.9", "2.90"] * 2, [2.1, 2.1, 2.9, 2.9] * 2),
        (["008.5", "410.7"], [8.5, 410.7]),
        (["08.5", "7.25"], [8.5, 7.25]),
        (["+12345678", "-2345678", "+3"], [12345678, -2345678, 3]),
        (["59:30", "1:02:10"], ["59:30", "1:02:10"]),
        (
            ["1700000000123456789", "1700000001123456789"],
            [1700000000123456789e0, 1700000001123456789e0],
        ),
    ],
)
def test_what_a_column_holds(tmp_path, texts, values):
    assert [None if pd.isna(v) else v for v in column_of(tmp_path, texts)] == values


def test_any_fraction_of_a_second_is_read_and_passed_on(mdem, tmp_path):
    moments = column_of(tmp_path, ["2024-01-01 10:00:00.5", "2024-01-01 10:00:00.123456"])
    assert moments.dt.microsecond.tolist() == [500_000, 123_000]
    mdem("convert", tmp_path / "a.csv", tmp_path / "a.arff")
    assert read_dataset(tmp_path / "a.arff").frame["a"].equals(moments)


def test_codes_can_be_asked_for_as_numbers(tmp_path):
    assert column_of(tmp_path, ["0830", "1215"], numeric="a").tolist() == [830, 1215]


@pytest.mark.parametrize("form", ["2024-03-{:02}", "08:{:02}"])
def test_a_serial_number_among_dates_or_times_is_refused(tmp_path, form):
    texts = [form.format(n) for n in range(1, 20)]
    with pytest.raises(DataError, match="line 5: '45611' is a number"):
        column_of(tmp_path, [*texts[:3], 45611, *texts, 45612])


def test_a_workbooks_hours_may_pass_midnight(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["took", 0.5, 1, 2.25], book.add_format({"num_format": "h:mm"}))
        sheet.write_column(0, 1, ["y", *"pqp"])
    assert read_dataset(path).frame["took"].tolist() == [43_200, 86_400, 194_400]


def sources(frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    return tmp_path / "a.csv", tmp_path / "a.parquet", frame


def test_codes_that_repeat_are_labels_however_many(tmp_path):
    frame = pd.DataFrame({"shop_id": [f"S{n}" for n in range(1500)] * 3, "y": ["a", "b"] * 2250})
    for source in sources(frame, tmp_path):
        assert load_examples(source, ReadOptions()).schema.nominal == {0: 1500}


@pytest.mark.parametrize(
    "texts",
    [
        [f"user{n % 45}@example.org" for n in range(60)],
        [f"user{n % 5}@example.org" for n in range(6)],
        [f"0171{n % 9:07}" for n in range(12)],
        ["none"] * 400 + [f"user{n}@example.org" for n in range(200)],
        ["none", "declined"] * 100 + [f"Ann Lee {n}" for n in range(40)],
        [f"user{n % 12}@example.org" for n in range(60)],
        [f"+3161234{n % 12:04}" for n in range(60)],
        [5_100_200_300_400_501 + 7 * (n % 12) for n in range(60)],
    ],
)
def test_text_that_is_mostly_distinct_is_left_out(tmp_path, texts):
    frame = pd.DataFrame({"contact": texts, "x": 0.5, "y": ["a", "b"] * (len(texts) // 2)})
    for source in *sources(frame, tmp_path), frame.astype({"contact": "category"}):
        with pytest.warns(DataWarning, match="left out: 'contact'"):
            assert load_examples(source, ReadOptions()).schema.names == ("x",)
        assert load_examples(source, ReadOptions(keep_ids=True)).schema.width == 2
        with pytest.raises(DataError, match="keep_ids"):
            load_examples(source, ReadOptions(ignore=["x"]))


def test_a_phone_number_that_lost_its_plus_is_known_by_its_name():
    numbers = [31612340001 + 7 * (n % 12) for n in range(60)]
    frame = pd.DataFrame({"Home phone": numbers, "revenue": numbers, "y": ["a", "b"] * 30})
    assert load_examples(frame, ReadOptions()).schema.names == ("revenue",)


def predicted(mdem, model, data, *more, **keywords):
    answers = mdem("predict", model, data, *more, **keywords).stdout.splitlines()
    return [row["predicted"] for row in csv.DictReader(answers)]


@pytest.mark.parametrize(
    ("learned", "given"),
    [
        ([True, False], [1, 0]),
        ([1, 0], [True, False]),
        ([9268, 17543], ["09268", "17543"]),
        (["09268", "17543"], [9268, 17543]),
        (["caf\xe9", "tea"], ["cafe\u0301", "tea"]),
        ([2**60, 2**60 + 1], [2**60, 2**60 + 1]),
        (["2.1", "2.10"], ["2.1", "2.10"]),
        (["08:00", "17:30"], [time(8), time(17, 30)]),
    ],
)
def test_a_model_knows_its_values_in_another_spelling(mdem, tmp_path, learned, given):
    model = tmp_path / "m.json"
    pd.DataFrame({"a": learned * 6, "y": ["p", "q"] * 6}).to_parquet(tmp_path / "train.parquet")
    mdem("train", tmp_path / "train.parquet", "-l", "mdem1", "-o", model)
    text, parquet, frame = sources(pd.DataFrame({"a": given}), tmp_path)
    assert predicted(mdem, model, text) == predicted(mdem, model, parquet) == ["p", "q"]
    assert predicted(mdem, model, "-", input=text.read_text()) == ["p", "q"]
    assert MDEM.load(model).predict(frame).tolist() == ["p", "q"]


def test_an_update_in_1_and_0_adds_no_class(mdem, tmp_path):
    model = tmp_path / "m.json"
    frame = pd.DataFrame({"x": [1.5, 9.5] * 6, "y": [True, False] * 6})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.astype({"y": int})[:8].to_csv(tmp_path / "b.csv", index=False)
    mdem("train", tmp_path / "a.parquet", "-l", "mdem1", "-o", model)
    mdem("train", tmp_path / "b.csv", "--update", "-o", model)
    assert MDEM.load(model).classes_.tolist() == ["True", "False"]


def test_a_frame_may_hold_as_text_what_a_model_learned_as_dates(mdem, tmp_path):
    days = [f"{day:02}/{month:02}/2024" for month in (1, 9) for day in range(5, 20)]
    frame = pd.DataFrame({"day": days, "y": ["early"] * 15 + ["late"] * 15})
    frame.to_csv(tmp_path / "a.csv", index=False)
    mdem("train", tmp_path / "a.csv", "-l", "mdem1", "-o", model := tmp_path / "m.json")
    doubtful = frame.iloc[[0, 15]]  # Only the model's form tells their days from their months.
    assert MDEM.load(model).predict(doubtful[["day"]]).tolist() == ["early", "late"]
    assert str(explain(model, frame)) == str(explain(model, tmp_path / "a.csv"))


def test_an_estimator_reads_durations_and_unicode_forms_as_the_jobs_do():
    spans = pd.DataFrame({"took": [timedelta(minutes=1), None, timedelta(hours=9)]}, dtype=object)
    model = MDEM().fit(spans, ["caf\xe9", "cafe\u0301", "tea"])
    assert model.classes_.tolist() == ["caf\xe9", "tea"]
    assert model.predict(pd.DataFrame({"took": [90, 30_000]})).tolist() == ["caf\xe9", "tea"]


def test_a_users_pipeline_gets_its_dates_as_the_text_that_it_parses():
    def month(X):
        return X["day"].str[5:7].astype(int).to_frame()

    days = [f"20{year}-{month:02}-01" for year in range(10, 25) for month in (1, 9)]
    frame = pd.DataFrame({"day": days, "y": ["winter", "autumn"] * 15})
    pipeline = make_pipeline(FunctionTransformer(month), DecisionTreeClassifier())
    assert compare(frame, [pipeline], folds=2).table["accuracy"].max() == 100
