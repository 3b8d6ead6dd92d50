"""AutoMDEM against RandomForest inside Weka: `python -m tests.benchmarks.weka_package DATA`.

DATA is the folder of public datasets. These are the figures of docs/measurements.md.
"""

import sys
import time
from pathlib import Path

import numpy as np

from weka_bridge.installation import private_home
from weka_bridge.jvm import java_class
from weka_bridge.plugin import AUTO_CLASS

LEARNERS = AUTO_CLASS, "weka.classifiers.trees.RandomForest"
FOLDS = {"uci": 10, "large": 3}


def measured(name, data, folds):
    """Per cent correct, and CPU seconds of the process, Java's compiler and collector included."""
    classifier = java_class("weka.core.WekaPackageClassLoaderManager").objectForName(name)
    evaluation = java_class("weka.classifiers.Evaluation")(data)
    java_class("java.lang.System").gc()
    start = time.process_time()
    evaluation.crossValidateModel(classifier, data, folds, java_class("java.util.Random")(1))
    return evaluation.pctCorrect(), time.process_time() - start


def print_row(name, correct, seconds):
    cells = (f"{figure:.2f} |" for figure in (*correct, *seconds, seconds[0] / seconds[1]))
    print(f"| {name} |", *cells, flush=True)


def main(folder):
    print("| Dataset | Correct | Forest | Seconds | Forest | Share of its time |")
    print("|---|" + "--:|" * 5)
    for group, folds in FOLDS.items():
        rows = []
        for path in sorted(folder.glob(f"{group}/*.arff*")):
            data = java_class("weka.core.converters.ConverterUtils$DataSource").read(str(path))
            data.setClassIndex(data.numAttributes() - 1)
            rows.append(np.transpose([measured(name, data, folds) for name in LEARNERS]))
            print_row(path.name.split(".")[0], *rows[-1])
        correct, seconds = sum(rows)
        print_row(f"**{group}/: {len(rows)} sets**", correct / len(rows), seconds)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with private_home():
        main(Path(sys.argv[1]))
