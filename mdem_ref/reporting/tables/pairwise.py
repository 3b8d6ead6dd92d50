"""Wilcoxon's test and the Bayesian tests, each of a learner against the reference."""

from collections.abc import Sequence

from mdem_ref.core.wording import plural
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.statistics.bayesian import Posterior
from mdem_ref.evaluation.statistics.paired import CORRECTED_T_TEST
from mdem_ref.evaluation.statistics.ranking import FEWEST_DATASETS
from mdem_ref.reporting.document import Table, count, fixed, in_words, p_value
from mdem_ref.reporting.table_options import TableOptions
from mdem_ref.reporting.tables.parts import at_noise

_PROBABILITIES = ["P(better)", "P(equivalent)", "P(worse)", "Verdict"]
_MOST_ROWS_UNASKED = 60


def pairwise_tables(level: Standings, options: TableOptions) -> tuple[list[Table], list[Table]]:
    """Those that are asked for, and the others that have figures, for the appendix."""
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
    if len(rows) * 0.5 ** (most - 1) > level.alpha:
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
