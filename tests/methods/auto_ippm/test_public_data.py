"""What the manual promises of real data."""

import pytest

from mdem_ref import compare
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.filters import FilterSpec
from tests.methods.auto_ippm.streams import f1


def kept(rows):
    return FilterSpec.parse("auto").start(rows.schema).keep(rows)


@pytest.mark.filterwarnings("ignore:.*taken as labels")
@pytest.mark.parametrize(("name", "target"), [("electricity.arff", 0.76), ("weather.csv", 0.6)])
def test_finds_flips_in_real_streams(public_data, name, target):
    clean = load_examples(public_data / name, ReadOptions())
    streams = [LabelNoise(0.3, seed).apply(clean) for seed in (1, 2, 3)]
    assert sum(f1(kept(noisy), noisy.y != clean.y) for noisy in streams) / 3 >= target
    assert kept(clean).mean() > 0.99


def test_every_class_of_every_clean_file_keeps_four_fifths(public_data):
    paths = sorted((public_data / "uci").glob("*.arff"))
    assert {"credit-g", "hypothyroid"} <= {path.stem for path in paths}
    for path in paths:
        rows = load_examples(path, ReadOptions())
        keep = kept(rows)
        assert min(keep[rows.y == code].mean() for code in set(rows.y)) >= 0.8, path.name


def test_iris_which_is_sorted_by_class_loses_nothing(arff_folder):
    assert kept(load_examples(arff_folder / "iris.arff", ReadOptions())).all()


@pytest.mark.weka
def test_j48_loses_at_most_half_a_point_on_clean_files(public_data):
    paths = sorted((public_data / "uci").glob("*.arff"))
    table = compare(paths, "J48", filters=["none", "auto"], jobs=1).table
    means = table[table["learner"] == "J48"].groupby("filter")["accuracy"].mean()
    assert means["auto"] >= means["none"] - 0.5
