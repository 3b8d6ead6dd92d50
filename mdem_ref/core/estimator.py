"""What all estimators share: parameters, a repr, saving and a lock."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

from mdem_ref.core.files import StrPath
from mdem_ref.core.locking import Synchronised
from mdem_ref.core.migrations import with_one_schema
from mdem_ref.core.saving import Migration, State, load_state, migrated, refusing_damage, save_state
from mdem_ref.core.schema import Schema


class Estimator(Synchronised, ABC):
    """The base of classifiers and filters. Threads may share one.

    A subclass keeps each argument of its constructor in an attribute of the same name.
    """

    _kind: ClassVar[str]  # Names it in saved files, so it can never change.
    # To raise the version of a kind's state, add a function from the last version to the new one.
    _migrations: ClassVar[tuple[Migration, ...]] = (with_one_schema,)

    def __init__(self, classes: Iterable[Any] | None, nominal: Mapping[int, int] | None) -> None:
        super().__init__()
        self._declared = self._schema = Schema.declare(classes, nominal)
        self.classes = None if classes is None else self._schema.classes
        self.nominal = None if nominal is None else dict(self._schema.coded)

    @property
    def classes_(self) -> Any:
        """The classes known so far, as an array in the order of the score columns."""
        return self._schema.classes.array.copy()

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def _settings(self) -> dict[str, Any]:
        """The parameters that the schema does not hold."""
        return {k: v for k, v in self._parameters().items() if k not in ("classes", "nominal")}

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = (f"{k}={v!r}" for k, v in self._parameters().items() if v != defaults[k].default)
        return f"{type(self).__name__}({', '.join(given)})"

    def to_state(self) -> State:
        """The parameters and all that was learned, in JSON's types."""
        learned = self._learned_state() if self._schema.width else None
        return {
            "version": len(self._migrations) + 1,
            "parameters": self._settings(),
            "schema": self._schema.to_state(),
            "learned": learned,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The estimator that gave this state. It goes on exactly where that one stopped."""
        with refusing_damage():
            state = migrated(state, cls._migrations)
            schema = Schema.from_state(state["schema"])
            classes = schema.classes if schema.classes.closed else None
            estimator = cls(**state["parameters"], classes=classes, nominal=schema.coded or None)
            estimator._schema = schema
            if schema.width:
                estimator._restore(state["learned"])
            return estimator

    def save(self, path: StrPath) -> None:
        """Write the state to a JSON file."""
        save_state(path, self._kind, self.to_state())

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save`, `mdem train` or `mdem clean --state` wrote."""
        return load_state(path, {cls._kind: cls.from_state})

    @abstractmethod
    def _learned_state(self) -> State: ...

    @abstractmethod
    def _restore(self, learned: State) -> None:
        """Take up what `_learned_state` gave, checking it against `self._schema`."""
