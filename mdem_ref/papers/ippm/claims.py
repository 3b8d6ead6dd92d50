"""What the IPPM paper's prose reports, beside what was measured."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

from mdem_ref.evaluation.rows import LearnerResult, mean
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.papers.ippm.study import BATCH, INCREMENTAL, PAPERS_ADMISSION, IppmStudy
from mdem_ref.reporting.document import Table, brief, fixed, in_words

GAIN_RATIOS = {
    "J48": {NO_FILTER: 4.7, "local": 13.4, "global": 5.5},
    "DecisionTable": {NO_FILTER: 6.1, "local": 15.3, "global": 7.7},
}
_CROSSINGS = {
    **dict.fromkeys(("J48", "DecisionTable"), "20–30%"),
    "IBk": "about 60%",
    **dict.fromkeys(("MLP", "SMO", "KStar", "LWL"), "almost 100%"),
}


def claims_table(study: IppmStudy) -> Table:
    notes = [] if study.is_electricity else ["The paper's figures are for electricity."]
    header = ["Finding", "The paper", "Here"]
    rows = list(_claims(study))
    return Table(f"{study.dataset}: the paper's findings", header, rows, notes, (0, 1, 2))


def _claims(study: IppmStudy) -> Iterator[tuple[str, str, str]]:
    for curve in study.measured_curves:
        if curve.learner in _CROSSINGS:
            share = 100 * curve.crossing / curve.points[0].rows
            here = "none" if math.isnan(share) else f"{share:.0f}%"
            yield f"{curve.learner}'s lines cross at", _CROSSINGS[curve.learner], here
    plain, local, whole = (study.rows_of(INCREMENTAL, f) for f in (NO_FILTER, "local", "global"))
    if not plain.keys() & local.keys() & whole.keys():
        return
    papers = study.rows_of(INCREMENTAL, "local", PAPERS_ADMISSION)
    yield "Best accuracy", "about 90%", _best(study)
    yield "Local beats no filter in accuracy", "in general", _ahead(local, plain, "accuracy")
    yield "... with the paper's admission", "in general", _ahead(papers, plain, "accuracy")
    yield "Local beats no filter in gain", "all but NB", _ahead(local, plain, "gain_ratio")
    yield "Local beats global in gain", "all but NB", _ahead(local, whole, "gain_ratio")
    yield "Local beats global in accuracy", "all but NB", _ahead(local, whole, "accuracy")
    for name, gains in GAIN_RATIOS.items():
        if all(name in rows for rows in (plain, local, whole)):
            here = ", ".join(brief(rows[name]["gain_ratio"]) for rows in (plain, local, whole))
            yield f"{name}'s gain: none, local, global", ", ".join(map(str, gains.values())), here
    means = (_mean(rows) for rows in (study.rows_of(BATCH, "local"), local, plain))
    order = "Mean accuracy: batch local, incremental local, incremental none"
    yield order, "in that order", ", ".join(fixed(each, 1) for each in means)


def _mean(rows: Mapping[str, LearnerResult]) -> float:
    return mean(row["accuracy"] for row in rows.values())


def _best(study: IppmStudy) -> str:
    """The best accuracies under our admission rule. The paper's may keep one class alone."""
    ways = product((BATCH, INCREMENTAL), (NO_FILTER, "local", "global"))
    rows = [row for way in ways for row in study.rows_of(*way).values()]
    fair = max(row["accuracy"] for row in rows)
    kept = max(row["kept_rows_accuracy"] for row in rows)
    return f"{fair:.1f}% fair, {kept:.1f}% scored on kept rows"


def _ahead(
    ours: Mapping[str, LearnerResult], theirs: Mapping[str, LearnerResult], figure: str
) -> str:
    both = [name for name in ours if name in theirs]
    ahead = [name for name in both if ours[name][figure] > theirs[name][figure]]
    behind = [name for name in both if name not in ahead]
    if not (ahead and behind):
        return "all" if ahead else "none"
    return f"{len(ahead)} of {len(both)}: not {in_words(behind)}"


def conclusion(study: IppmStudy) -> list[str]:
    plain, local = (study.rows_of(INCREMENTAL, name) for name in (NO_FILTER, "local"))
    if not plain.keys() & local.keys():
        return ["No learner has a result."]
    papers = study.rows_of(INCREMENTAL, "local", PAPERS_ADMISSION)
    no_change = next(row for row in study.first_stage(INCREMENTAL).rows if row.label == NO_CHANGE)
    return [
        f"On the stream, the learners' mean accuracy is {_mean(plain):.1f}% with no filter, "
        f"{_mean(local):.1f}% behind the local one, and {_mean(papers):.1f}% if that follows the "
        f"paper's admission rule. Repeating the last label scores {no_change['accuracy']:.1f}%.",
        f"The best accuracy in either table is {_best(study)}. The paper reports about 90%"
        f"{'' if study.is_electricity else ' on electricity'}.",
        "Some of the experiment was scaled down, as the first table says."
        if study.scaled_down
        else "Nothing was scaled down.",
    ]
