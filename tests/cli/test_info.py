import json


def test_types_balance_and_warnings(mdem):
    rows = "".join(f"{n + 1},5,{'' if n < 3 else n / 2},{n // 20}\n" for n in range(41))
    shown = " ".join(mdem("info", "-", input="id,depth,mass,fish\n" + rows).stdout.split())
    for fact in (
        "stdin: 41 rows, 4 columns",
        "mass numeric 3 1.5 to 20, mean 10.75",
        "0 20 48.8 1 20 48.8 2 1 2.4",
        "row id: 'id'",
        "only one value: 'depth'",
        "too few for MDEM to predict: '2'",
        "sorted by class",
    ):
        assert fact in shown


def test_json_counts_each_label(mdem, arff_folder):
    columns = json.loads(mdem("info", arff_folder / "vote.arff", "--format", "json").stdout)
    assert columns[-1]["counts"] == {"democrat": 267, "republican": 168}
    assert sum(column["missing"] for column in columns) == 392
