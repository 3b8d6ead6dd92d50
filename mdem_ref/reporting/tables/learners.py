"""Notes on the learners of a table: what their names stand for, and how MDEM was tested."""

import re
from collections.abc import Sequence

from mdem_ref.core.errors import install_hint
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.reporting.document import grouped, in_words

_PUBLISHED_MDEM = re.compile(r"(mdem\d+|(weka\.classifiers\.misc\.)?mdem)(\s|$)", re.IGNORECASE)


def learner_notes(standings: Standings, rows: Sequence[LearnerResult]) -> list[str]:
    return [*_legend(rows), *_evolving_notes(standings, rows), *_interpreted_notes(rows)]


def _interpreted_notes(rows: Sequence[LearnerResult]) -> list[str]:
    slowed = {row.label: None for row in rows if any(each.interpreted for each in row.records)}
    note = (
        f"{in_words(list(slowed))} ran interpreted, which takes longer than the algorithm needs. "
        f"For compiled times, {install_hint('fast')}."
    )
    return [note] if slowed else []


def _legend(rows: Sequence[LearnerResult]) -> list[str]:
    specs = {row.learner: row.spec for row in rows if row.spec and row.spec != row.learner}
    entries = "; ".join(f"{name} = {spec}" for name, spec in specs.items())
    return [f"Learners: {entries}."] if specs else []


def _evolving_notes(standings: Standings, rows: Sequence[LearnerResult]) -> list[str]:
    """Whether MDEM learned from the test rows, which can move its figures by several points."""
    mdem = (r for r in rows if r.evolves is not None or _PUBLISHED_MDEM.match(r.spec or r.learner))
    groups = grouped((row.evolves, row.learner) for row in mdem)
    if groups and standings.design and standings.design.command == "stream":
        return ["MDEM learned from the rows' labels, and not from its own predictions."]
    # "MDEM" alone would seem to take in mdem-auto, which never learns from test rows.
    relatives = (row for row in rows if not any(row.learner in names for names in groups.values()))
    by_name = len(groups) > 1 or any("mdem" in (r.spec or r.learner).lower() for r in relatives)
    sentences = []
    for evolves, names in groups.items():
        subject = in_words(names) if by_name else "MDEM"
        its, was = ("their", "were") if by_name and len(names) > 1 else ("its", "was")
        if evolves is None:
            sentences.append(f"It is not recorded whether {subject} learned from the test rows.")
        elif evolves:
            sentences.append(f"{subject} learned from the test rows, by {its} own predictions.")
        else:
            sentences.append(f"{subject} {was} frozen, and did not learn from the test rows.")
    return [" ".join(sentences)] if sentences else []
