"""Objects that threads can share: one call of a public method runs at a time."""

import copy
import copyreg
import inspect
from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any, ClassVar, Self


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
