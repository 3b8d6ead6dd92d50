"""The shared awkward files, each with its right result, and the public datasets against Weka."""

import json
import re
import warnings

import pytest

from mdem_ref import DataError, read_dataset
from tests.io.cells import rows_of, weka_instances, weka_rows

MESSAGES = {
    "two columns have one name": "two columns have the name",
    "two attributes have one name": "two attributes have the name",
    "a label is declared twice": "declared twice",
    "a quote that is never closed": "quote is never closed",
    "more values than attributes, or an undeclared label": "more values than attributes",
    "an unknown attribute type": "unknown type",
}


def declared(attribute):
    facts = {
        "name": attribute.name,
        "type": attribute.kind,
        "values": list(attribute.labels),
        "format": attribute.date_format,
        "weight": attribute.weight != 1 and attribute.weight,
    }
    return {key: value for key, value in facts.items() if value}


def test_every_awkward_file_gives_its_right_result(public_data):
    folder = public_data.parent / "input-cases"
    if not folder.is_dir():
        pytest.skip("there is no input-cases folder beside the public data")
    cases = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert cases
    for name, expected in cases.items():
        if cause := expected.get("refuse"):
            with pytest.raises(DataError, match=re.escape(MESSAGES.get(cause, cause))) as refusal:
                read_dataset(folder / name)
            assert refusal.value.line or name == "empty_file.arff", name
            continue
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            data = read_dataset(folder / name)
        infinities = {"Infinity": float("inf"), "-Infinity": float("-inf")}
        rows = [[infinities.get(cell, cell) for cell in row] for row in expected["rows"]]
        assert [declared(each) for each in data.attributes] == expected["attributes"], name
        assert rows_of(data) == rows, name
        assert data.weights.tolist() == expected["weights"], name
        assert caught or "warn" not in expected, name


@pytest.mark.weka
def test_every_public_dataset_equals_wekas_reading(public_data):
    paths = [*public_data.rglob("*.arff"), *public_data.rglob("*.csv")]
    assert paths
    for path in paths:
        ours, wekas = read_dataset(path), weka_instances(path)
        assert ours.names == [str(each.name()) for each in wekas.enumerateAttributes()], path
        assert rows_of(ours) == weka_rows(wekas), path
