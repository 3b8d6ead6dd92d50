"""Checks every entry of weka-accuracy.json in MDEM_TEST_DATA. It takes a few minutes."""

import json
import os
import sys
from pathlib import Path

from mdem_ref import compare


def main():
    folder = Path(os.environ["MDEM_TEST_DATA"])
    checked, different = 0, 0
    for name, recorded in json.loads((folder / "weka-accuracy.json").read_text()).items():
        table = compare(next(folder.rglob(f"{name}.arff")), list(recorded)).table
        for learner, ours in zip(table["learner"][1:], table["accuracy"][1:], strict=True):
            checked += 1
            if not abs(ours - recorded[learner]) < 1e-4:
                different += 1
                sys.stdout.write(f"{name}, {learner}: {ours}, but Weka has {recorded[learner]}\n")
    sys.stdout.write(f"{different} of {checked} accuracies differ from Weka's.\n")
    return int(different > 0)


if __name__ == "__main__":
    sys.exit(main())
