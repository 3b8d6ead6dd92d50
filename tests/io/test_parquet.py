"""Parquet as Spark and pandas write it."""

import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mdem_ref import DataError, DataWarning, read_dataset
from mdem_ref.experiments.job import read_job
from mdem_ref.experiments.plan import make_plan
from mdem_ref.io import limits
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from tests.io.cells import rows_of

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")


def written(path, settings=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **settings or {})
    return path


def test_sparks_timestamps_do_not_overflow(tmp_path):
    moments = [datetime(9999, 12, 31), datetime(1500, 1, 1), datetime(2020, 1, 1)]
    spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    path = written(tmp_path / "a", spark, t=moments)
    assert read_dataset(path).frame["t"].tolist() == moments
    assert read_dataset(path, missing="9999-12-31").frame["t"].count() == 2


def test_a_flipped_bit_is_refused(tmp_path):
    settings = {"write_page_checksum": True, "compression": "none"}
    path = written(tmp_path / "a", settings, x=[1.0, 750.0, 900.0])
    path.write_bytes(path.read_bytes().replace(*(np.float64(x).tobytes() for x in (750, 751))))
    with pytest.raises(DataError, match="checksum"):
        read_dataset(path)


def test_a_footer_that_counts_no_rows(tmp_path):
    data = (path := written(tmp_path / "a", x=[0.5] * 37)).read_bytes()
    count = b"\x16\x4a\x19"  # In Thrift: 37 rows, and then the list of row groups.
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    path.write_bytes(data[:start] + data[start:].replace(count, b"\x16\x00\x19", 1))
    assert pq.read_metadata(path).num_rows == 0
    assert len(read_dataset(path)) == 37


def test_float32_bytes_and_tensors(tmp_path):
    path = written(
        tmp_path / "a",
        {"row_group_size": 2},
        x=pa.array([-999.9, 0.5, 2], pa.float32()),
        wood=[b"oak", b"\xff", b"oak"],
        image=pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((3, 2), int)),
    )
    assert rows_of(read_dataset(path, missing=-999.9)) == [
        [None, "oak", "[1, 1]"],
        [0.5, "ff", "[1, 1]"],
        [2, "oak", "[1, 1]"],
    ]


@pytest.mark.parametrize("nest", [str, lambda text: [text], lambda text: {"text": text}])
def test_chunks_are_bounded_by_their_decoded_size(tmp_path, monkeypatch, nest):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 10**6)
    path = written(tmp_path / "a", doc=[nest("short"), *[nest("x" * 10**4)] * 399])
    sizes = [len(chunk) for chunk in read_chunks(path, ReadOptions())]
    assert sum(sizes) == 400
    assert 50 < max(sizes) <= 100


def test_a_folder_of_parts_is_one_table(tmp_path):
    written(tmp_path / "year=2023/town=S%C3%A3o%20Paulo/part.10.parquet", x=[2.5], y=[None])
    written(tmp_path / "year=2023/town=S%C3%A3o%20Paulo/part.9.parquet", x=[1], y=["a"])
    written(tmp_path / "year=2024/town=__HIVE_DEFAULT_PARTITION__/p.parquet", y=["b"], x=[3])
    written(tmp_path / "_temporary/0/part-00000.parquet", x=[4], y=["c"])
    data = read_dataset(tmp_path)
    assert data.names == ["year", "town", "x", "y"]
    assert rows_of(data) == [
        [2023, "S\xe3o Paulo", 1, "a"],
        [2023, "S\xe3o Paulo", 2.5, None],
        [2024, None, 3, "b"],
    ]
    written(tmp_path / "year=2025/town=Ulm/p.parquet", z=[1], y=["a"])
    with pytest.raises(DataError, match=r"Ulm.*differ in the columns 'x'.*'z'"):
        read_dataset(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(DataError, match="deleted rows"):
        read_dataset(tmp_path)


def test_a_part_that_alone_holds_the_partition_column(tmp_path):
    written(tmp_path / "y=a/1.parquet", x=[1])
    written(tmp_path / "y=a/2.parquet", x=[1], y=["a"])
    with pytest.raises(DataError, match=r"2.parquet.*differ in the columns 'y'"):
        read_dataset(tmp_path)


def test_subfolders_with_no_key_are_named(tmp_path):
    for town in ("Hull", "York"):
        written(tmp_path / f"t.parquet/{town}/0.parquet", x=[1], y=[town[0]])
    with pytest.warns(DataWarning, match="'Hull'.*'York', are not read.*KEY=Hull"):
        assert rows_of(read_dataset(tmp_path / "t.parquet")) == [[1, "H"], [1, "Y"]]


@pytest.mark.parametrize(
    "output", ["t.parquet/new.parquet", "t.parquet/new.csv", "t/k=1/n.parquet"]
)
def test_no_output_goes_among_an_inputs_parts(mdem, tmp_path, output):
    folder = tmp_path / output.split("/")[0]
    written(folder / "k=1/0.parquet", x=[1, 2], y=["a", "b"])
    assert "outside that folder" in mdem("clean", folder, "-o", tmp_path / output, code=2).stderr
    assert not (tmp_path / output).exists()


def test_pandas_partitions_keep_their_place(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5], "y": ["a", "b"]})
    frame.to_parquet(tmp_path / "t", partition_cols=["y"])
    assert rows_of(read_dataset(tmp_path / "t")) == frame.to_numpy().tolist()


def test_commands_and_job_files_take_a_folder_of_parts(mdem, tmp_path):
    folder, model = tmp_path / "data/boards.parquet", tmp_path / "m.json"
    for number in range(2):
        part = written(folder / f"part-0000{number}.parquet", x=[0.5, 9.5] * 5, y=["a", "b"] * 5)
    part.chmod(0o600)
    assert "20 rows" in mdem("train", folder, "-l", "mdem1", "-o", model).stderr
    assert sys.platform == "win32" or not model.stat().st_mode & 0o077
    assert len(mdem("predict", model, folder).stdout.splitlines()) == 21
    assert "20 rows" in mdem("info", folder.parent).stdout
    assert "would replace an input" in mdem("convert", folder, part, code=2).stderr
    (job := tmp_path / "job.toml").write_text("datasets = '**/*.parquet'\nlearners = 'mdem1'\n")
    (loaded,) = make_plan(read_job(job)).sources
    assert len(loaded.data) == 20
