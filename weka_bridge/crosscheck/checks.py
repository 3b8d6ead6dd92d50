"""What is compared. Python's side is `mdem compare`, and Java's is Weka's own Evaluation."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError, DataWarning
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.threads import ThreadPool
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.run import run_comparison
from mdem_ref.evaluation.crossval.weka_folds import Folds
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.options import CompareOptions
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.registry import create_learner
from weka_bridge.crosscheck.agreement import Agreement, first_difference, first_gap
from weka_bridge.crosscheck.sample import DataFile, Sample
from weka_bridge.crosscheck.schemes import ClassifierScheme, FilterScheme
from weka_bridge.jvm import java_class
from weka_bridge.learners.answers import plain_errors
from weka_bridge.learners.learner import WekaLearner
from weka_bridge.learners.provider import PAPERS_LEARNERS
from weka_bridge.plugin import MDEM_CLASS

# More epochs would test nothing more, and take most of the time.
DEFAULT_LEARNERS = tuple("MLP -N 10" if name == "MLP" else name for name in PAPERS_LEARNERS)
_TWO, _THREE = "Python, Java", "reference, Python, Java"


@dataclass(frozen=True)
class Crosscheck:
    design: CrossValidation
    schemes: Sequence[ClassifierScheme | FilterScheme]
    learners: Sequence[str]
    reference_rows: int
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
            f"The reference, for the published methods, takes part on up to "
            f"{self.reference_rows:,} leading rows after Weka's shuffle (--reference-rows), and "
            f"{', '.join(self.learners)} on up to {self.weka_rows:,} (--weka-rows).",
        ]

    def _tasks(self, file: DataFile) -> Iterator[Callable[[], Agreement]]:
        whole, reading = file.with_weka()
        if reading:
            yield lambda: reading
        samples = {_TWO: whole}
        if self.reference_rows and any(scheme.reference for scheme in self.schemes):
            samples[_THREE] = self._leading(whole, self.reference_rows, "--reference-rows")
        for scheme in self.schemes:
            for between, sample in samples.items():
                if between == _THREE and not scheme.reference:
                    continue
                for spec in scheme.settings:
                    if isinstance(scheme, FilterScheme):
                        yield partial(self._filter, scheme, sample, between, spec)
                    else:
                        yield partial(self._classifier, scheme, sample, between, spec)
            if isinstance(scheme, FilterScheme):
                for spec in scheme.before_mdem:
                    yield partial(self._filtered_mdem, scheme, whole, spec)
                if scheme.annotations:
                    for spec in scheme.settings:
                        yield partial(self._annotations, scheme, scheme.annotations, whole, spec)
        if self.weka_rows:
            sample = self._leading(whole, self.weka_rows, "--weka-rows")
            for spec in self.learners:
                yield partial(self._weka_learner, sample, spec)

    def _leading(self, whole: Sample, count: int, option: str) -> Sample:
        sample = whole.leading(count, self.design.seed)
        try:
            self.design.check(sample.examples, [])
        except DataError:
            raise DataError(
                f"{count} rows are too few for {self.design.folds} folds of two classes or more. "
                f"Raise {option}, or set it to 0 to leave that check out.",
                whole.examples.schema.name,
            ) from None
        return sample

    def _classifier(
        self, scheme: ClassifierScheme, sample: Sample, between: str, spec: str
    ) -> Agreement:
        rows, java = sample.examples, _scheme(scheme.java_class, scheme.settings[spec])
        others = {}
        if between == _THREE and scheme.reference:
            folds = [(rows.take(train), rows.take(test)) for train, test in self._folds(rows)]
            exact = [code for fold in folds for code in scheme.reference(spec, *fold)]
            others["reference"] = np.array(exact, dtype=np.int64)
        blank = _blank(sample, scheme.name, spec, between)
        lineup = self.design.lineup(spec)
        return self._cross_validate(sample, blank, lineup, java, others, scheme.probabilities)

    def _annotations(
        self,
        scheme: FilterScheme,
        columns: Callable[[str, Examples], Floats],
        sample: Sample,
        spec: str,
    ) -> Agreement:
        java = _scheme(scheme.java_class, f"{scheme.settings[spec]} -A annotate")
        java.setInputFormat(sample.instances)
        output = java_class("weka.filters.Filter").useFilter(sample.instances, java)
        added = range(sample.instances.numAttributes(), output.numAttributes())
        theirs = np.column_stack([output.attributeToDoubleArray(column) for column in added])
        differing, problem = first_gap(columns(spec, sample.examples), theirs, sample.file_rows)
        blank = _blank(sample, f"{scheme.name} chances", spec, _TWO)
        return replace(blank, answers=len(theirs), differing=differing, problem=problem)

    def _filtered_mdem(self, scheme: FilterScheme, sample: Sample, spec: str) -> Agreement:
        options = f'-F "{scheme.java_class} {scheme.settings[spec]}" -W {MDEM_CLASS} -- -M 2'
        java = _scheme("weka.classifiers.meta.FilteredClassifier", options)
        blank = _blank(sample, f"{scheme.name} + MDEM", f"mdem2 + {spec}", _TWO)
        return self._cross_validate(sample, blank, self.design.lineup("mdem2", spec), java, {})

    def _weka_learner(self, sample: Sample, spec: str) -> Agreement:
        blank = _blank(sample, "learners", spec, "compare, Weka")
        return self._cross_validate(
            sample, blank, self.design.lineup(spec), _weka_classifier(spec), {}
        )

    def _cross_validate(
        self,
        sample: Sample,
        blank: Agreement,
        lineup: Sequence[Entry],
        java: Any,
        others: Mapping[str, Ints],
        probabilities: bool = False,
    ) -> Agreement:
        our_side, their_side = blank.between.split(", ")[-2:]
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
            **others,
            our_side: np.concatenate([fold.prediction.codes for fold in made]),
            their_side: np.nan_to_num(predicted, nan=NO_LABEL).astype(np.int64),
        }
        file_rows = sample.file_rows[np.concatenate([fold.rows for fold in made])]
        words = [*map(repr, sample.examples.schema.classes), "no class"]
        differing, problem = first_difference(answers, file_rows, words)
        if probabilities and not problem:
            differing, problem = first_gap(
                np.concatenate([fold.prediction.scores for fold in made]),
                np.array([each.distribution() for each in theirs.predictions()]),
                file_rows,
            )
        problem = problem or _different_figure(ours, theirs)
        return replace(blank, answers=len(file_rows), differing=differing, problem=problem)

    def _filter(self, scheme: FilterScheme, sample: Sample, between: str, spec: str) -> Agreement:
        """Verdicts on the rows in order and, without the slow reference, on each training fold."""
        rows, parsed = sample.examples, FilterSpec.parse(spec)
        passes = [np.arange(len(rows))]
        answers: dict[str, list[bool]] = {side: [] for side in between.split(", ")}
        if between == _THREE and scheme.reference:
            answers["reference"] = scheme.reference(spec, rows)
        else:
            passes += [train for train, _ in self._folds(rows)]
        java, numbered = _scheme(scheme.java_class, scheme.settings[spec]), sample.numbered()
        for order in passes:
            answers["Python"] += parsed.start(rows.schema).keep(rows.take(order)).tolist()
            answers["Java"] += _kept_by(java, numbered, order)
        codes = {side: np.array(kept, dtype=np.int64) for side, kept in answers.items()}
        file_rows = sample.file_rows[np.concatenate(passes)]
        differing, problem = first_difference(codes, file_rows, ("purge", "keep"))
        blank = _blank(sample, scheme.name, spec, between)
        return replace(blank, answers=len(file_rows), differing=differing, problem=problem)

    def _folds(self, rows: Examples) -> Folds:
        return Folds(rows.y, self.design.folds, self.design.seed)


def _different_figure(ours: LearnerResult, theirs: Any) -> str | None:
    figures = {
        "accuracy": (ours["accuracy"], float(theirs.pctCorrect())),
        "kappa": (ours["kappa"], float(theirs.kappa())),
    }
    for name, (a, b) in figures.items():
        if not math.isclose(a, b, rel_tol=0, abs_tol=1e-9):
            return f"the predictions agree, but our {name} is {a} and Weka's is {b}"
    return None


def _blank(sample: Sample, check: str, setting: str, between: str) -> Agreement:
    return Agreement(sample.examples.schema.name, check, setting, between, len(sample.examples))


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
