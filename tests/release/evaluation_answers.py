"""Questions to the commands that evaluate: their defaults, and what 0.2.0 added."""

from tests.release.command_answers import CALIBRATION_TIMES
from tests.release.matching import first_rows

NAMES = ("balanced_accuracy", "kappa", "mcc", "macro_f1", "auc", "prc", "log_loss", "brier", "cost")
METRICS = " ".join(f"--metric {name}" for name in NAMES) + " --costs costs.csv"


def defaults_with_weka(here):
    here.write_job(datasets=["labor.arff"], folds=2, freeze=True)
    here.mdem("run job.toml -o results -j 1")
    return {
        "compare": here.json("compare iris.arff --freeze"),
        "stream": here.json("stream drift.arff"),
        "curve": here.json("curve iris.arff --at 0.5 --folds 2 --freeze"),
        "calibrate": here.json("calibrate vote.arff --rows 60", varying=CALIBRATION_TIMES),
        "run": here.json("report results"),
    }


def metrics_and_splits(here):
    call = "compare mixed.arff -l mdem1 -l mdem-auto --freeze"
    answers = {
        options: here.json(f"{call} {options}")
        for options in (
            "--split 0.66",
            "--split 0.5 --repeats 3",
            "--test more.arff",
            "--groups colour --folds 3",
            "--ordered --folds 3",
            "--folds 3 --noise 0.2 --filter none --filter audit",
        )
    }
    answers["evolving in time order"] = here.json("compare mixed.arff -l mdem2 --ordered --folds 3")
    answers["metrics"] = here.json(f"{call} --folds 3 {METRICS} --predictions rows.csv")
    rows = here.csv_file("rows.csv")
    return answers | {"predictions": rows | {"rows": rows["rows"][::25]}}


def statistics(here):
    call = "-l mdem1 -l Second=mdem2 --folds 3 --freeze"
    files = "iris.arff labor.arff vote.arff mixed.arff more.arff"
    return {
        "one dataset": here.json(f"compare vote.arff {call} --repeats 2 --bayes"),
        "many": here.json(f"compare {files} {call} --wilcoxon --bayes --rope 2"),
    }


def curves(here):
    return {
        "rows": here.json("curve iris.arff -l mdem1 --folds 3 --freeze"),
        "noise": here.json(
            "curve vote.arff -l mdem1 --over noise --filter local --folds 2 --freeze"
        ),
        "chosen points": here.json(
            "curve mixed.arff -l mdem-auto --at 20,50% --metric auc --split 0.7 --repeats 2"
        ),
    }


def late_labels(here):
    call = "stream mixed.arff -l mdem2 -l mdem-auto -l mdem-drift"
    answers = {
        "metrics": here.json(f"{call} {METRICS}"),
        "delay": here.json(f"{call} --delay 15 --filter auto --window 40 --points points.csv"),
        "points": first_rows(here.csv_file("points.csv"), 8),
    }
    here.mdem("stream few.arff -l mdem1 -l mdem-drift --predictions rows.csv")
    return answers | {"predictions": here.csv_file("rows.csv")}


def other_columns(here):
    """Dates, ids, words and sparse rows."""
    learners = "-l mdem1 -l mdem2 -l mdem-auto --folds 2 --freeze"
    return {
        "dates": here.json(f"compare orders.csv {learners}"),
        "with the ids": here.json("compare orders.csv -l mdem1 --folds 2 --keep-ids --freeze"),
        "unseen labels": here.json(
            "compare orders.csv -l mdem1 -l mdem-auto --test later.csv --freeze"
        ),
        "streamed": here.json("stream orders.csv -l mdem1 -l mdem-drift"),
        "words": here.json(f"compare texts.csv {learners} --words review"),
        "sparse": here.json(f"compare sparse.arff {learners}"),
    }


def other_columns_in_weka(here):
    here.mdem("convert texts.csv texts.arff")
    arff = (here.folder / "texts.arff").read_text().splitlines()
    declared = ["@attribute review string" if "@attribute review" in x else x for x in arff]
    (here.folder / "texts.arff").write_text("\n".join(declared))
    return {
        "dates": here.json("compare orders.csv -l J48 -l IBk -l NB --folds 2 --metric auc"),
        "strings": here.json("compare texts.arff -l NaiveBayesMultinomialText --folds 2"),
        "sparse": here.json("compare sparse.arff -l NB -l SMO --folds 2"),
    }


def runs(here):
    answers = {}
    for name, keys in {
        "split": {"split": 0.6, "repeats": 2, "noise": [0, 0.2], "preprocess": ["impute"]}
        | {"freeze": True},
        "groups": {"groups": "town", "folds": 2, "ignore": ["gift"], "freeze": True},
        "stream": {"mode": "stream", "delay": 5, "warm_up": 10, "attribute_noise": 0.1},
    }.items():
        here.write_job(datasets=["orders.csv"], learners=["mdem2", "mdem-auto"], **keys)
        here.mdem(f"run job.toml -o {name} -j 1")
        answers[name] = here.json(f"report {name} --metric auc")
    return answers


QUESTIONS = [
    defaults_with_weka,
    metrics_and_splits,
    statistics,
    curves,
    late_labels,
    other_columns,
    other_columns_in_weka,
    runs,
]
