"""Questions to the commands of 0.1.0, with named learners."""

import json

import arff
from tests.release.matching import TIMES, column, csv_table, table

AUTO = "-l 'mdem-auto sample_size=60'"
CALIBRATION_TIMES = f"{TIMES}|window|share|score|eoq_window|K|h"
# The exported F-measure is to follow Weka's definition, which the release's does not.
EXPERIMENTER_VARIES = "(?i).*(time|version|f_measure).*"


def experimenter_file(here, name):
    content = arff.loads((here.folder / name).read_text("utf-8"))
    names = [name for name, _ in content["attributes"]]
    records = [dict(zip(names, row, strict=True)) for row in content["data"]]
    return table(records, varying=EXPERIMENTER_VARIES)


def compare(here):
    mdem = "-l mdem1 -l mdem2 -l mdem3 -l mdem4 --freeze"
    details = "compare mixed.arff -l mdem1 -l mdem4 --folds 3 --repeats 2 --confusion --per-class"
    details += " --freeze"
    steps = "--preprocess outliers --preprocess zeros=plas,mass --preprocess impute"
    return {
        "defaults": here.json(f"compare iris.arff labor.arff {mdem}"),
        "frozen": here.json(f"compare mixed.arff {mdem} --folds 3 --seed 7"),
        "settings": here.json(
            "compare mixed.arff -l 'mdem2 scale=none' -l 'mdem3 evolve=false' -l mdem5 --folds 4 "
            "--no-stratify --against mdem5 --alpha 0.4 --ignore mass --freeze"
        ),
        "another class": here.json("compare mixed.arff -l mdem1 --class colour --folds 2 --freeze"),
        "auto": here.json(f"compare iris.arff vote.arff {AUTO} --folds 2"),
        "filters": here.json(
            "compare vote.arff -l mdem1 --folds 2 --repeats 2 --noise 0.2 --window 80 --freeze "
            "--filter none --filter local --filter auto --filter 'global admit=kept bins=4' "
            "--filter 'local window=40 neighbours=3 horizon=30 min_class=4'"
        ),
        "preprocess": here.json(
            f"compare diabetes.arff -l 'mdem1 scale=none' --folds 2 {steps} --preprocess scale "
            "--freeze"
        ),
        "details as JSON": here.json(details),
        "details as CSV": here.csv(details),
    }


def compare_files(here):
    here.mdem(
        "compare more.arff -l mdem3 --folds 2 --repeats 2 --noise 0.1 --freeze "
        "--predictions rows.csv --experimenter folds.arff -o table.json"
    )
    return {
        "table": table(json.loads((here.folder / "table.json").read_text())),
        "predictions": here.csv_file("rows.csv"),
        "experimenter": experimenter_file(here, "folds.arff"),
        "its report": here.json("report folds.arff", varying=f"{TIMES}|macro_f1"),
    }


def stream(here):
    noisy = "stream vote.arff -l mdem1 --noise 0.2 --seed 3 --window 60 --warm-up 30 --confusion"
    return {
        "defaults": here.json("stream mixed.arff -l mdem1 -l mdem2 -l mdem3 -l mdem4"),
        "auto": here.json(f"stream vote.arff {AUTO} --window 200"),
        "filters": here.json(f"{noisy} --filter none --filter local --filter global --filter auto"),
        "as CSV": here.csv(f"{noisy} --filter local --attribute-noise 0.1"),
        "window auto": here.json("stream drift.arff -l mdem1 --filter local --window auto"),
    }


def calibrate(here):
    call = "calibrate diabetes.arff -l mdem1 -l 'mdem2 evolve=false' --rows 60 --test-rows 80"
    frozen = "calibrate mixed.arff -l 'mdem1 evolve=false' --rows 40 --test-rows 50 --points"
    noisy = "--filter local --noise 0.1 --attribute-noise 0.1 --seed 2"
    return {
        "windows": here.json(call, varying=CALIBRATION_TIMES),
        "floor": here.json(f"{call} --floor 55"),
        "floor as CSV": here.csv(f"{call} --floor 55 {noisy}"),
        "points": here.csv(frozen, varying=CALIBRATION_TIMES),
        **{
            measure: here.json(f"{frozen} --measure {measure} --floor 1")
            for measure in ("kappa", "f1", "roc")
        },
    }


def weka_learners(here):
    learners = (
        "-l J48 -l NB -l 'IBk -K 3' -l SMO -l weka.classifiers.rules.OneR -l LinearRegression"
    )
    streamed = "-l J48 -l IBk -l HoeffdingTree -l LinearRegression --window 50 --refit 25"
    return {
        "compare": here.json(f"compare mixed.arff {learners} --folds 3 --confusion", code=1),
        "filtered": here.csv("compare vote.arff -l J48 --folds 2 --filter local --noise 0.2"),
        "stream": here.json(f"stream mixed.arff {streamed} --filter none --filter local", code=1),
        "roc": here.json(
            "calibrate mixed.arff -l J48 -l NB --rows 40 --test-rows 50 --measure roc "
            "--floor 1 --points"
        ),
    }


def sklearn_learners(here):
    learners = "-l GaussianNB -l 'LinearDiscriminantAnalysis solver=lsqr'"
    return {
        "compare": here.json(f"compare diabetes.arff {learners} --folds 3"),
        "stream": here.json(f"stream diabetes.arff {learners} --window 200"),
    }


def info_and_convert(here):
    (here.folder / "shop.csv").write_text("size;zip;sold\n1,5;10;yes\nn/a;20;no\n2,25;10;no\n")
    here.mdem("convert shop.csv shop.arff --nominal zip --missing n/a")
    here.mdem("convert labor.arff labor.csv")
    converted = arff.loads((here.folder / "shop.arff").read_text())
    return {
        "info": here.json("info mixed.arff"),
        "info as CSV": here.csv("info mixed.arff"),
        "to ARFF": {part: converted[part] for part in ("attributes", "data")},
        "to CSV and on": here.json("compare labor.csv -l mdem1 --folds 2 --freeze"),
    }


def predictions(here, call):
    return csv_table(here.mdem(f"predict {call}"), may_grow=False)


def train_and_predict(here):
    here.mdem("train mixed.arff -o default.json -l mdem1")
    here.mdem("train mixed.arff -o updated.json -l mdem3")
    here.mdem("train more.arff -o updated.json --update")
    here.mdem(f"train mixed.arff -o auto.json {AUTO}")
    return {
        "default": predictions(here, "default.json more.arff --carry-all"),
        "updated": predictions(here, "updated.json more.arff --scores --carry mass"),
        "evolving": predictions(here, "updated.json more.arff --evolve"),
        "auto": predictions(here, "auto.json more.arff --scores"),
    }


def cleaned(here, call, known_by="length"):
    here.mdem(f"clean {call} -o kept.csv --rejected rejected.csv --force")
    kept = column(here.csv_file("kept.csv"), known_by)
    return {"kept": kept, "rejected": here.csv_file("rejected.csv")}


def clean(here):
    return {
        "default": cleaned(here, "mixed.arff"),
        "local": cleaned(here, "mixed.arff --filter local --window 60"),
        "global": cleaned(here, "mixed.arff --filter 'global bins=3' --window 60"),
    }


QUESTIONS = [
    compare,
    compare_files,
    stream,
    calibrate,
    weka_learners,
    sklearn_learners,
    info_and_convert,
    train_and_predict,
    clean,
]
