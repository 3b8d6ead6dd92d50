"""Questions to train, predict, explain, audit and clean: their defaults, and what 0.2.0 added."""

import json

from tests.release import samples
from tests.release.command_answers import cleaned, predictions
from tests.release.matching import column, csv_table, first_rows, frame_table


def before_and_after_learning(here, model, data):
    before = predictions(here, f"{model} {data} --scores")
    here.mdem(f"train {data} -o {model} --update")
    return {"as saved": before, "updated": predictions(here, f"{model} {data} --scores")}


def reasons(here, call):
    """Of each reason, the column that it begins with and its strength."""
    found = predictions(here, f"{call} --why 2 --scores")
    for row in found["rows"]:
        for index, name in enumerate(found["columns"]):
            if name.startswith("why_") and row[index]:
                row[index] = row[index].split()[0].rstrip(":")
    return found


def trained_models(here):
    answers = {}
    for first, later, options in [
        ("mixed.arff", "few.arff", "-l mdem-auto"),
        ("mixed.arff", "few.arff", "-l mdem-drift"),
        ("large.arff", "few.arff", "-l mdem-auto"),
        ("orders.csv", "later.csv", ""),
        ("orders.csv", "later.csv", "-l mdem-auto"),
        ("orders.csv", "later.csv", "-l mdem-drift"),
        ("texts.csv", "reviews.csv", "-l mdem2 --words review"),
        ("texts.csv", "reviews.csv", "-l mdem-auto --words review"),
        ("sparse.arff", "more-sparse.arff", "-l mdem2"),
        ("sparse.arff", "more-sparse.arff", "-l mdem-auto"),
    ]:
        here.mdem(f"train {first} -o model.json {options or '-l mdem1'}")
        answers[f"{first} {options}"] = before_and_after_learning(here, "model.json", later)
    return answers


def options_of_predict(here):
    here.mdem("train orders.csv -o published.json -l mdem2")
    here.mdem("train orders.csv -o auto.json -l mdem-auto")
    here.mdem("train mixed.arff -o mixed.json -l mdem-auto")
    here.mdem("train texts.csv -o words.json -l mdem1 --words review")
    later = samples.later_orders()
    untidy = [
        {"Other": "x", "GIFT": str(row["gift"]).upper(), "Town": row["town"]}
        | {"amount": row["amount"], "placed": row["placed"]}
        for row in later
    ]
    samples.write_table(here.folder / "untidy.csv", untidy)
    text = samples.as_csv(later)
    (here.folder / "bare.csv").write_text(text.partition("\n")[2])
    here.mdem("train bare.csv --no-header -o bare.json -l mdem1")
    answers = {
        call: predictions(here, call)
        for call in (
            "published.json later.csv --carry-all",
            "published.json later.csv --carry order_id --carry placed --evolve",
            "published.json later.csv --relabel Bath=Hull --scores",
            "published.json untidy.csv --scores",
            "bare.json bare.csv --no-header --scores",
            "auto.json later.csv --threshold 1=0.2",
            "mixed.json more.arff --costs costs.csv",
        )
    }
    piped = here.mdem("predict auto.json - --scores", input=text)
    here.mdem("predict mixed.json more.arff -o out.csv --summary summary.json")
    (summary,) = json.loads((here.folder / "summary.json").read_text())["files"]
    return answers | {
        "from a pipe": csv_table(piped, may_grow=False),
        "summary": {key: summary[key] for key in ("file", "status", "rows", "accuracy")},
        "exact reasons": reasons(here, "published.json later.csv"),
        "reasons by odds": reasons(here, "auto.json later.csv"),
        "reasons in words": reasons(here, "words.json reviews.csv"),
    }


def file_formats(here):
    """A model that learned from one format predicts for each, and each converts to the others."""
    from mdem_ref import read_dataset

    endings, answers = ("csv", "xlsx", "parquet"), {}
    for ending in endings:
        samples.write_table(here.folder / f"orders.{ending}", samples.orders())
        samples.write_table(here.folder / f"later.{ending}", samples.later_orders())
    for ending in endings:
        here.mdem(f"train orders.{ending} -o model.json -l mdem2")
        answers[ending] = {
            "info": here.json(f"info orders.{ending}"),
            "carried": predictions(here, f"model.json later.{ending} --carry-all --scores"),
        }
        for other in endings:
            predicted = predictions(here, f"model.json later.{other} --scores")
            answers[ending][f"scores for {other}"] = [row[-1] for row in predicted["rows"]]
        for other in ("arff", *endings):
            here.mdem(f"convert later.{ending} converted.{other}")
            frame = read_dataset(here.folder / f"converted.{other}").frame
            answers[ending][f"as {other}"] = frame_table(frame[:3], may_grow=False)
    return answers


def reading_options(here):
    (here.folder / "report.csv").write_bytes(
        "Ventes de l'été\n\njour;prix;part;code;vendu\n"
        "03/02/2024;1.200,50 €;12%;01;oui\n04/02/2024;-3,50 €;7,5%;02;non\n"
        "05/03/2024;inconnu;50%;01;oui\n".encode("cp1252")
    )
    options = "--encoding cp1252 --date-format dd/MM/yyyy --missing inconnu --nominal code"
    return {
        to: here.mdem(f"convert report.csv - --to {to} {options}").splitlines()[-3:]
        for to in ("arff", "csv", "tsv", "weka-csv")
    }


def weka_models(here):
    answers = {}
    for first, later, options in [
        ("mixed.arff", "few.arff", "-l 'J48 -M 5'"),
        ("orders.csv", "later.csv", "-l NB"),
        ("orders.csv", "later.csv", "-l IBk"),
        ("texts.csv", "reviews.csv", "-l NB --words review"),
        ("sparse.arff", "more-sparse.arff", "-l SMO"),
        ("orders.csv", "later.csv", "-l best --metric auc"),
    ]:
        here.mdem(f"train {first} -o saved {options}")
        answers[f"{first} {options}"] = predictions(here, f"saved {later} --scores")
    here.mdem("train orders.csv -o nb.model -l NB")
    return answers | {
        "reasons": reasons(here, "nb.model later.csv"),
        "explain": here.json("explain nb.model later.csv"),
        "audit": first_rows(here.json("audit mixed.arff -l NB"), 8),
    }


def explanations(here):
    here.mdem("train orders.csv -o published.json -l mdem1")
    here.mdem("train mixed.arff -o auto.json -l mdem-auto")
    sampled = "--rows 80 --repeats 2 --seed 4 --metric auc"
    return {
        "published": here.json("explain published.json later.csv"),
        "auto": here.json("explain auto.json more.arff"),
        "sampled": here.csv(f"explain auto.json mixed.arff {sampled}"),
    }


def audits(here):
    answers = {
        name: first_rows(here.json(f"audit {name}"), 12)
        for name in ("mixed.arff", "orders.csv", "large.arff")
    }
    here.mdem("audit orders.csv --threshold 0.1 --cleaned kept.csv --relabelled new.csv --force")
    return answers | {
        "cleaned": column(here.csv_file("kept.csv"), "order_id"),
        "relabelled": column(here.csv_file("new.csv"), "late"),
    }


def clean_in_parts(here):
    answers = {}
    for number, spec in enumerate(["auto", "'local min_class=3'", "'global min_class=3'"]):
        options = f"--filter {spec} --window 40 --state {number}.json"
        answers[spec] = [
            cleaned(here, f"{data} {options}", "order_id") for data in ("orders.csv", "later.csv")
        ]
    return answers


QUESTIONS = [
    trained_models,
    options_of_predict,
    file_formats,
    reading_options,
    weka_models,
    explanations,
    audits,
    clean_in_parts,
]
