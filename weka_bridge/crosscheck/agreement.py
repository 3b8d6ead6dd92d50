"""The same rows in Python and in Weka, and whether the two sides agree about them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.schema import Examples
from mdem_ref.data.selection import Selection, select
from mdem_ref.evaluation.splits import Folds
from mdem_ref.io.dataset import concatenate
from mdem_ref.io.formats import without_gz
from mdem_ref.io.lines import locate
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_whole
from mdem_ref.learners.texts import with_dates
from mdem_ref.reporting.document import Document, Table
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import plain_errors, to_instances, values_and_weights

TOLERANCE = 1e-6  # For probabilities, which the two languages round differently.


@dataclass(frozen=True)
class Agreement:
    """What one check found, at one setting and on one file."""

    dataset: str
    check: str
    setting: str
    between: str
    rows: int
    answers: int = 0
    differing: int = 0
    problem: str | None = None  # The first difference, or why there are no answers.

    def of(self, answers: Mapping[str, Any], file_rows: Ints, words: Sequence[str] = ()) -> Self:
        """With the number of rows on which the sides differ, and the first of them.

        Each side gives each row a code, which `words` spells, or else some figures.
        """
        sides = np.atleast_3d(list(answers.values()))
        differ = ~np.isclose(sides, sides[0], rtol=0, atol=TOLERANCE, equal_nan=True).all(axis=0)
        counted = replace(self, answers=len(file_rows), differing=int(differ.any(axis=1).sum()))
        if not counted.differing:
            return counted
        row, column = np.argwhere(differ)[0]
        values = (words[int(each)] if words else f"{each:.8g}" for each in sides[:, row, column])
        said = ", ".join(map("{} says {}".format, answers, values))
        return replace(counted, problem=f"row {file_rows[row] + 1} is the first to differ: {said}")


def file_result(agreements: Sequence[Agreement]) -> str:
    """One file's agreements in a line."""
    name, problems = agreements[0].dataset, [each for each in agreements if each.problem]
    if not problems:
        return f"{name}: all {sum(each.answers for each in agreements):,} answers agree."
    count, first = f"{len(problems)} of {len(agreements)}", problems[0]
    return f"{name}: {count} checks failed. With {first.setting}, {first.problem}."


def crosscheck_document(agreements: Sequence[Agreement], method: Sequence[str]) -> Document:
    rows = []
    for key, group in groupby(agreements, lambda a: (a.dataset, a.check, a.between)):
        parts = list(group)
        differing = sum(part.differing for part in parts)
        failed = not differing and any(part.problem for part in parts)
        counts = (parts[0].rows, sum(part.answers for part in parts))
        rows.append([*key, *(f"{n:,}" for n in counts), "failed" if failed else f"{differing:,}"])
    problems = [f"{a.dataset}, {a.setting}: {a.problem}." for a in agreements if a.problem]
    verdict = problems or [f"All {sum(a.answers for a in agreements):,} answers agree."]
    header = ("Dataset", "Check", "Between", "Rows", "Answers", "Differ")
    table = Table("Crosscheck", header, rows, [*method, *verdict], text_columns=(0, 1, 2))
    return Document(table.title, [table], [asdict(each) for each in agreements])


@dataclass(frozen=True)
class Sample:
    """Rows as our Examples and as a weka.core.Instances."""

    examples: Examples
    instances: Any
    file_rows: Ints  # Where each row is among the file's, from 0.

    def blank(self, check: str, setting: str, between: str) -> Agreement:
        """An agreement about these rows that has no answers yet."""
        return Agreement(self.examples.schema.name, check, setting, between, len(self.examples))

    def numbered(self) -> Any:
        """The instances, with each one's position in a last, string attribute. Filters skip it."""
        instances = java_class("weka.core.Instances")(self.instances)
        last, no_labels = instances.numAttributes(), java_class("java.util.List") @ None
        numbers = java_class("weka.core.Attribute")("position in the crosscheck", no_labels)
        instances.insertAttributeAt(numbers, last)
        for position, row in enumerate(instances):
            row.setValue(last, str(position))
        return instances

    def with_dates(self) -> Self:
        """With the file's dates as dates, which our own schemes take."""
        rows = with_dates(self.examples, self.examples.schema)
        is_same = rows.schema == self.examples.schema
        return self if is_same else replace(self, instances=to_instances(rows))

    def leading(self, count: int, seed: int) -> Self:
        """The first rows after Weka's shuffle, since a sorted file starts with a single class."""
        if count >= len(self.examples):
            return self
        halves = Folds(self.examples.y, 2, seed, stratify=False)
        rows = np.concatenate([test for _, test in halves])[:count]
        instances = java_class("weka.core.Instances")(self.instances, count)
        for row in rows.tolist():
            instances.add(self.instances.instance(row))
        return type(self)(self.examples.take(rows), instances, self.file_rows[rows])


@dataclass(frozen=True)
class DataFile:
    """A file that mdem-ref has read. Making one needs no Java, so bad input is refused at once."""

    path: str
    selection: Selection
    examples: Examples

    @classmethod
    def read(cls, path: str, options: ReadOptions) -> Self:
        dataset = concatenate(list(read_whole(path, options)))
        selection = select(dataset, options)
        return cls(path, selection, selection.examples(dataset))

    def with_weka(self) -> tuple[Sample, Agreement | None]:
        """The sample, and for an ARFF file whether Weka's own reader agrees with ours.

        If it does not, or the file is of another format, Weka is given our rows.
        """
        rows = self.examples
        ours = Sample(rows, to_instances(rows), np.arange(len(rows)))
        if without_gz(self.path).suffix.lower() != ".arff":
            return ours, None
        blank = ours.blank("reading", "reading", "Python, Weka")
        try:
            with plain_errors():
                theirs = self._read_by_weka()
        except RuntimeError as error:
            return ours, replace(blank, problem=f"Weka cannot read it: {str(error).rstrip('.')}")
        if len(theirs) != len(rows):
            return ours, replace(blank, problem=f"Weka finds {len(theirs):,} rows")
        agreement = _compare_cells(ours.instances, theirs, replace(blank, answers=len(rows)))
        # Many of Weka's learners refuse dates, which `mdem compare` hands them as numbers.
        has_dates = theirs.checkForAttributeType(java_class("weka.core.Attribute").DATE)
        usable = not (agreement.problem or has_dates)
        return replace(ours, instances=theirs) if usable else ours, agreement

    def _read_by_weka(self) -> Any:
        loader = java_class("weka.core.converters.ArffLoader")()
        loader.setSource(java_class("java.io.File")(str(locate(self.path).resolve())))
        instances = loader.getDataSet()
        instances.setClassIndex(self.selection.target)
        used = {*self.selection.columns, self.selection.target}
        for column in sorted(set(range(instances.numAttributes())) - used, reverse=True):
            instances.deleteAttributeAt(column)
        return instances


def _compare_cells(ours: Any, theirs: Any, blank: Agreement) -> Agreement:
    a, b = values_and_weights(ours), values_and_weights(theirs)
    differ = (a != b) & ~(np.isnan(a) & np.isnan(b))
    if not differ.any():
        return blank
    row, column = np.argwhere(differ)[0].tolist()
    name = ours.attribute(column).name() if column < ours.numAttributes() else "the weight"
    problem = (
        f"row {row + 1} is the first to differ: for {name}, "
        f"Python reads {a[row, column]} and Weka {b[row, column]}"
    )
    return replace(blank, differing=int(differ.any(axis=1).sum()), problem=problem)
