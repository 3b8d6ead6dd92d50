"""What is compared. Python's side is `mdem compare`, and Java's is Weka's own Evaluation."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mdem_ref import reference
from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.threads import ThreadPool
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.fold import CrossValidation
from mdem_ref.evaluation.crossval.run import Progress, run_comparison
from mdem_ref.evaluation.crossval.weka_folds import Folds
from mdem_ref.evaluation.lineup import Lineup
from mdem_ref.evaluation.results import Result
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.registry import create_learner
from weka_bridge.crosscheck.agreement import Agreement, first_difference
from weka_bridge.crosscheck.sample import DataFile, Sample
from weka_bridge.jvm import java_class
from weka_bridge.learners.answers import plain_errors
from weka_bridge.learners.learner import WekaLearner
from weka_bridge.learners.provider import PAPERS_LEARNERS
from weka_bridge.plugin import IPPM_CLASS, MDEM_CLASS

ORDERS = (1, 2, 3, 4)
# Each filter as `mdem compare` and as Weka spell it. The short windows slide even on a few rows.
FILTERS = {
    "local": "-M local",
    "global": "-M global",
    "local window=20 min_class=2 admit=kept bins=4": "-M local -W 20 -C 2 -A kept -B 4",
    "global window=20 min_class=2 neighbours=5 horizon=30": "-M global -W 20 -C 2 -K 5 -H 30",
}
# More epochs would test nothing more, and take most of the time.
DEFAULT_LEARNERS = tuple("MLP -N 10" if name == "MLP" else name for name in PAPERS_LEARNERS)
_TWO, _THREE = "Python, Java", "reference, Python, Java"


@dataclass(frozen=True)
class Crosscheck:
    design: Design
    learners: Sequence[str]
    reference_rows: int
    weka_rows: int

    def run(self, files: Sequence[DataFile], progress: Progress) -> list[Agreement]:
        # Whatever has to be refused is refused before the first slow check.
        for file in files:
            CrossValidation(file.examples, self.design)
        for spec in self.learners:
            _weka_classifier(spec)
        tasks = [task for file in files for task in self._tasks(file)]
        agreements: list[Agreement] = []
        # A thread leaves this one free to hear Ctrl-C while Java works.
        with ThreadPool(1) as pool:
            for agreement in pool.results([(task() for task in tasks)]):
                agreements.append(agreement)
                progress(len(agreements), len(tasks))
        return agreements

    def method(self) -> list[str]:
        return [
            f"Predictions are from {self.design.folds} folds with seed {self.design.seed}. MDEM "
            f"runs at orders {ORDERS[0]} to {ORDERS[-1]}, frozen and evolving. IPPM runs with "
            "both memories, at its defaults and with a short window.",
            f"The reference takes part on up to {self.reference_rows:,} leading rows after Weka's "
            f"shuffle (--reference-rows), and {', '.join(self.learners)} on up to "
            f"{self.weka_rows:,} (--weka-rows).",
        ]

    def _tasks(self, file: DataFile) -> Iterator[Callable[[], Agreement]]:
        whole, reading = file.with_weka()
        if reading:
            yield lambda: reading
        samples = {_TWO: whole}
        if self.reference_rows:
            samples[_THREE] = self._leading(whole, self.reference_rows, "--reference-rows")
        for between, sample in samples.items():
            for order in ORDERS:
                for evolve in (False, True):
                    yield partial(self._mdem, sample, between, order, evolve)
        for between, sample in samples.items():
            for spec in FILTERS:
                yield partial(self._ippm, sample, between, spec)
        for spec in ("local", "global"):
            yield partial(self._filtered_mdem, whole, spec)
        if self.weka_rows:
            sample = self._leading(whole, self.weka_rows, "--weka-rows")
            for spec in self.learners:
                yield partial(self._weka_learner, sample, spec)

    def _leading(self, whole: Sample, count: int, option: str) -> Sample:
        sample = whole.leading(count, self.design.seed)
        try:
            CrossValidation(sample.examples, self.design)
        except DataError:
            raise DataError(
                f"{count} rows are too few for {self.design.folds} folds of two classes or more. "
                f"Raise {option}, or set it to 0 to leave that check out.",
                whole.examples.schema.name,
            ) from None
        return sample

    def _mdem(self, sample: Sample, between: str, order: int, evolve: bool) -> Agreement:
        spec = f"mdem{order}" if evolve else f"mdem{order} evolve=false"
        java = _scheme(MDEM_CLASS, f"-M {order}" if evolve else f"-M {order} -F")
        others = {}
        if between == _THREE:
            others["reference"] = self._reference_predictions(sample.examples, order, evolve)
        blank = _blank(sample, "MDEM", spec, between)
        return self._cross_validate(sample, blank, Lineup.parse(spec), java, others)

    def _filtered_mdem(self, sample: Sample, spec: str) -> Agreement:
        options = f'-F "{IPPM_CLASS} {FILTERS[spec]}" -W {MDEM_CLASS} -- -M 2'
        java = _scheme("weka.classifiers.meta.FilteredClassifier", options)
        blank = _blank(sample, "IPPM + MDEM", f"mdem2 + {spec}", _TWO)
        return self._cross_validate(sample, blank, Lineup.parse("mdem2", spec), java, {})

    def _weka_learner(self, sample: Sample, spec: str) -> Agreement:
        blank = _blank(sample, "learners", spec, "compare, Weka")
        return self._cross_validate(sample, blank, Lineup.parse(spec), _weka_classifier(spec), {})

    def _cross_validate(
        self,
        sample: Sample,
        blank: Agreement,
        lineup: Lineup,
        java: Any,
        others: Mapping[str, Ints],
    ) -> Agreement:
        our_side, their_side = blank.between.split(", ")[-2:]
        comparison = run_comparison(
            [sample.examples], lineup, self.design, keep_predictions=True, jobs=1
        )
        ours = comparison.standings[-1].result
        if ours.error:
            return replace(blank, problem=f"{our_side} failed: {ours.error.rstrip('.')}")
        try:
            with plain_errors():
                theirs = java_class("weka.classifiers.Evaluation")(sample.instances)
                random = java_class("java.util.Random")(self.design.seed)
                theirs.crossValidateModel(java, sample.instances, self.design.folds, random)
        except RuntimeError as error:
            return replace(blank, problem=f"{their_side} failed: {str(error).rstrip('.')}")

        made = [record.predictions for record in ours.records if record.predictions]
        predicted = np.array([each.predicted() for each in theirs.predictions()])
        answers = {
            **others,
            our_side: np.concatenate([fold.predicted for fold in made]),
            their_side: np.nan_to_num(predicted, nan=NO_LABEL).astype(np.int64),
        }
        file_rows = sample.file_rows[np.concatenate([fold.rows for fold in made])]
        words = [*map(repr, sample.examples.schema.classes), "no class"]
        differing, problem = first_difference(answers, file_rows, words)
        problem = problem or _different_figure(ours, theirs)
        return replace(blank, answers=len(file_rows), differing=differing, problem=problem)

    def _reference_predictions(self, rows: Examples, order: int, evolve: bool) -> Ints:
        predictions = []
        for train_rows, test_rows in self._folds(rows):
            train, test = rows.take(train_rows), rows.X[test_rows].tolist()
            model = reference.MDEM(order, **_columns(rows))
            model.fit(train.X.tolist(), train.labels.tolist(), train.weights.tolist())
            predictions += model.predict_evolving(test) if evolve else model.predict(test)
        return np.array(predictions, dtype=np.int64)

    def _ippm(self, sample: Sample, between: str, spec: str) -> Agreement:
        """Verdicts on the rows in order and, without the slow reference, on each training fold."""
        rows, parsed = sample.examples, FilterSpec.parse(spec)
        passes = [np.arange(len(rows))]
        answers: dict[str, list[bool]] = {side: [] for side in between.split(", ")}
        if between == _THREE:
            exact = reference.IPPM(memory=parsed.kind, **dict(parsed.settings), **_columns(rows))
            answers["reference"] = exact.filter(rows.X.tolist(), rows.labels.tolist())
        else:
            passes += [train for train, _ in self._folds(rows)]
        java, instances = _scheme(IPPM_CLASS, FILTERS[spec]), list(sample.instances)
        for order in passes:
            answers["Python"] += parsed.start(rows.schema).keep(rows.take(order)).tolist()
            java.setInputFormat(sample.instances)
            answers["Java"] += [bool(java.input(instances[row])) for row in order.tolist()]
        codes = {side: np.array(kept, dtype=np.int64) for side, kept in answers.items()}
        file_rows = sample.file_rows[np.concatenate(passes)]
        differing, problem = first_difference(codes, file_rows, ("purge", "keep"))
        blank = _blank(sample, "IPPM", spec, between)
        return replace(blank, answers=len(file_rows), differing=differing, problem=problem)

    def _folds(self, rows: Examples) -> Folds:
        return Folds(rows.y, self.design.folds, self.design.seed)


def _different_figure(ours: Result, theirs: Any) -> str | None:
    figures = {
        "accuracy": (ours.accuracy, float(theirs.pctCorrect())),
        "kappa": (ours.kappa, float(theirs.kappa())),
    }
    for name, (a, b) in figures.items():
        if not math.isclose(a, b, rel_tol=0, abs_tol=1e-9):
            return f"the predictions agree, but our {name} is {a} and Weka's is {b}"
    return None


def _blank(sample: Sample, check: str, setting: str, between: str) -> Agreement:
    return Agreement(sample.examples.schema.name, check, setting, between, len(sample.examples))


def _columns(rows: Examples) -> dict[str, Any]:
    return {"classes": range(len(rows.schema.classes)), "nominal": rows.schema.nominal}


def _scheme(class_name: str, options: str) -> Any:
    scheme = java_class("weka.core.WekaPackageClassLoaderManager").objectForName(class_name)
    scheme.setOptions(java_class("weka.core.Utils").splitOptions(options))
    return scheme


def _weka_classifier(spec: str) -> Any:
    if not isinstance(learner := create_learner(spec), WekaLearner):
        raise DataError(f"{spec} is not a Weka classifier. MDEM is always checked.")
    return learner.new_classifier()
