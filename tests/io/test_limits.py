import gzip
import tracemalloc

import numpy as np
import pytest

from mdem_ref import AutoMDEM, DataError, read_dataset
from mdem_ref.io import limits
from mdem_ref.io.limits import MAX_ATTRIBUTES, MAX_LABELS, MAX_LINE_BYTES


def test_an_endless_line_is_refused_before_it_is_held(tmp_path):
    block = gzip.compress(b"1" * 2**22)
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"a\n") + block * 250)
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=r"line 2: .* limit of 32 MB"):
            read_dataset(path)
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_LINE_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("start", "piece", "end", "limit"),
    [
        ("", "@attribute a{} real\n", "", MAX_ATTRIBUTES),
        ("@attribute a {", "x{},", "}", MAX_LABELS),
        ("", "a{},", "b\n", MAX_ATTRIBUTES),
    ],
)
def test_too_many_attributes_or_labels(tmp_path, start, piece, end, limit):
    (path := tmp_path / "a").write_text(start + "".join(map(piece.format, range(limit + 1))) + end)
    with pytest.raises(DataError, match=f"the limit, {limit:,}"):
        read_dataset(path)


def test_sparse_rows_are_refused_before_they_are_made_dense(tmp_path):
    header = "".join(f"@attribute a{j} real\n" for j in range(5000))
    (path := tmp_path / "a.arff").write_text(header + "@data\n" + "{0 oops}\n" * 20_001)
    with pytest.raises(DataError, match="made dense, it has more than 100,000,000 cells"):
        read_dataset(path)


def test_a_file_too_large_to_hold_is_refused(arff_folder, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS_IN_MEMORY", 749)
    with pytest.raises(DataError, match="more than 749 cells"):
        read_dataset(arff_folder / "iris.arff")


def test_rows_are_counted_before_most_are_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LARGE_CHUNK_ROWS", 10)
    monkeypatch.setattr(limits, "CELLS_TO_COUNT_AHEAD", 15)
    monkeypatch.setattr(limits, "MAX_CELLS_IN_MEMORY", 500)
    start = "@attribute a real\n@data\n" + "1\n" * 30 + "% note\n\n"
    (path := tmp_path / "a.arff").write_text(start + "1\n" * 470)
    assert len(read_dataset(path)) == 500
    path.write_text(start + "never parsed\n" * 471)
    with pytest.raises(DataError, match="more than 500 cells"):
        read_dataset(path)


def test_auto_mdem_refuses_too_many_labels_by_classes():
    X, y = np.zeros((100, 1)), np.arange(100)
    model = AutoMDEM(nominal={0: 250_000}).fit(X[:2], y[:2])
    for learn in model.fit, model.partial_fit:
        with pytest.raises(DataError, match="limit of 20,000,000"):
            learn(X, y)


def test_auto_mdem_refuses_weights_that_would_overflow():
    with pytest.raises(DataError, match="weight is over"):
        AutoMDEM().fit([[0], [1]], [0, 1], [1e308, 1e308])
