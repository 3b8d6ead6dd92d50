"""A saved model or filter, and the formats of its file: JSON, and those of providers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError
from mdem_ref.base.estimator import Estimator
from mdem_ref.base.labels import label_text
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.saving import State, check_fields, envelope_text, is_saved_file, load_state
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.threshold import Threshold, checked_decision
from mdem_ref.base.words import Vocabulary
from mdem_ref.learners.protocol import Learner, Prediction, likeliest
from mdem_ref.learners.registry import providers
from mdem_ref.methods.auto_ippm.estimator import AutoIPPM
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from mdem_ref.methods.drift_mdem.estimator import DriftMDEM
from mdem_ref.methods.ippm.estimator import IPPM
from mdem_ref.methods.mdem.estimator import MDEM
from mdem_ref.runtime.files import StrPath, replacing

# Every kind of estimator that the commands save and open.
CLASSIFIERS: tuple[type[Estimator], ...] = (MDEM, AutoMDEM, DriftMDEM)
FILTERS: tuple[type[Estimator], ...] = (IPPM, AutoIPPM)


@dataclass
class SavedModel:
    """A classifier or a filter, with the columns that it takes and what is known of its training.

    Attributes:
        spec: The learner or filter, as typed.
        predictor: One of our estimators, or a provider's Model.
        schema: The columns and the class in a file. It has none before the first rows.
        words: They stand for the schema's last columns, which are text, in the predictor.
        class_weights: Of the rows learned, by the class's text. None if Python began the training.
        ranges: Of the rows learned, if they are known for all.
        parts: A checksum of each of the latest files.
        dates: The days on which it was "trained" and last "updated", as far as they are known.
        held_out: Scores on rows that it had not learned: each has a "method", in words, its
            "rows", and "figures" by the metrics' keys; the rows of its "classes", and the
            "positive" one. The model had "learned" so many rows then.
        decision: What `train --decide` chose: a "class" and its "threshold", for a "goal"; the
            "intervals" of its figures, by so many "positives"; and the rows "learned" then.
        is_earlier: Whether it was read from a JSON file in the format of an earlier release.
    """

    spec: str
    predictor: Any
    schema: Schema = field(default_factory=Schema)
    words: Vocabulary | None = None
    class_weights: dict[str, float] | None = field(default_factory=dict)
    ranges: Ranges | None = None
    parts: list[str] = field(default_factory=list)
    dates: dict[str, str] = field(default_factory=dict)
    held_out: list[State] = field(default_factory=list)
    decision: State | None = None
    is_earlier: bool = False

    @classmethod
    def of(cls, predictor: Any, schema: Schema, name: str, facts: State) -> Self:
        """`schema` is the predictor's own, and `facts` are what the property of that name gave."""
        words = Vocabulary.from_state(facts["words"]) if facts.get("words") else None
        schema = words.texts_of(schema) if words else schema
        weights = facts.get("class_weights", None if schema.width else {})
        return cls(
            str(facts.get("spec", name)),
            predictor,
            schema,
            words,
            weights and {str(label): float(weight) for label, weight in weights.items()},
            facts.get("ranges") and Ranges.from_state(facts["ranges"], schema.width),
            list(map(str, facts.get("parts", ()))),
            {event: str(day) for event, day in facts.get("dates", {}).items()},
            [_held_out(**each) for each in facts.get("held_out", ())],
            checked_decision(facts.get("decision"), schema.classes),
        )

    @classmethod
    def of_estimator(cls, estimator: Estimator, facts: State | None = None) -> Self:
        """Without `facts`, it has those that the estimator itself would save."""
        name = repr(type(estimator)(**estimator._settings()))  # Its classes may be many.
        return cls.of(
            estimator, estimator._schema, name, estimator._job() if facts is None else facts
        )

    @property
    def facts(self) -> State:
        """All that the predictor does not hold, in JSON's types."""
        return {
            "spec": self.spec,
            "words": self.words and self.words.to_state(),
            "class_weights": self.class_weights,
            "ranges": self.ranges and self.ranges.to_state(),
            "parts": self.parts,
            "dates": self.dates,
            "held_out": self.held_out,
            "decision": self.decision,
        }

    def add_held_out(
        self, method: str, rows: int, figures: Mapping[str, float | None], **more: Any
    ) -> None:
        """Keep figures for `mdem info` to show. One that is None or not finite is left out."""
        self.held_out = [*self.held_out, _held_out(method, rows, figures, **more)]

    def is_like(self, other: Estimator | None) -> bool:
        """Whether `other` is of the same kind, with the same settings."""
        mine = self.predictor
        return isinstance(other, type(mine)) and mine._settings() == other._settings()

    @property
    def classes(self) -> tuple[str, ...]:
        """As a file spells them, in the order of the scores."""
        return tuple(map(label_text, self.schema.classes))

    @property
    def class_sizes(self) -> Floats | None:
        """`class_weights` in the order of the scores."""
        weights = self.class_weights
        return np.array([weights.get(label, 0.0) for label in self.classes]) if weights else None

    @property
    def threshold(self) -> Threshold | None:
        """The rule of its decision. `answer` does not apply it."""
        return Threshold.saved(self.decision, self.classes)

    @property
    def has_probabilities(self) -> bool:
        """Published MDEM has displacements instead."""
        return not isinstance(self.predictor, MDEM)

    @property
    def takes_sparse(self) -> bool:
        """Whether sparse rows can stay so."""
        return not (self.schema.text_names or isinstance(self.predictor, DriftMDEM))

    def for_predictor(self, rows: Examples) -> Examples:
        """Rows of the schema, with their words in place of their texts."""
        return self.words.applied_to(rows) if self.words else rows

    def answer(self, rows: Examples, *, scores: bool = True) -> Prediction:
        """For rows of the schema. The scores are probabilities, or else displacements."""
        if not len(rows):
            empty = np.empty((0, len(self.classes))) if scores else None
            return Prediction(np.empty(0, np.int64), empty, self.has_probabilities)
        predictor, rows = self.predictor, self.for_predictor(rows)
        if isinstance(predictor, MDEM):
            codes, displacements = predictor.scored(rows, scores=scores)
            return Prediction(codes, displacements if scores else None)
        if isinstance(predictor, Estimator):
            return likeliest(self.predictor.predict_proba(rows))
        try:
            prediction: Prediction = predictor.predict_rows(rows)
        except RuntimeError as error:
            raise DataError(f"{self.spec} cannot predict these rows: {error}") from None
        return prediction

    def decided(self, made: Prediction, rule: Any = None) -> Prediction:
        """What `answer` gave, with the classes of a decision rule: by default its threshold."""
        if not (rule := rule or self.threshold) or made.scores is None:
            return made
        codes = rule.decide(np.nan_to_num(made.scores))
        return replace(made, codes=np.where(made.codes < 0, made.codes, codes))

    def add_classes(self, rows: Examples) -> None:
        """Count the classes of rows that were learned."""
        if (weights := self.class_weights) is not None:
            totals = np.bincount(rows.y, rows.weights)
            for code in np.flatnonzero(totals):
                label = label_text(rows.schema.classes[code])
                weights[label] = weights.get(label, 0) + float(totals[code])


def _held_out(method: str, rows: int, figures: Mapping[str, float | None], **more: Any) -> State:
    if more:
        check_fields(more, classes=dict, learned=int, positive=str | None, outcomes=dict)
        check_fields(more["outcomes"], scores=dict, recalls=dict, auc=list | None)
    known = {key: float(x) for key, x in figures.items() if x is not None and np.isfinite(x)}
    return {"method": str(method), "rows": int(rows), "figures": known, **more}


class Codec(ABC):
    """A format of model files. A provider may have one for its learners."""

    name: str  # In a few words, for messages.
    endings: tuple[str, ...]

    @abstractmethod
    def can_save(self, learner: Learner) -> bool:
        """Whether it holds what this learner's `fit` gives."""

    @abstractmethod
    def recognises(self, path: StrPath) -> bool:
        """Whether the file starts as one of its own does, whatever its name."""

    @abstractmethod
    def encode(self, model: SavedModel, name: str) -> bytes:
        """The content of a file of this name."""

    def rows_held(self, model: SavedModel) -> int:
        """How many of the training rows the model's file holds."""
        return int(getattr(model.predictor, "rows_held", 0))

    def save(self, model: SavedModel, path: StrPath) -> None:
        """Write the file, whole or not at all."""
        content = self.encode(model, str(path))
        with replacing(path) as stream:
            stream.write(content)

    @abstractmethod
    def load(self, path: StrPath) -> SavedModel:
        """Raises DataError if it cannot."""


class JsonCodec(Codec):
    """The file of an estimator's `save`, with the facts about its training beside the state."""

    name, endings = "JSON", (".json",)

    def can_save(self, learner: Learner) -> bool:
        return False  # Our learners are saved as their estimators.

    def recognises(self, path: StrPath) -> bool:
        return is_saved_file(path)

    def encode(self, model: SavedModel, name: str) -> bytes:
        state = model.predictor.to_state() | {"job": model.facts}
        return envelope_text(model.predictor._kind, state).encode()

    def save(self, model: SavedModel, path: StrPath) -> None:
        model.predictor._write(path, model.facts)

    def load(self, path: StrPath, kinds: tuple[type[Estimator], ...] = CLASSIFIERS) -> SavedModel:
        def build(kind: type[Estimator], state: State) -> SavedModel:
            model = SavedModel.of_estimator(kind._from_file(path, state), state.get("job", {}))
            return replace(model, is_earlier=state["version"] <= len(kind._migrations))

        return load_state(path, {kind._kind: partial(build, kind) for kind in kinds})


JSON = JsonCodec()


def codecs() -> Iterator[Codec]:
    """Those that are installed. A provider is loaded only when it is reached."""
    yield JSON
    yield from filter(None, (provider.codec() for provider in providers()))


def codec_of(path: StrPath) -> Codec | None:
    """The format that this file has."""
    return next((codec for codec in codecs() if codec.recognises(path)), None)


def codec_for(learner: Learner) -> Codec | None:
    """The format in which a provider saves this learner's models."""
    return next((codec for codec in codecs() if codec.can_save(learner)), None)


def load_model(path: StrPath) -> SavedModel:
    """A saved classifier of any kind. Its content decides which, and never its name."""
    try:
        return JSON.load(path)
    except DataError:
        if (codec := codec_of(path)) is None or codec is JSON:
            raise
    return codec.load(path)


def load_trained(path: StrPath) -> SavedModel:
    """A saved classifier that can predict."""
    if not (saved := load_model(path)).schema.width:
        raise DataError("this model has learned nothing. Train it first.", str(path))
    return saved


def check_order(model: StrPath, data: StrPath) -> None:
    """Refuses a model and a data file that have changed places. No pipe is read for this."""
    if (
        Path(model).is_file()
        and Path(data).is_file()
        and JSON.recognises(data)
        and not codec_of(model)
    ):
        raise DataError("this is a saved model. Name it first, and then the data.", str(data))
