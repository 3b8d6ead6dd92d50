"""What is written is read back, by us, by Weka and by liac-arff; and both paths read alike."""

import csv
import io

import pytest

import arff
from mdem_ref import DataWarning, read_dataset
from mdem_ref.io.csv.tokens import looks_like_formula
from mdem_ref.io.formats import choose_format
from mdem_ref.io.writing import open_writer
from tests.io.cells import arff_text, rows_of, weka_instances, weka_rows
from tests.io.generated import generated_dataset

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")


def written(dataset, path, to=None, **options):
    with open_writer(path, choose_format(path, to), **options) as write:
        write(dataset.take(slice(3)))
        write(dataset.take(slice(3, None)))
    return path


@pytest.mark.parametrize(
    "name", ["a.arff", "a.arff.gz", "a.csv", "a.tsv", "a.csv.gz", "weka.csv", "a.parquet"]
)
def test_generated_datasets_come_back(tmp_path, name):
    to = "weka-csv" if name == "weka.csv" else None
    for seed in range(15):
        data = generated_dataset(seed, for_csv="arff" not in name)
        back = read_dataset(written(data, tmp_path / name, to))
        assert (back.names, rows_of(back)) == (data.names, rows_of(data)), seed
        assert back.weights.tolist() == data.weights.tolist()
        if "arff" in name:
            assert back.relation == data.relation
            declared = [[(a.kind, a.labels, a.weight) for a in d.attributes] for d in (back, data)]
            assert declared[0] == declared[1]


@pytest.mark.weka
@pytest.mark.parametrize("name", ["a.arff", "a.csv"])
def test_weka_reads_back_every_cell(tmp_path, name):
    for seed in range(40):
        data = generated_dataset(seed, for_csv=name == "a.csv")
        wekas = weka_instances(
            written(data, tmp_path / name, "weka-csv" if "csv" in name else None)
        )
        attributes = list(wekas.enumerateAttributes())
        assert [str(each.name()) for each in attributes] == data.names, seed
        assert [each.weight() for each in attributes] == [a.weight for a in data.attributes]
        assert weka_rows(wekas) == rows_of(data), seed
        assert [row.weight() for row in wekas] == data.weights.tolist()


@pytest.mark.parametrize("name", ["labor", "vote", "diabetes"])
def test_liac_arff_reads_back_the_examples(arff_folder, name):
    data = read_dataset(arff_folder / f"{name}.arff")
    assert arff.loads(arff_text(data))["data"] == rows_of(data)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_wherever_a_spreadsheet_cuts(tmp_path, delimiter):
    source = tmp_path / "in.csv"
    source.write_text('=name,b\n=1+1,x\n"=SUM(1,-2*A1)",x\n@cmd,x\na;=1+1,x\n-2,x\n"a\n=b",x\n')
    data = read_dataset(source)
    with pytest.warns(DataWarning, match="no spreadsheet runs it"):
        text = written(data, tmp_path / "out.csv").read_text()
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if looks_like_formula(cell) and not cell.startswith("-2")]
    assert rows_of(read_dataset(tmp_path / "out.csv")) == rows_of(data)
    with pytest.warns(DataWarning, match="may run"):
        kept = written(data, tmp_path / "kept.csv", keep_formulas=True).read_text()
    assert kept.startswith("=name,b\n=1+1,x\n")


@pytest.mark.parametrize(("to", "loss"), [("csv", "back as missing"), ("weka-csv", "cannot read")])
def test_what_csv_cannot_hold_is_announced(tmp_path, to, loss):
    source = tmp_path / "in.arff"
    source.write_text("@relation r\n@attribute a {'?',b} {2}\n@data\n'?',{3}\n")
    with pytest.warns(DataWarning) as caught:
        written(read_dataset(source), tmp_path / "out.csv", to)
    said = " ".join(str(each.message) for each in caught)
    assert all(part in said for part in ("rows' weights", "attributes' weights", loss))
