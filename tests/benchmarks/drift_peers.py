"""MOA's and River's stream learners, with their defaults. Each gives (accuracy, CPU seconds)."""

import csv
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np


def moa(jar, learner, rows, previous_label=False):
    """The time is MOA's own figure for its loop, which leaves out Java's start."""
    X, sizes = rows.X, [rows.schema.nominal.get(j) for j in range(rows.X.shape[1])]
    classes = len(rows.schema.classes)
    if previous_label:
        X, sizes = np.column_stack([X, np.append(0, rows.y[:-1])]), [*sizes, classes]
    kinds = [
        f"{{{','.join(map(str, range(size)))}}}" if size else "numeric"
        for size in [*sizes, classes]
    ]
    header = "".join(f"@attribute a{j} {kind}\n" for j, kind in enumerate(kinds))
    with tempfile.TemporaryDirectory() as folder:
        data, results = Path(folder, "stream.arff"), Path(folder, "results.csv")
        header = f"@relation stream\n{header}@data"
        np.savetxt(data, np.column_stack([X, rows.y]), "%.12g", ",", header=header, comments="")
        task = (
            f"EvaluatePrequential -l {learner} -s (ArffFileStream -f {data}) "
            f"-e BasicClassificationPerformanceEvaluator -d {results}"
        )
        command = "java", "-XX:+UseSerialGC", "-cp", jar, "moa.DoTask", task
        subprocess.run(command, check=True, capture_output=True)
        *_, last = csv.DictReader(results.read_text().splitlines())
    assert float(last["classified instances"]) == len(rows)
    return (
        float(last["classifications correct (percent)"]),
        float(last["evaluation time (cpu seconds)"]),
    )


def river(learner, rows):
    """`learner` is one of River's classes of trees or forests."""
    model, right = learner(nominal_attributes=list(rows.schema.nominal), seed=1), 0
    dicts = [dict(enumerate(row)) for row in rows.X.tolist()]
    start = time.process_time()
    for row, label in zip(dicts, rows.y.tolist(), strict=True):
        right += model.predict_one(row) == label
        model.learn_one(row, label)
    return 100 * right / len(rows), time.process_time() - start
