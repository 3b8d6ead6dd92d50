"""The published IPPM, the automatic filter and cleanlab, for docs/measurements.md.

    python -m tests.benchmarks.filter_auto DATA

DATA is a folder with electricity.arff, weather.csv, diabetes.arff, breast-w.arff and the UCI files
in uci/. It needs the weka extra and the benchmark group.
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from mdem_ref import compare
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.runtime.kernels import expect_work

SEEDS = range(1, 6)


def kept_by_ippm(spec, rows):
    return FilterSpec.parse(spec).start(rows.schema).keep(rows)


def kept_by_cleanlab(rows):
    """With boosted trees in 5 shuffled folds, so it sees the whole file."""
    labels = np.unique(rows.y, return_inverse=True)[1]
    X = rows.X[:, ~np.isnan(rows.X).all(axis=0)]
    trees = HistGradientBoostingClassifier(random_state=1)
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    with warnings.catch_warnings(action="ignore"):  # Some classes have fewer rows than folds.
        probabilities = cross_val_predict(trees, X, labels, cv=folds, method="predict_proba")
        return ~find_label_issues(labels, probabilities, n_jobs=1)


FILTERS = {
    "local": partial(kept_by_ippm, "local"),
    "auto": partial(kept_by_ippm, "auto"),
    "cleanlab": kept_by_cleanlab,
}


def f1(kept, clean, noise, seed):
    noisy = LabelNoise(noise, seed).apply(clean)
    purged, flipped = ~kept(noisy), noisy.y != clean.y
    return 2 * (purged & flipped).sum() / (purged.sum() + flipped.sum())


def f1_over_seeds(clean, noise, kept):
    scores = [f1(kept, clean, noise, seed) for seed in SEEDS]
    return f"{mean(scores):.3f} ({min(scores):.3f})"


def f1_over_files(files, noise, kept):
    shuffled = [rows.take(np.random.default_rng(1).permutation(len(rows))) for rows in files]
    return f"{mean(f1(kept, rows, noise, seed=1) for rows in shuffled):.3f}"


def share_kept(files, kept):
    return f"{mean(kept(rows).mean() for rows in files):.1%}"


def least_kept_class(rows, kept):
    keep = kept(rows)
    return f"{min(keep[rows.y == code].mean() for code in set(rows.y)):.1%}"


def seconds(rows, kept):
    times = []
    for _ in range(3):
        start = time.process_time()
        kept(rows)
        times.append(time.process_time() - start)
    return f"{min(times):.2f}"


def barely_separable():
    """Two equal classes with true labels, which no rule gets right more than 58% of the time."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(5000, 5)), columns=list("abcde"))
    y = random.integers(2, size=5000)
    frame["a"] += 0.4 * y
    return load_examples(frame.assign(label=pd.Categorical(y)), ReadOptions())


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def show_measure(title, measure, *arguments):
    show(title, *(measure(*arguments, kept) for kept in FILTERS.values()))


def show_j48(title, paths, noise):
    table = compare(paths, "J48", filters=["none", "local", "auto"], noise=noise, jobs=1).table
    accuracy = table[table["learner"] == "J48"].pivot_table("accuracy", "dataset", "filter")
    changes = accuracy.sub(accuracy["none"], axis=0)
    cells = [
        f"{changes[name].mean():+.2f} ({changes[name].min():+.1f})" for name in ("local", "auto")
    ]
    show(f"{title} from {accuracy['none'].mean():.2f}%", *cells, "not run")


def main(folder):
    paths = sorted((folder / "uci").glob("*.arff"))
    uci = {path.stem: load_examples(path, ReadOptions()) for path in paths}
    streams = {
        path.stem: load_examples(path, ReadOptions())
        for path in (folder / "electricity.arff", folder / "weather.csv")
    }
    expect_work(10**9)  # So that numba, if it is there, is used from the start.
    show("Measure", *FILTERS)
    show("---", *["---:"] * len(FILTERS))
    for noise in (0.3, 0.1):
        for name, rows in streams.items():
            show_measure(f"F1, {name}, {noise:.0%} flips", f1_over_seeds, rows, noise)
    show_measure("F1, UCI, 30% flips", f1_over_files, uci.values(), 0.3)
    for name in ("diabetes", "breast-w"):
        rows = load_examples(folder / f"{name}.arff", ReadOptions())
        show_measure(f"F1, {name}, 30% flips", f1_over_seeds, rows, 0.3)
    for name, rows in streams.items():
        show_measure(f"Rows kept, clean {name}", share_kept, [rows])
    show_measure("Rows kept, clean UCI", share_kept, uci.values())
    show_measure("Rows kept, clean, barely separable", share_kept, [barely_separable()])
    for name in ("credit-g", "hypothyroid", "iris"):
        show_measure(f"Least kept class, clean {name}", least_kept_class, uci[name])
    show_j48("J48, clean UCI: points", paths, 0)
    show_j48("J48, UCI, 30% flips: points", paths, 0.3)
    show_measure("CPU seconds, electricity", seconds, streams["electricity"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
