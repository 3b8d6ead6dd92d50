"""Questions to the plug-ins in third_party/, which are found through real entry points."""

import inspect

from tests.release.python_answers import stream_model_answers

NAMES = ["nearest", "scoring", "following", "declining", "complete", "heaviest colour"]
LEARNERS = " ".join(f"-l '{name}'" for name in [*NAMES, "failing"])


def third_party_commands(here):
    here.install_third_party()
    noisy = "--filter none --filter local --window 50 --noise 0.1"
    here.mdem("compare mixed.arff -l 'nearest -K 2'", code=2)
    return {
        "compare": here.json(f"compare mixed.arff {LEARNERS} {noisy} --folds 3", code=1),
        "stream": here.json(f"stream mixed.arff {LEARNERS} {noisy} --refit 20", code=1),
        "accuracy": here.json("calibrate mixed.arff -l nearest --rows 40 --floor 1 --points"),
        "roc": here.json(
            "calibrate mixed.arff -l scoring -l complete --rows 40 --floor 1 --points --measure roc"
        ),
    }


def third_party_stream_model(here):
    """Without `heaviest`, as the release's StreamModel passes on no names of attributes."""
    here.install_third_party()
    return here.python(f"""
import json
from mdem_ref import read_dataset
{inspect.getsource(stream_model_answers)}
frame = read_dataset("mixed.arff").frame
X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
print(json.dumps({{name: stream_model_answers(name, X, y) for name in {NAMES[:-1]}}}))
""")


def third_party_run(here):
    """A new `version` redoes that learner's results."""
    here.install_third_party()
    answers = {}
    here.write_job(datasets=["mixed.arff"], learners=[*NAMES, "versioned"], folds=2)
    for version in "01":
        here.env["NEAREST_VERSION"] = version
        here.mdem("run job.toml -o folds -j 1")
        answers[f"version {version}"] = here.json("report folds")
    here.write_job(datasets=["mixed.arff"], learners=NAMES, mode="stream", window=50, refit=20)
    here.mdem("run job.toml -o stream -j 1")
    return answers | {"stream": here.json("report stream")}


def third_party_of_every_kind(here):
    here.install_third_party()
    metrics = "--metric worst_recall --metric doubt"
    learners = "-l nearest -l scoring -l 'fading rate=0.1'"
    filters = "--filter 'complete gaps=0' --filter recent --window 40"
    return {
        "compare": here.json(
            f"compare mixed.arff {learners} {filters} --filter typical {metrics} --split halves"
        ),
        "stream": here.json(f"stream mixed.arff -l fading -l watchful {filters} --delay 10"),
        "a stream refuses": here.mdem("stream mixed.arff -l fading --filter typical", code=2),
        "as objects": here.python("""
import json, fading, mdem_ref, nearest, others
result = mdem_ref.compare(
    "mixed.arff", {"a": nearest.Nearest(), "b": fading.Fading()},
    metrics=others.worst_recall, split=others.halves,
)
print(json.dumps(list(result.table["worst_recall"])))
"""),
    }


QUESTIONS = [
    third_party_commands,
    third_party_stream_model,
    third_party_run,
    third_party_of_every_kind,
]
