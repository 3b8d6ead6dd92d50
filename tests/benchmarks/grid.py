"""`mdem run` on two workers against Weka's own evaluation of the same grid, on one thread.

Each side is a whole process, with its start-up. Weka's does the entire grid in one JVM.
"""

import json
import math
import statistics
import sys
import tempfile
from pathlib import Path

from mdem_ref.base.errors import has_extra
from mdem_ref.learners.registry import create_learner
from tests.benchmarks.harness import Race, Unavailable, best_times, process
from tests.real_weka import weka_cross_validate, weka_read
from weka_bridge.learners.provider import PAPERS_LEARNERS

ROOT = Path(__file__).parents[2]
DATASETS = [ROOT / "arff" / f"{name}.arff" for name in ("diabetes", "vote", "iris", "labor")]
REPEATS = 10


def measure():
    if not has_extra("weka"):
        raise Unavailable("it needs the weka extra")
    with tempfile.TemporaryDirectory() as folder:
        job, mdem = Path(folder, "job.toml"), (sys.executable, "-m", "mdem_ref")
        keys = {
            "datasets": list(map(str, DATASETS)),
            "learners": PAPERS_LEARNERS,
            "repeats": REPEATS,
        }
        job.write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in keys.items()))
        answers = Path(folder, "weka.json")
        ours, theirs = best_times(
            process(*mdem, "run", job, "-o", folder, "--jobs", 2),
            process(sys.executable, "-m", __name__, answers, cwd=ROOT),
            rounds=1,
        )
        rows = json.loads(process(*mdem, "report", folder, "--format", "json")().stdout)
        accuracies = [row["accuracy"] for row in rows if row["learner"] in PAPERS_LEARNERS]
        pairs = zip(accuracies, json.loads(answers.read_text()), strict=True)
        assert all(math.isclose(a, b) for a, b in pairs), "the two sides disagree"
    work = f"{len(DATASETS)} datasets × {len(PAPERS_LEARNERS)} learners × {REPEATS} × 10 folds"
    yield Race(f"mdem run, {work}", "Weka's Evaluation", ours, theirs, target=round(1 / 0.7, 2))


def wekas_accuracies():
    for data in map(weka_read, DATASETS):
        for learner in PAPERS_LEARNERS:
            name = create_learner(learner).template.getClass().getName()
            runs = (weka_cross_validate(name, [], data, seed=1 + n) for n in range(REPEATS))
            yield statistics.fmean(run.pctCorrect() for run in runs)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(list(wekas_accuracies())))
