"""scikit-learn's classifiers as learners: by a spec such as "SVC C=2", or a user's own object."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.columns import Table
from mdem_ref.base.errors import (
    DataError,
    did_you_mean,
    has_extra,
    listed,
    note,
    option,
    require_extra,
)
from mdem_ref.base.labels import NO_LABEL, Attribute, Labels, factorize, plain
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.base.sparse import as_sparse, is_sparse
from mdem_ref.data.frames import OF_ARRAY, to_scipy
from mdem_ref.learners.baselines import Majority
from mdem_ref.learners.protocol import Learner, Model, Prediction, Provider, Tags, unanswered
from mdem_ref.learners.scikit_parts import fit_arguments, parts_of, wrapped_by
from mdem_ref.runtime.threads import one_thread
from mdem_ref.runtime.timing import untimed

SEED = 1
MOST_LABELS = 100  # A nominal attribute's most frequent labels get a column each.

# Listed, so that telling a name from another family's costs no import.
_MODULES = {
    "calibration": "CalibratedClassifierCV",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier",
    "ensemble": "AdaBoostClassifier BaggingClassifier ExtraTreesClassifier RandomForestClassifier "
    "GradientBoostingClassifier HistGradientBoostingClassifier",
    "gaussian_process": "GaussianProcessClassifier",
    "linear_model": "LogisticRegression LogisticRegressionCV PassiveAggressiveClassifier "
    "Perceptron RidgeClassifier RidgeClassifierCV SGDClassifier",
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": "KNeighborsClassifier NearestCentroid RadiusNeighborsClassifier",
    "neural_network": "MLPClassifier",
    "semi_supervised": "LabelPropagation LabelSpreading",
    "svm": "LinearSVC NuSVC SVC",
    "tree": "DecisionTreeClassifier ExtraTreeClassifier",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
# Steps that choose columns by name or type, or that encode labels themselves.
_TAKE_FRAMES = ("ColumnTransformer", "Encoder", "Vectorizer", "MDEMClassifier", "IPPMSampler")
_TAKE_TEXTS = ("ColumnTransformer", "Vectorizer")
_IN_CLASS_ORDER = ("priors", "class_prior")  # Lists that follow the sorted labels.
_PUT_IN_PIPELINE = (
    "A filter may only drop rows, each named in sample_indices_. Put this one before the learner, "
    "in one of imbalanced-learn's Pipelines."
)

Encoding = Callable[[Examples], Any]  # Makes an estimator's X of our rows.


class ScikitProvider(Provider):
    def names(self) -> Sequence[str]:
        return tuple(_HOMES) if has_extra("sklearn") else ()

    def create(self, name: str, options: Sequence[str]) -> Learner | None:
        prefixed = re.fullmatch(r"sklearn[.:](?:.*\.)?(.*)", name, re.IGNORECASE)
        wanted = (prefixed[1] if prefixed else name).lower()
        found = next((known for known in _HOMES if known.lower() == wanted), None)
        if not (found or prefixed):
            return None
        require_extra("sklearn", f"the learner {name}")
        if found and (kind := getattr(import_module(f"sklearn.{_HOMES[found]}"), found, None)):
            return _created(kind, options)
        return _created(_searched(wanted, name), options)


provider = ScikitProvider()


def _searched(wanted: str, typed: str) -> Any:
    from sklearn.utils import all_estimators

    classifiers = dict(all_estimators("classifier"))
    for name, kind in classifiers.items():
        if name.lower() == wanted:
            return kind
    raise DataError(f"scikit-learn has no classifier {typed!r}.{did_you_mean(wanted, classifiers)}")


class ScikitLearner(Learner):
    """Fits clones of an estimator, on numbers with a 0/1 column for each label."""

    def __init__(self, estimator: Any) -> None:
        from sklearn import __version__

        self.tags = Tags(version=f"scikit-learn {__version__}")
        self.estimator = estimator

    def fit(self, train: Examples) -> Model:
        train = train.take(learnable(train))
        if len(np.unique(train.y)) < 2:  # Many refuse this, and a filter or a window can cause it.
            return Majority().fit(train)
        with _on_one_thread():
            encoding, labels = self.encoding(train), self.labels(train.schema)
            X, y = encoding(train), labels.array[train.y]
            with untimed():
                estimator = self.new_estimator(train.schema, labels)
                rows, keywords = fit_arguments(estimator, X, y, train.weights, train.groups)
            if rows is not None:
                X, y = encoding(train.take(rows)), y[rows]
            estimator.fit(X, y, **keywords)
        return ScikitModel(estimator, encoding, labels)

    def encoding(self, train: Examples) -> Encoding:
        """The encoding that suits the estimator, fitted on these rows."""
        if _can_stay_sparse(train, self.estimator):
            return SparseEncoding(train)
        return OneHotEncoding(train, _input_tags(self.estimator).allow_nan)

    def labels(self, schema: Schema) -> Labels:
        """What the estimator's y holds for each class."""
        codes = np.arange(len(schema.classes))
        if any(getattr(self.estimator, key, None) is not None for key in _IN_CLASS_ORDER):
            own = np.array(_own_values(schema, schema.target))
            with suppress(ValueError):
                own = own.astype(float)
            codes = own.argsort().argsort()
        return Labels(tuple(codes.tolist()))

    def new_estimator(self, schema: Schema, labels: Labels) -> Any:
        """A clone, whose options name each class as its y will, not as the user typed it."""
        from sklearn.base import clone

        def label(text: str) -> Any:
            if (found := schema.classes.spelling_of(text)) is None:
                known = listed([str(each) for each in schema.classes])
                raise DataError(f"its options name {text!r}, and the classes are {known}.")
            return labels[schema.classes.codes[found]]

        estimator = clone(self.estimator)
        if getattr(estimator, "constant", None) is not None:
            estimator.constant = label(estimator.constant)
        if isinstance(typed := getattr(estimator, "class_weight", None), dict):
            # With every class listed, a fold may lack one that was typed.
            estimator.class_weight = dict.fromkeys(labels, 1) | {label(k): typed[k] for k in typed}
        return estimator


class UsersScikitLearner(ScikitLearner):
    """A user's own estimator. It gets the user's labels, and raw columns if it can encode them."""

    def __init__(self, estimator: Any, name: str) -> None:
        require_extra("sklearn", f"the learner {name}")
        self.check(estimator, name)
        if _input_tags(estimator).pairwise:
            raise DataError(f"{name} takes a matrix of pairs of rows, which folds would break.")
        super().__init__(estimator)
        self._name, self._parts = name, list(parts_of(estimator))
        self._names = [kind.__name__ for part in self._parts for kind in type(part).__mro__]
        if any(each.endswith(_TAKE_TEXTS) for each in self._names):
            self.tags = replace(self.tags, takes=frozenset({"string"}))

    def check(self, estimator: Any, name: str) -> None:
        """Refuses an object of the wrong kind."""
        from sklearn.base import is_classifier

        has_tags = hasattr(estimator, "__sklearn_tags__")  # A stack has no `predict` until fitted.
        if not (is_classifier(estimator) if has_tags else hasattr(estimator, "predict")):
            raise DataError(f"{name} is not a classifier.")

    def labels(self, schema: Schema) -> Labels:
        return Labels(_own_values(schema, schema.target))

    def new_estimator(self, schema: Schema, labels: Labels) -> Any:
        """A clone with one job, since some libraries start their threads without joblib."""
        from sklearn.base import clone

        estimator = clone(self.estimator, safe=False)
        settings = estimator.get_params() if hasattr(estimator, "set_params") else {}
        for key, value in settings.items():
            if key.rpartition("__")[2] == "n_jobs" and value is not None:
                estimator.set_params(**{key: 1})
        return estimator

    def encoding(self, train: Examples) -> Encoding:
        parts, names = self._parts, self._names
        by_name = [name for name in names if name.endswith(_TAKE_FRAMES)]
        if all("MDEM" in name for name in by_name) and _can_stay_sparse(train, self.estimator):
            return SparseEncoding(train)
        was_frame = train.schema.frame is not None and OF_ARRAY not in train.schema.frame.attrs
        if (
            by_name
            or (was_frame and "FunctionTransformer" in names)
            or any(map(_names_categories, parts))
        ):
            values: dict[str, Any]
            values = {a.name: _own_values(train.schema, a) for a in train.schema.attributes}
            parses = "FunctionTransformer" in names or any("MDEM" not in name for name in by_name)
            values |= _own_texts(train.schema) if parses else {}
            return partial(_as_frame, train.schema, values, bool(self.tags.takes))
        keep_gaps = any("Imputer" in name for name in names) or all(
            _input_tags(part).allow_nan for part in parts if not wrapped_by(part)
        )
        if not keep_gaps and np.isnan(train.X).any():
            note(f"{self._name} takes no missing numbers, so it gets their mean.")
        return OneHotEncoding(train, keep_gaps)


class SamplerFilter(UsersScikitLearner):
    """One of imbalanced-learn's samplers as a Filter. It gets its rows as a classifier would."""

    def check(self, estimator: Any, name: str) -> None:
        if getattr(estimator, "_sampling_type", "") in ("over-sampling", "ensemble"):
            raise DataError(f"{name} makes rows. {_PUT_IN_PIPELINE}")

    def keep(self, rows: Examples) -> Bools:
        places, keep = np.flatnonzero(learnable(rows)), ~learnable(rows)
        train, labels = rows.take(places), self.labels(rows.schema)
        sampler = self.new_estimator(rows.schema, labels)
        if getattr(sampler, "random_state", SEED) is None:  # Else no result could be repeated.
            sampler.random_state = SEED
        with _on_one_thread():
            _, y = sampler.fit_resample(self.encoding(train)(train), labels.array[train.y])
        kept = np.asarray(getattr(sampler, "sample_indices_", []), np.int64)
        if len(np.unique(kept)) != len(y) or (labels.array[train.y[kept]] != y).any():
            raise DataError(f"it does not just choose among the rows. {_PUT_IN_PIPELINE}")
        keep[places[kept]] = True
        return keep


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """Keeps scikit-learn's work on the calling thread, whose time alone is counted."""
    from joblib import parallel_config
    from sklearn import config_context

    with one_thread(), parallel_config("sequential"), config_context(enable_metadata_routing=False):
        yield


def _can_stay_sparse(train: Examples, estimator: Any) -> bool:
    """Whether the rows are sparse numbers with none missing, and the estimator takes such rows."""
    are_plain = is_sparse(train.matrix) and not np.isnan(train.matrix.data).any()
    return are_plain and not train.schema.nominal and bool(_input_tags(estimator).sparse)


def _names_categories(part: Any) -> bool:
    """Whether it is told by name or position which columns hold labels."""
    return not isinstance(getattr(part, "categorical_features", None), str | None)


def _own_values(schema: Schema, attribute: Attribute) -> tuple[Any, ...]:
    """Each label as the user's frame holds it, which may be a number or True."""
    if schema.frame is None or attribute.name not in schema.frame or not attribute.labels:
        return attribute.labels
    values = {str(value): plain(value) for value in schema.frame[attribute.name].dropna().unique()}
    values |= {text.removesuffix(".0"): value for text, value in values.items()}
    found = [values[label] for label in attribute.labels if label in values]
    if len(found) < len(attribute.labels) and not all(isinstance(v, str) for v in found):
        spare = iter(range(-1, -1 - len(attribute.labels), -1))  # For labels that no row has.
        return tuple(
            values[label] if label in values else next(spare) for label in attribute.labels
        )
    return tuple(values.get(label, label) for label in attribute.labels)


def _own_texts(schema: Schema) -> dict[str, dict[float, str]]:
    """For each column of the user's texts that was read as dates or numbers: each value's text."""
    found = {}
    for each in schema.in_file or schema.attributes:
        if schema.frame is None or each.kind not in ("numeric", "date"):
            continue
        if pd.api.types.infer_dtype(own := schema.frame.get(each.name, [])) == "string":
            with suppress(DataError):
                if (numbers := Table([own], [each.name], 0).parsed(0, each)) is not None:
                    found[each.name] = dict(zip(numbers, own, strict=True))
    return found


def _as_frame(schema: Schema, values: dict[str, Any], with_texts: bool, rows: Examples) -> Any:
    """The rows with the user's own labels and types, and if asked with the file's free text."""
    columns = {}
    for attribute, numbers in zip(schema.attributes, rows.X.T, strict=True):
        column = pd.Series(numbers)
        if attribute.kind == "nominal":
            codes = np.nan_to_num(numbers, nan=-1).astype(np.int64)
            column = pd.Series(pd.Categorical.from_codes(codes, pd.Index(values[attribute.name])))
        elif (texts := values[attribute.name]) and column.dropna().isin(texts).all():
            column = column.map(texts)
        if schema.frame is not None and attribute.name in schema.frame:
            dtype = schema.frame[attribute.name].dtype
            # Preprocessing may have put gaps or fractions where the frame had whole numbers.
            if attribute.kind == "nominal" or (dtype.kind in "iu" and (numbers % 1 == 0).all()):
                column = column.astype(dtype)
        columns[attribute.name] = column
    if with_texts and schema.in_file and rows.texts is not None:
        columns |= zip(schema.text_names, rows.texts.T, strict=True)
        columns = {a.name: columns[a.name] for a in schema.in_file if a.name != schema.target.name}
    return pd.DataFrame(columns, pd.RangeIndex(len(rows)))


def _input_tags(estimator: Any) -> Any:
    """What input it says that it takes. One that says nothing gets scikit-learn's defaults."""
    from sklearn.utils import InputTags, get_tags

    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else InputTags()


def _created(kind: Any, options: Sequence[str]) -> ScikitLearner:
    estimator = kind(**_settings(kind, options))
    try:
        with one_thread():  # `fit` is the only public check of parameters, and does that first.
            estimator.fit(None, None)
    except Exception as error:
        if type(error).__name__ == "InvalidParameterError":
            raise DataError(str(error)) from None
    return ScikitLearner(estimator)


def _settings(kind: Any, options: Sequence[str]) -> dict[str, Any]:
    name, parameters = kind.__name__, inspect.signature(kind).parameters
    if any(parameter.default is parameter.empty for parameter in parameters.values()):
        raise DataError(f"{name} wraps other estimators, which cannot be typed. Use it in Python.")
    settings: dict[str, Any] = {"random_state": SEED} if "random_state" in parameters else {}
    for word in options:
        key, equals, text = word.partition("=")
        if not equals:
            raise DataError(f"{name} takes options as key=value, with no spaces, not {word!r}.")
        if key not in parameters:
            raise DataError(f"{name} has no option {key!r}.{did_you_mean(key, parameters)}")
        settings[key] = _value(key, text)
    if settings.get("n_jobs") not in (None, 1):
        advice = f"Drop n_jobs; {option('jobs')} runs folds at once."
        raise DataError(f"{name} is timed on one thread. {advice}")
    return settings


def _value(key: str, text: str) -> Any:
    """A Python literal, or else a bare word such as rbf. A class's label stays text."""
    if key == "constant":
        return text
    with suppress(ValueError, SyntaxError, TypeError):
        if key == "class_weight" and text.startswith("{") and text.endswith("}"):
            pairs = (pair.rpartition(":") for pair in text[1:-1].split(","))
            return {label.strip(" '\""): float(weight) for label, _, weight in pairs}
        constant = text.lower() in ("true", "false", "none")
        return ast.literal_eval(text.capitalize() if constant else text)
    return text


class OneHotEncoding:
    """Numbers, with the training mean for a missing one, and then a 0/1 column for each label."""

    def __init__(self, train: Examples, keep_gaps: bool) -> None:
        nominal = train.schema.nominal
        self._numeric = [column for column in range(train.X.shape[1]) if column not in nominal]
        values = train.X[:, self._numeric]
        known = train.weights @ ~np.isnan(values)
        self._fill = train.weights @ np.nan_to_num(values) / np.where(known > 0, known, 1)
        # Rounding must not make a constant column's gaps differ from its value.
        highest = np.fmax.reduce(values, initial=-np.inf)
        is_constant = highest == np.fmin.reduce(values, initial=np.inf)
        self._fill[is_constant] = highest[is_constant]
        if keep_gaps:
            self._fill[known > 0] = np.nan
        self._labels = {}
        for column, size in nominal.items():
            codes = train.X[:, column]
            counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=size)
            self._labels[column] = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])

    def __call__(self, rows: Examples) -> Floats:
        values = rows.X[:, self._numeric]
        flags = [rows.X[:, [column]] == labels for column, labels in self._labels.items()]
        return np.hstack([np.where(np.isnan(values), self._fill, values), *flags])


class SparseEncoding:
    """SciPy's matrix. A number that is missing from a test row becomes the training mean."""

    def __init__(self, train: Examples) -> None:
        self._means = train.weights @ to_scipy(as_sparse(train.matrix)) / train.weights.sum()

    def __call__(self, rows: Examples) -> Any:
        X = to_scipy(as_sparse(rows.matrix))
        X.data = np.where(np.isnan(X.data), self._means[X.indices], X.data)
        return X


@dataclass(frozen=True)
class ScikitModel(Model):
    """A fitted clone, with the way to turn our rows and classes into its own."""

    estimator: Any
    encoding: Encoding
    labels: Labels

    def predict_rows(self, rows: Examples) -> Prediction:
        if not len(rows):
            return unanswered(0, len(self.labels))
        with _on_one_thread():
            X = self.encoding(rows)
            codes = self._codes(self.estimator.predict(X))
            with untimed():  # scikit-learn does the work again for the scores.
                return Prediction(codes, *self._scores(X))

    @property
    def _is_pairwise(self) -> bool:
        """Whether it scores pairs of classes, as an SVC can. With three, the shape is the same."""
        final = getattr(self.estimator, "best_estimator_", self.estimator)
        settings = final.get_params() if hasattr(final, "get_params") else {}
        return any(k.endswith("function_shape") and v == "ovo" for k, v in settings.items())

    def _codes(self, labels: Any) -> Ints:
        found, codes = factorize(np.asarray(labels).ravel())
        if (places := found.positions_in(self.labels)).min() < 0:
            raise ValueError("it predicted a label that is none of the classes")
        return np.asarray(np.append(places, NO_LABEL)[codes])

    def _scores(self, X: Any) -> tuple[Floats | None, bool]:
        if not hasattr(self.estimator, "classes_"):
            return None, False
        is_probability = hasattr(self.estimator, "predict_proba")
        if is_probability:
            known = self.estimator.predict_proba(X)
        elif hasattr(self.estimator, "decision_function"):
            known = self.estimator.decision_function(X)
            known = np.column_stack([-known, known]) if known.ndim == 1 else known
        else:
            return None, False
        classes = len(self.estimator.classes_)
        if known.shape[1] != classes or (classes > 2 and not is_probability and self._is_pairwise):
            return None, False
        scores = np.full((len(known), len(self.labels)), min(known.min(), 0.0))
        scores[:, self._codes(self.estimator.classes_)] = known
        return scores, is_probability
