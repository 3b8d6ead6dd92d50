"""What is compared. Python's side is `mdem compare`, and Java's is Weka's own Evaluation."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError, DataWarning
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.run import run_comparison
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.options import CompareOptions
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.splits import Folds
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.registry import create_learner
from mdem_ref.runtime.threads import ThreadPool
from weka_bridge.crosscheck.agreement import Agreement, DataFile, Sample
from weka_bridge.crosscheck.schemes import ClassifierScheme, FilterScheme
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import plain_errors
from weka_bridge.learners.learner import WekaLearner
from weka_bridge.learners.provider import PAPERS_LEARNERS
from weka_bridge.plugin import MDEM_CLASS

# More epochs would test nothing more, and take most of the time.
DEFAULT_LEARNERS = tuple("MLP -N 10" if name == "MLP" else name for name in PAPERS_LEARNERS)
_SIDES = "Python, Java"


@dataclass(frozen=True)
class Crosscheck:
    """The checks that one command asks for."""

    design: CrossValidation
    schemes: Sequence[ClassifierScheme | FilterScheme]
    learners: Sequence[str]
    weka_rows: int

    def run(self, files: Sequence[DataFile], progress: Progress) -> Iterator[list[Agreement]]:
        """Yields each file's agreements as soon as its last check ends."""
        # Whatever has to be refused is refused before the first slow check.
        # Leaks between folds inflate both sides alike, so their warnings would only distract.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            for file in files:
                self.design.check(file.examples, [])
        for spec in self.learners:
            _weka_classifier(spec)
        tasks = [list(self._tasks(file)) for file in files]
        done, total = 0, sum(map(len, tasks))
        # A thread leaves this one free to hear Ctrl-C while Java works.
        with ThreadPool(1) as pool:
            for of_one_file in tasks:
                agreements = []
                for agreement in pool.results([(task() for task in of_one_file)]):
                    agreements.append(agreement)
                    progress(done := done + 1, total)
                yield agreements

    def method(self) -> list[str]:
        schemes = " ".join(f"{scheme.name} runs {scheme.summary}." for scheme in self.schemes)
        return [
            f"Predictions are from {self.design.folds} folds with seed {self.design.seed}. "
            f"{schemes}",
            f"{', '.join(self.learners)} run on up to {self.weka_rows:,} leading rows after "
            "Weka's shuffle (--weka-rows).",
        ]

    def _tasks(self, file: DataFile) -> Iterator[Callable[[], Agreement]]:
        whole, reading = file.with_weka()
        if reading:
            yield lambda: reading
        dated = whole.with_dates()
        for scheme in self.schemes:
            is_filter = isinstance(scheme, FilterScheme)
            check: Callable[..., Agreement] = self._filter if is_filter else self._classifier
            yield from (partial(check, scheme, dated, spec) for spec in scheme.settings)
            if isinstance(scheme, FilterScheme):
                for spec in scheme.before_mdem:
                    yield partial(self._filtered_mdem, scheme, whole, spec)
                if scheme.annotations:
                    for spec in scheme.settings:
                        yield partial(_annotations, scheme, dated, spec)
        if self.weka_rows:
            sample = self._leading(whole, self.weka_rows)
            for spec in self.learners:
                yield partial(self._weka_learner, sample, spec)

    def _leading(self, whole: Sample, count: int) -> Sample:
        sample = whole.leading(count, self.design.seed)
        try:
            self.design.check(sample.examples, [])
        except DataError:
            raise DataError(
                f"{count} rows are too few for {self.design.folds} folds of two classes or more. "
                "Raise --weka-rows, or set it to 0 to leave that check out.",
                whole.examples.schema.name,
            ) from None
        return sample

    def _classifier(self, scheme: ClassifierScheme, sample: Sample, spec: str) -> Agreement:
        java = _scheme(scheme.java_class, scheme.settings[spec])
        blank, lineup = sample.blank(scheme.name, spec, _SIDES), self.design.lineup(spec)
        return self._cross_validate(sample, blank, lineup, java, scheme.probabilities)

    def _filtered_mdem(self, scheme: FilterScheme, sample: Sample, spec: str) -> Agreement:
        options = f'-F "{scheme.java_class} {scheme.settings[spec]}" -W {MDEM_CLASS} -- -M 2'
        java = _scheme("weka.classifiers.meta.FilteredClassifier", options)
        blank = sample.blank(f"{scheme.name} + MDEM", f"mdem2 + {spec}", _SIDES)
        return self._cross_validate(sample, blank, self.design.lineup("mdem2", spec), java)

    def _weka_learner(self, sample: Sample, spec: str) -> Agreement:
        blank = sample.blank("learners", spec, "compare, Weka")
        return self._cross_validate(sample, blank, self.design.lineup(spec), _weka_classifier(spec))

    def _cross_validate(
        self,
        sample: Sample,
        blank: Agreement,
        lineup: Sequence[Entry],
        java: Any,
        probabilities: bool = False,
    ) -> Agreement:
        our_side, their_side = blank.between.split(", ")
        comparison = run_comparison(
            [sample.examples], lineup, self.design, CompareOptions(predictions=True, jobs=1)
        )
        ours = comparison.rows[-1]
        if ours.error:
            return replace(blank, problem=f"{our_side} failed: {ours.error.rstrip('.')}")
        try:
            with plain_errors():
                theirs = java_class("weka.classifiers.Evaluation")(sample.instances)
                random = java_class("java.util.Random")(self.design.seed)
                theirs.crossValidateModel(java, sample.instances, self.design.folds, random)
        except RuntimeError as error:
            return replace(blank, problem=f"{their_side} failed: {str(error).rstrip('.')}")

        made = [record.tally.answers for record in ours.records]
        predicted = np.array([each.predicted() for each in theirs.predictions()])
        answers = {
            our_side: np.concatenate([fold.prediction.codes for fold in made]),
            their_side: np.nan_to_num(predicted, nan=NO_LABEL),
        }
        file_rows = sample.file_rows[np.concatenate([fold.rows for fold in made])]
        words = [*map(repr, sample.examples.schema.classes), "no class"]
        found = blank.of(answers, file_rows, words)
        if probabilities and not found.problem:
            scores = np.concatenate([fold.prediction.scores for fold in made])
            distributions = np.array([each.distribution() for each in theirs.predictions()])
            found = blank.of({our_side: scores, their_side: distributions}, file_rows)
        return replace(found, problem=found.problem or _different_figure(ours, theirs))

    def _filter(self, scheme: FilterScheme, sample: Sample, spec: str) -> Agreement:
        """Verdicts on the rows in order, and on each training fold."""
        rows, parsed = sample.examples, FilterSpec.parse(spec)
        folds = Folds(rows.y, self.design.folds, self.design.seed)
        passes = [np.arange(len(rows)), *(train for train, _ in folds)]
        answers: dict[str, list[bool]] = {"Python": [], "Java": []}
        java, numbered = _scheme(scheme.java_class, scheme.settings[spec]), sample.numbered()
        for order in passes:
            answers["Python"] += parsed.start(rows.schema).keep(rows.take(order)).tolist()
            answers["Java"] += _kept_by(java, numbered, order)
        file_rows = sample.file_rows[np.concatenate(passes)]
        return sample.blank(scheme.name, spec, _SIDES).of(answers, file_rows, ("purge", "keep"))


def _annotations(scheme: FilterScheme, sample: Sample, spec: str) -> Agreement:
    assert scheme.annotations
    java = _scheme(scheme.java_class, f"{scheme.settings[spec]} -A annotate")
    java.setInputFormat(sample.instances)
    output = java_class("weka.filters.Filter").useFilter(sample.instances, java)
    added = range(sample.instances.numAttributes(), output.numAttributes())
    theirs = np.column_stack([output.attributeToDoubleArray(column) for column in added])
    answers = {"Python": scheme.annotations(spec, sample.examples), "Java": theirs}
    return sample.blank(f"{scheme.name} chances", spec, _SIDES).of(answers, sample.file_rows)


def _different_figure(ours: LearnerResult, theirs: Any) -> str | None:
    figures = {
        "accuracy": (ours["accuracy"], float(theirs.pctCorrect())),
        "kappa": (ours["kappa"], float(theirs.kappa())),
    }
    for name, (a, b) in figures.items():
        if not math.isclose(a, b, rel_tol=0, abs_tol=1e-9):
            return f"the predictions agree, but our {name} is {a} and Weka's is {b}"
    return None


def _kept_by(java: Any, numbered: Any, order: Ints) -> list[bool]:
    """Whether each row comes out of a Weka filter, be it one that needs the whole batch first."""
    java.setInputFormat(numbered)
    for row in order.tolist():
        java.input(numbered.instance(row))
    java.batchFinished()
    last = numbered.numAttributes() - 1
    kept = {int(str(row.stringValue(last))) for row in iter(java.output, None)}
    return [row in kept for row in order.tolist()]


def _scheme(class_name: str, options: str) -> Any:
    scheme = java_class("weka.core.WekaPackageClassLoaderManager").objectForName(class_name)
    scheme.setOptions(java_class("weka.core.Utils").splitOptions(options))
    return scheme


def _weka_classifier(spec: str) -> Any:
    if not isinstance(learner := create_learner(spec), WekaLearner):
        raise DataError(f"{spec} is not a Weka classifier. Our own schemes are always checked.")
    return learner.new_classifier()
