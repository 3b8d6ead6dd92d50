"""Samples keep every class, and noise brings in none that has no rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mdem_ref import compare, stream
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.reservoir import Reservoir, draw_reservoir
from tests.examples import make_examples


def numbered(y):
    return make_examples(np.arange(len(y), dtype=float)[:, None], np.asarray(y))


@pytest.mark.parametrize("chunk", [700, 20_000])
def test_a_sample_keeps_a_rare_class(chunk):
    y = np.zeros(20_000, int)
    y[[3, 9000, 19_999]], y[100:160] = 1, 2
    rows = numbered(y)
    sample = draw_reservoir(
        [rows.take(slice(n, n + chunk)) for n in range(0, len(y), chunk)], 400, 1
    )
    assert list(np.bincount(sample.rows.y)) == [377, 3, 20]
    assert list(sample.rows.X[:, 0]) == list(sample.positions)
    assert sample.positions[sample.rows.y == 0].mean() == pytest.approx(10_000, abs=900)


def test_the_best_learner_is_chosen_on_every_class(mdem, tmp_path, monkeypatch):
    monkeypatch.setattr("mdem_ref.batch.train.SAMPLE_ROWS", 50)
    monkeypatch.setattr("mdem_ref.batch.train._saveable", lambda *_: ["mdem1"])
    rare = np.arange(20_000) % 5000 == 7
    size = np.random.default_rng(0).normal(3 * rare)
    pd.DataFrame({"size": size, "kind": rare}).to_csv(path := tmp_path / "a.csv", index=False)
    assert "2 classes" in mdem("train", path, "-l", "best", "-o", tmp_path / "m.json").stdout


def test_flips_skip_a_class_with_no_rows():
    rows = numbered(np.arange(600) % 3)
    target = replace(rows.schema.target, labels=tuple("abcde"))
    gapped = replace(rows, schema=replace(rows.schema, target=target), y=2 * rows.y)
    assert list(LabelNoise(0.4, 3).apply(gapped).y) == list(2 * LabelNoise(0.4, 3).apply(rows).y)


@pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
@pytest.mark.parametrize("job", [compare, stream])
def test_a_declared_class_with_no_rows_changes_no_figure(job, arff_folder, tmp_path):
    text = (arff_folder / "iris.arff").read_text()
    (path := tmp_path / "iris.arff").write_text(text.replace("{", "{none,"))
    plain, wider = (job(each, "mdem1", noise=0.4).table for each in (arff_folder / path.name, path))
    assert plain["accuracy"].iloc[-1] == wider["accuracy"].iloc[-1]


@pytest.mark.parametrize("seed", range(20))
def test_a_reservoir_holds_the_same_rows_however_they_are_cut_into_chunks(seed):
    random = np.random.default_rng(seed)
    classes = np.append(
        np.arange(-1, 4), random.choice(5, 3000, p=[0.02, 0.9, 0.07, 0.008, 0.002]) - 1
    )
    held = []
    for chunks in 1, 30:
        reservoir, rows = Reservoir(100, np.random.default_rng(seed)), np.empty(0, np.int64)
        for chunk in np.array_split(np.arange(len(classes)), chunks):
            entering, kept = reservoir.offer(classes[chunk])
            rows = np.append(rows, chunk[entering])[kept]
        assert rows.tolist() == reservoir.positions.tolist()
        held.append(rows.tolist())
    assert held[0] == held[1]
