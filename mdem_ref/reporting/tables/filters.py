"""Whether filtering helps each learner, and how well each filter finds the flipped labels."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from mdem_ref.base.errors import plural
from mdem_ref.evaluation.result_frames import data_frame
from mdem_ref.evaluation.results import mean
from mdem_ref.evaluation.standings import FilterEffect, Standings, is_best
from mdem_ref.evaluation.statistics import FEWEST_DATASETS, datasets_for_wilcoxon
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.document import Best, Table, fixed, in_words, over_datasets, p_value
from mdem_ref.reporting.table_options import Column
from mdem_ref.reporting.tables.parts import MARKS, at_noise, decimals, learner_notes, table_of

_FINDING = {"noise_precision": "Precision", "noise_recall": "Recall", "noise_f1": "F1"}


def gain_tables(levels: Sequence[Standings]) -> list[Table]:
    """Filters by learners, for each noise level at which a learner also ran with no filter."""
    return [_gain_table(level) for level in levels if level.filter_effects]


def _gain_table(level: Standings) -> Table:
    effects, metric = level.filter_effects, level.metric

    def cell(learner: str, effect: FilterEffect) -> str:
        if not effect.gains:
            return "n/a"
        details = [f"{effect.wins}/{effect.losses}"] * (len(level.datasets) > 1)
        details += [] if math.isnan(effect.holm_p) else [p_value(effect.holm_p)]
        text = f"{effect.mean_gain:+z.{metric.digits}f}"
        text += f" ({', '.join(details)}) {MARKS[effect.outcome]}".rstrip() if details else ""
        rivals = [0, *(metric.sign * other.mean_gain for other in effects[learner].values())]
        return Best(text) if is_best(metric.sign * effect.mean_gain, rivals) else text

    plain = (mean(row.judged[metric.key] for row in level.column(name)) for name in effects)
    rows = [[NO_FILTER, *(fixed(figure, metric.digits) for figure in plain)]]
    for name in next(iter(effects.values())):
        rows.append([name, *(cell(learner, own[name]) for learner, own in effects.items())])
    title = f"Gain in {metric.name} over no filter{at_noise(level.noise)}"
    header = ["Filter", *effects]
    notes = [*learner_notes(level, level.rows, tuning=False), *_gain_notes(level)]
    return Table(title, header, rows, notes, range(len(header)), is_matrix=True)


def _gain_notes(level: Standings) -> Iterator[str]:
    metric, datasets = level.metric, len(level.datasets)
    effects = [effect for own in level.filter_effects.values() for effect in own.values()]
    honest = ", by the honest figure where there is one" * any(row.honest for row in level.rows)
    yield (
        f"The row {NO_FILTER} is the {metric.name} with no filter, and the others are the change "
        f"in it{', in points' * metric.per_cent}, {over_datasets(level.datasets)}{honest}."
        + " Lower is better."
        * (metric.sign < 0)
    )
    if any(len(effect.gains) < datasets for effect in effects):
        yield "A gain leaves out any dataset that lacks one of its two results."
    brackets = ["the datasets won/lost"] * (datasets > 1)
    if is_tested := any(not math.isnan(effect.holm_p) for effect in effects):
        test = "Wilcoxon's signed-rank test" if datasets > 1 else f"the {level.paired_test.name}"
        brackets.append(f"the p of {test}, with Holm's adjustment for the learner's filters")
    if brackets:
        yield f"In brackets: {', and '.join(brackets)}."
    if reason := _too_few(level):
        yield reason
    elif is_tested:
        yield f"Marks + and -: significantly better and worse than no filter, at {level.alpha:g}."
    elif reason := level.paired_test.why_none:
        yield f"No gain is tested for significance: {reason}."


def _too_few(level: Standings) -> str | None:
    """Says so if no test over the datasets could be significant."""
    families = [list(own.values()) for own in level.filter_effects.values()]
    most = max(len(effect.gains) for own in families for effect in own)
    tested = (sum(len(effect.gains) >= FEWEST_DATASETS for effect in own) for own in families)
    filters = min(filter(None, tested), default=len(families[0]))
    if len(level.datasets) == 1 or most >= (needed := datasets_for_wilcoxon(filters, level.alpha)):
        return None
    return (
        f"There are too few datasets to prove anything: with {plural(filters, 'filter')}, "
        f"significance at {level.alpha:g} takes at least {needed}, not {most}."
    )


def gain_conclusions(levels: Sequence[Standings]) -> Iterator[str]:
    for level in (level for level in levels if level.filter_effects):
        effects = level.filter_effects
        found = [
            f"{name} {verb} {in_words(learners)}"
            for outcome, verb in (("win", "helps"), ("loss", "harms"))
            for name in next(iter(effects.values()))
            if (learners := [n for n, own in effects.items() if own[name].outcome == outcome])
        ]
        verdict = "; ".join(found) or "no filter is shown to help or harm a learner"
        yield f"Filtering{at_noise(level.noise)}: {verdict}. {_too_few(level) or ''}".strip()


def detection_tables(levels: Sequence[Standings]) -> list[Table]:
    """One table with a row for each noise level and filter, or none if there is no filter."""
    noises = [level.noise for level in levels]
    figures = [
        {"noise": level.noise.name_beside(noises), "filter": row.filter, "dataset": row.dataset}
        | {name: row.judged[name] for name in ("purged", *_FINDING)}
        for level in levels
        for row in level.rows
        if row.judged.purge
    ]
    if not figures:
        return []
    by_dataset = data_frame(figures).groupby(["noise", "filter", "dataset"], sort=False).mean()
    means = by_dataset.groupby(["noise", "filter"], sort=False).mean().reset_index()
    columns = [
        Column("filter", "Filter"),
        Column("purged", "Purged %", lambda x: fixed(100 * x, 1)),
    ]
    notes = ["Each figure is a mean over the datasets that have it."]
    if any(level.noise for level in levels):
        finding = (Column(name, heading, decimals(3, "")) for name, heading in _FINDING.items())
        columns = [Column("noise", "Noise"), *columns, *finding]
        notes.append("Precision, recall and F1 are at finding the rows that were given noise.")
    rows: Any = means.to_dict("records")
    return [table_of("Training rows that the filters purged", columns, rows, notes)]
