"""How learners stand across datasets, as tables and in words."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from mdem_ref.core.wording import plural
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.statistics.paired import Outcome
from mdem_ref.evaluation.statistics.ranking import Ranking
from mdem_ref.reporting.document import Best, Table, fixed, in_words, p_value
from mdem_ref.reporting.table_options import Column, TableOptions
from mdem_ref.reporting.tables.parts import LEARNER, at_noise, column_notes, decimals, table_of

_OUTCOMES: dict[Outcome, str] = {"win": "wins", "tie": "ties", "loss": "losses"}
_FEW_DATASETS = 10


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
