"""Whether learners differ, in tables and words: ranks, Wilcoxon's test and Bayesian tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from mdem_ref.base.errors import plural
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.statistics import (
    CORRECTED_T_TEST,
    FEWEST_DATASETS,
    Outcome,
    Posterior,
    Ranking,
    datasets_for_wilcoxon,
)
from mdem_ref.reporting.charts.comparison import critical_difference_chart
from mdem_ref.reporting.document import Best, Chart, Table, count, fixed, in_words, p_value
from mdem_ref.reporting.table_options import Column, TableOptions
from mdem_ref.reporting.tables.parts import LEARNER, at_noise, column_notes, decimals, table_of

_OUTCOMES: dict[Outcome, str] = {"win": "wins", "tie": "ties", "loss": "losses"}
_FEW_DATASETS = 10

_PROBABILITIES = ["P(better)", "P(equivalent)", "P(worse)", "Verdict"]
_MOST_ROWS_UNASKED = 60


def withheld(level: Standings) -> str | None:
    """Why there is no test across datasets, if there is none."""
    if (ranking := level.ranking) is None:
        return "Nothing is ranked: that takes a dataset on which two or more learners all finished."
    if ranking.testable:
        return None
    return (
        "Friedman's test, Holm's comparisons and the critical-difference diagram are withheld: "
        f"they need {ranking.datasets_needed} datasets with a result for every learner, and there "
        f"{'is' if len(ranking.datasets) == 1 else 'are'} {len(ranking.datasets)}."
    )


def rank_diagram(levels: Sequence[Standings]) -> Chart | None:
    """The critical-difference diagram of the levels that have enough datasets, if any has."""
    rankings = {
        f"{plural(len(r.datasets), 'dataset')}{at_noise(level.noise)}; "
        f"Nemenyi's test at {level.alpha:g}": r
        for level in levels
        if (r := level.ranking) and r.testable
    }
    return critical_difference_chart(rankings) if rankings else None


def summary_table(level: Standings, options: TableOptions) -> Table:
    """Ranks, wins and losses across datasets. With nothing to count, it has notes but no rows."""
    means, verdicts = level.ranking.mean_ranks if level.ranking else {}, _verdicts(level)
    adjusted = level.ranking.holm_against(level.reference) if level.ranking else {}
    rows = []
    for label in dict.fromkeys([*means, *level.labels]):
        tally = level.outcomes(label)
        row: dict[str, Any] = {name: tally[outcome] for outcome, name in _OUTCOMES.items() if tally}
        if rank := means.get(label):
            row["mean_rank"] = Best(fixed(rank, 2)) if rank == min(means.values()) else rank
        if label in verdicts:
            row |= {"holm_p": adjusted[label], "verdict": verdicts[label]}
        if row:
            rows.append({LEARNER.name: label, **row})
    columns = options.chosen(summary_columns(level))
    notes = [*_ranking_notes(level), *column_notes(columns)]
    return table_of(f"Across datasets{at_noise(level.noise)}", [LEARNER, *columns], rows, notes)


def summary_columns(level: Standings) -> list[Column]:
    columns = [Column("mean_rank", "Mean rank", decimals(2))]
    if verdicts := _verdicts(level):
        note = (
            f"Holm p is for the difference in mean rank from {level.reference}, adjusted for "
            f"{plural(len(verdicts), 'comparison')}."
        )
        columns += [Column("holm_p", "Holm p", p_value, note), Column("verdict", "Verdict")]
    if any(map(level.outcomes, level.labels)):
        note = f"Wins, ties and losses count datasets, by the marks against {level.reference}."
        columns += [Column(name, name.capitalize(), str, note) for name in _OUTCOMES.values()]
    return columns


def pair_tables(level: Standings) -> list[Table]:
    tallies = {a: [level.outcomes(a, b) for b in level.rivals] for a in level.rivals}
    if not any(map(any, tallies.values())):
        return []
    rows = [[label, *map(_triple, row)] for label, row in tallies.items()]
    title = f"Wins/ties/losses of the row against the column{at_noise(level.noise)}"
    return [Table(title, ["Learner", *level.rivals], rows)]


def ranking_conclusion(level: Standings) -> str:
    if (ranking := level.ranking) is None:
        return withheld(level) or ""
    means = ranking.mean_ranks
    first = [label for label in means if means[label] == min(means.values())]
    datasets = ranking.datasets
    place = datasets[0] if len(datasets) == 1 else plural(len(datasets), "dataset")
    sentences = [
        f"On {place}{at_noise(level.noise)}, {in_words(first)} "
        f"{'ranks' if len(first) == 1 else 'rank'} best of {len(means)} learners, "
        f"with a mean rank of {means[first[0]]:.2f}."
    ]
    if not ranking.testable:
        sentences.append("That is too few datasets to say that the order would hold on others.")
    elif not ranking.differs:
        sentences.append(f"But the order could be chance (Friedman's test, {_p_is(ranking)}).")
    else:
        sentences.append(f"The learners do differ (Friedman's test, {_p_is(ranking)}).")
        verdicts = _verdicts(level)
        for word in ("better", "worse"):
            if found := in_words([label for label in verdicts if verdicts[label] == word]):
                sentences.append(f"Significantly {word} than {level.reference}: {found}.")
        if set(verdicts.values()) == {"unproven"}:
            sentences.append(f"But none is shown to be better or worse than {level.reference}.")
    return " ".join([*sentences, *_left_out(level, ranking)])


def _verdicts(level: Standings) -> dict[str, str]:
    if (ranking := level.ranking) is None:
        return {}
    means, verdicts = ranking.mean_ranks, {}
    for label, adjusted in ranking.holm_against(level.reference).items():
        direction = "better" if means[label] < means[level.reference] else "worse"
        verdicts[label] = direction if ranking.differs and adjusted <= level.alpha else "unproven"
    return verdicts


def _ranking_notes(level: Standings) -> Iterator[str]:
    if ranking := level.ranking:
        baselines = ", without the baselines" if level.rivals != level.labels else ""
        yield f"Ranks are over {plural(len(ranking.datasets), 'dataset')}{baselines}; 1 is best."
        yield from _left_out(level, ranking)
    if reason := withheld(level):
        yield reason
    elif ranking:
        rough = len(ranking.datasets) < _FEW_DATASETS
        yield (
            f"Friedman's test: chi-squared {ranking.friedman[0]:.2f} with "
            f"{plural(len(ranking.learners) - 1, 'degree')} of freedom, {_p_is(ranking)}"
            f"{f' (rough below {_FEW_DATASETS} datasets)' * rough}. "
            f"{'The learners differ' if ranking.differs else 'The order could be chance'}. "
            f"The critical difference in mean rank is {ranking.critical_difference:.2f}."
        )
        if level.reference not in ranking.learners:
            yield f"There are no Holm comparisons, as {level.reference} is not ranked."


def _left_out(level: Standings, ranking: Ranking) -> Iterator[str]:
    if learners := [label for label in level.rivals if label not in ranking.learners]:
        yield f"Not ranked, having no result at all: {in_words(learners)}."
    if datasets := [name for name in level.datasets if name not in ranking.datasets]:
        yield f"Left out of the ranks, as some learner has no result there: {in_words(datasets)}."


def _triple(tally: Counter[Outcome]) -> str:
    return "/".join(str(tally[outcome]) for outcome in _OUTCOMES) if tally else ""


def _p_is(ranking: Ranking) -> str:
    text = p_value(ranking.friedman[1])
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def pairwise_tables(level: Standings, options: TableOptions) -> tuple[list[Table], list[Table]]:
    """The tests' tables that are asked for; and the others that have figures, for the appendix."""
    bayes = options.bayes or options.rope is not None
    tables = [(options.wilcoxon, _wilcoxon_table(level)), (bayes, _t_test_table(level))]
    if len(level.datasets) > 1:
        tables.append((bayes, _signed_rank_table(level)))
    asked = [table for is_asked, table in tables if is_asked]
    others = [table for is_asked, table in tables if not is_asked]
    return asked, [table for table in others if 0 < len(table.rows) <= _MOST_ROWS_UNASKED]


def _wilcoxon_table(level: Standings) -> Table:
    title = _title("Wilcoxon's signed-rank test", level)
    if not level.wilcoxon:
        return _withheld(title, _too_few(level))
    rows = []
    for label, test in level.wilcoxon.items():
        adjusted = level.wilcoxon_holm[label]
        direction = "better" if test.ahead > test.behind else "worse"
        sums = map(count, (len(level.dataset_leads[label]), test.ahead, test.behind))
        verdict = direction if adjusted <= level.alpha else "unproven"
        rows.append([label, *sums, p_value(test.p_value), p_value(adjusted), verdict])
    notes = [
        f"The test ranks the datasets by the size of the difference in {level.metric.name}, and "
        "asks whether the ranks of a learner's wins (R+) and losses (R-) are too unequal for "
        f"chance. Holm p allows for {plural(len(rows), 'comparison')}, and gives the verdict at "
        f"{level.alpha:g}.",
        *_untested(level),
    ]
    most = max(map(len, level.dataset_leads.values()))
    if most < datasets_for_wilcoxon(len(rows), level.alpha):
        notes.append(f"With {most} datasets, even a win on all of them could not be significant.")
    header = ["Learner", "Datasets", "R+", "R-", "p", "Holm p", "Verdict"]
    return Table(title, header, rows, notes, (0, 6))


def _t_test_table(level: Standings) -> Table:
    title = _title("Bayesian correlated t-test", level)
    if level.paired_test != CORRECTED_T_TEST:
        reason = level.paired_test.why_none or "it needs the results of several folds"
        return _withheld(title, f"It is withheld: {reason}.")
    rows = [
        [row.dataset, row.label, *_cells(posterior, level)]
        for row in level.rows
        if (posterior := level.posterior(row))
    ]
    if not rows:
        return _withheld(title, f"No row could be tested against {level.reference}.")
    notes = _explained("From the folds of one dataset, the test gives", "on average", level)
    header = ["Dataset", "Learner", *_PROBABILITIES]
    if len(level.datasets) == 1:
        return Table(title, header[1:], [row[1:] for row in rows], notes, (0, 4))
    return Table(title, header, rows, notes, (0, 1, 5))


def _signed_rank_table(level: Standings) -> Table:
    title = _title("Bayesian signed-rank test", level)
    if not level.signed_rank:
        return _withheld(title, _too_few(level))
    rows = [[label, *_cells(posterior, level)] for label, posterior in level.signed_rank.items()]
    notes = _explained("From all the datasets, the test gives", "most often", level)
    return Table(title, ["Learner", *_PROBABILITIES], rows, [*notes, *_untested(level)], (0, 4))


def _title(test: str, level: Standings) -> str:
    return f"{test} against {level.reference}{at_noise(level.noise)}"


def _withheld(title: str, reason: str) -> Table:
    return Table(title, [], [], [reason])


def _too_few(level: Standings) -> str:
    return (
        f"It is withheld: it needs {FEWEST_DATASETS} datasets with a result for "
        f"{level.reference} and for another learner that is no baseline."
    )


def _untested(level: Standings) -> list[str]:
    tested = {level.reference, *level.dataset_leads}
    names = in_words([label for label in level.rivals if label not in tested])
    return [f"Not tested, having too few results: {names}."] if names else []


def _cells(posterior: Posterior, level: Standings) -> Sequence[str]:
    sure = (word for word, p in posterior._asdict().items() if p >= 1 - level.alpha)
    return [*(fixed(p, 3) for p in posterior), next(sure, "undecided")]


def _explained(opening: str, where: str, level: Standings) -> list[str]:
    unit = (" point" if level.rope == 1 else " points") * level.metric.per_cent
    return [
        f"{opening} the probabilities that a learner is {where} better than {level.reference}, "
        f"equivalent to it (within {level.rope:g}{unit} of its {level.metric.name}), or worse. "
        f"A verdict needs a probability of {1 - level.alpha:g}."
    ]
