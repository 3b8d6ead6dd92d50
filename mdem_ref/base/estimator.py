"""What all estimators share: a lock, parameters, a repr and saving."""

import copy
import copyreg
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from threading import RLock
from typing import Any, ClassVar, Self

from mdem_ref.base.errors import DataError, note
from mdem_ref.base.migrations import with_one_schema
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.saving import (
    LEARNING_STATE,
    Migration,
    State,
    load_learning_state,
    load_state,
    migrated,
    refusing_damage,
    save_state,
    today,
)
from mdem_ref.base.schema import Schema
from mdem_ref.base.threshold import checked_decision
from mdem_ref.base.words import Vocabulary
from mdem_ref.runtime.files import StrPath, is_written_in_place, locked


class Synchronised:
    """Every public method of a subclass holds the object's lock, so no update is lost.

    A copy or a pickle is of the state between two calls, and has a lock of its own.
    """

    __slots__ = ("__dict__", "__weakref__", "_lock")  # So the lock is no part of vars(self).
    _unlocked: ClassVar[tuple[str, ...]] = ()  # Methods that read only what never changes.

    def __init__(self) -> None:
        self._lock = RLock()

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and name[0] != "_" and name not in cls._unlocked:
                setattr(cls, name, _merging(method) if name == "merge" else _locking(method))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._lock = RLock()
        vars(self).update(state)

    def _snapshot(self) -> dict[str, Any]:
        """The state, safe from later calls."""
        return copy.deepcopy(self.__getstate__())

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return copyreg.__newobj__, (type(self),), self._snapshot()  # type: ignore[attr-defined]

    def __deepcopy__(self, memo: object) -> Self:
        return copy.copy(self)


def _locking(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: Synchronised, *arguments: Any, **keywords: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **keywords)

    return call


def _merging(method: Callable[..., Any]) -> Callable[..., Any]:
    """Holds both locks, taken in one order so that a.merge(b) and b.merge(a) cannot deadlock."""

    @wraps(method)
    def call(self: Synchronised, other: Any) -> Any:
        first, second = sorted([self, other if isinstance(other, Synchronised) else self], key=id)
        with first._lock, second._lock:
            return method(self, other)

    return call


class Estimator(Synchronised, ABC):
    """The base of classifiers and filters. Threads may share one.

    A subclass keeps each argument of its constructor in an attribute of the same name.
    """

    _kind: ClassVar[str]  # Names it in saved files, so it can never change.
    # To raise the version of a kind's state, add a function from the last version to the new one.
    _migrations: ClassVar[tuple[Migration, ...]] = (with_one_schema,)
    # The keys of `_learned_state` that only further learning needs. They are saved in MODEL.state.
    _learning_only: ClassVar[tuple[str, ...]] = ()
    # While it lacks those: the state that it was built from, and that state's file.
    _loaded: tuple[State, Path | None] | None = None
    _facts: Mapping[str, Any] = {}  # The "job" of the file that it came from, to be saved again.
    _ranges: Ranges | None = None  # Of the rows learned, if known for all. A text is one column.

    def __init__(self, classes: Iterable[Any] | None, nominal: Mapping[int, int] | None) -> None:
        super().__init__()
        self._declared = self._schema = Schema.declare(classes, nominal)
        self.classes = None if classes is None else self._schema.classes
        self.nominal = None if nominal is None else dict(self._schema.coded)

    @property
    def classes_(self) -> Any:
        """The classes known so far, as an array in the order of the score columns."""
        return self._schema.classes.array.copy()

    @property
    def rows_held(self) -> int:
        """How many of the training rows its saved file holds, not counting MODEL.state."""
        return 0

    @property
    def _rows_held_earlier(self) -> int:
        """`rows_held` of the file that it was just loaded from, if that is an earlier release's."""
        return self.rows_held

    @property
    def _lone_labels(self) -> int:
        """How many labels were in one row only, whose class its saved file can then give away."""
        return 0

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def _settings(self) -> dict[str, Any]:
        """The parameters that the schema does not hold."""
        return {k: v for k, v in self._parameters().items() if k not in ("classes", "nominal")}

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = (f"{k}={v!r}" for k, v in self._parameters().items() if v != defaults[k].default)
        return f"{type(self).__name__}({', '.join(given)})"

    def __reduce__(self) -> tuple[Any, ...]:
        with suppress(DataError):
            self._require_learning_state()
        return super().__reduce__()

    def to_state(self) -> State:
        """The parameters and all that was learned, in JSON's types."""
        with suppress(DataError):
            self._require_learning_state()
        if self._loaded:
            return copy.deepcopy(self._loaded[0])
        learned = self._learned_state() if self._schema.width else None
        words = self._schema.vocabulary
        return {
            "version": len(self._migrations) + 1,
            "parameters": self._settings(),
            "schema": self._schema.to_state(),
            "learned": learned,
        } | ({"job": {"words": words.to_state()}} if words else {})

    def _job(self) -> State:
        """What the commands want to know of its training, besides the state."""
        ranges, words = self._training_ranges(), self._schema.vocabulary
        known = {"ranges": ranges and ranges.to_state(), "words": words and words.to_state()}
        return {**self._facts, **known}

    def _training_ranges(self) -> Ranges | None:
        return self._ranges

    def _outdate_facts(self) -> None:
        """It has learned more. Only a command counts the classes."""
        if self._facts:
            dates = self._facts.get("dates", {}) | {"updated": today()}
            self._facts = {**self._facts, "class_weights": None, "dates": dates}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The estimator that gave this state. It goes on exactly where that one stopped."""
        return cls._from_file(None, state)

    @classmethod
    def _from_file(cls, path: StrPath | None, stored: State) -> Self:
        with refusing_damage():
            state = migrated(stored, cls._migrations)
            schema = Schema.from_state(state["schema"])
            classes = schema.classes if schema.classes.closed else None
            estimator = cls(**state["parameters"], classes=classes, nominal=schema.coded or None)
            job = estimator._facts = state.get("job", {})
            checked_decision(job.get("decision"), schema.classes)
            words = Vocabulary.from_state(job["words"]) if job.get("words") else None
            estimator._schema = replace(schema, vocabulary=words)
            width = (words.texts_of(schema) if words else schema).width
            estimator._ranges = job.get("ranges") and Ranges.from_state(job["ranges"], width)
            if schema.width:
                estimator._restore(state["learned"])
                if cls._learning_only and state["learned"].keys().isdisjoint(cls._learning_only):
                    is_file = path is not None and not is_written_in_place(Path(path))
                    estimator._loaded = stored, Path(path).resolve() if path and is_file else None
            return estimator

    def _require_learning_state(self) -> None:
        """Fetch what only further learning needs, if it lacks that, or raise DataError.

        A classifier's `partial_fit`, `test_then_train` and `merge` call it.
        """
        with self._lock:
            if self._loaded:
                stored, path = self._loaded
                learning = load_learning_state(path, str(stored.get(LEARNING_STATE)))
                with refusing_damage():
                    whole = stored | {"learned": stored["learned"] | learning}
                    self._restore(migrated(whole, self._migrations)["learned"])
                self._loaded = None

    def save(self, path: StrPath) -> None:
        """Write a JSON file. What only further learning needs, if anything, goes in PATH.state."""
        with locked(path) if self._learning_only else nullcontext():
            self._write(path, self._job())

    def _write(self, path: StrPath, job: State) -> None:
        """`save`, with these facts about its training, for a caller that has locked the file."""
        state, learning = self.to_state() | {"job": job}, {}
        if self._loaded:
            note("it lacks its .state file, so the model is saved only to predict.", str(path))
        elif learned := state["learned"]:
            learning = {key: learned.pop(key) for key in self._learning_only if key in learned}
        save_state(path, self._kind, state, learning)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save`, `mdem train` or `mdem clean --state` wrote."""
        return load_state(path, {cls._kind: partial(cls._from_file, path)})

    @abstractmethod
    def _learned_state(self) -> State:
        """A new dict of what was learned."""

    @abstractmethod
    def _restore(self, learned: State) -> None:
        """Take up what `_learned_state` gave, checking it against `self._schema`.

        The keys of `_learning_only` may be absent. It is then called again when they are needed.
        """
