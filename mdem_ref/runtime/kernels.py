"""Kernels: plain Python functions that numba compiles once there is enough work to pay for it.

    @kernel()
    def total(values): ...

    run = total.choose(steps=len(values))
    sums = [run(values[rows]) for rows in blocks(len(values), 100_000)]

Compiled kernels release the GIL and are cached on disk. They use no fast-math, so they round
exactly as the interpreter does. numba notices a change to a kernel's own file only, so keep its
`@helper` functions there. A kernel takes numbers, arrays and named tuples of them. The cache names
a tuple's class, so delete __pycache__ after moving one. MDEM_NO_NUMBA=1 turns compiling off.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.errors import install_hint, note
from mdem_ref.runtime.progress import Phase, phases

Function = TypeVar("Function", bound=Callable[..., Any])

# A step is one turn of an interpreted inner loop, about 0.2 µs. This many take as long as
# importing numba and loading a kernel from its cache.
_STEPS_THAT_PAY = 2_000_000
_STEPS_PER_CALL = 300
_LATER_WORK = 12  # As a multiple of the work at hand.
_SECONDS_WORTH_A_HINT = 10
_COMPILING = Phase("preparing compiled code")


class _ThisThread(threading.local):
    setup_seconds = 0.0
    setup_depth = 0
    setup_start = 0.0
    interpreted_calls = 0
    in_last_job = False


_thread = _ThisThread()
_loading = threading.Lock()
_new_helpers: list[Callable[..., Any]] = []
setup_watchers: list[Callable[[bool], None]] = []  # Told when a thread's set-up starts and ends.
_steps = 0
_interpreted_seconds = 0.0


class Kernel:
    """A function in two forms: compiled, and plain for small jobs or where numba is missing."""

    def __init__(
        self, source: Callable[..., Any], plain: Callable[..., Any] | None, scalar: bool
    ) -> None:
        self._source, self._scalar = source, scalar
        self._plain = plain or (self._on_memoryviews if scalar else source)
        self._compiled: Callable[..., Any] | None = None

    def choose(self, steps: int) -> Callable[..., Any]:
        """The function to call for a piece of work that would take `steps` without numba."""
        global _steps
        _steps += steps + _STEPS_PER_CALL
        if _steps < _STEPS_THAT_PAY:
            return self._plain
        return self._compiled or self._load()

    def _load(self) -> Callable[..., Any]:
        with _loading, setting_up():
            if self._compiled is None:
                self._compiled = self._interpreted if _obstacle() else self._compile()
            return self._compiled

    def _interpreted(self, *arguments: Any, **keywords: Any) -> Any:
        """What stands in where a kernel should be compiled and cannot be."""
        global _interpreted_seconds
        _thread.interpreted_calls += 1
        start = time.perf_counter()
        result = self._plain(*arguments, **keywords)
        before = _interpreted_seconds
        _interpreted_seconds = before + time.perf_counter() - start
        if before < _SECONDS_WORTH_A_HINT <= _interpreted_seconds:
            gain = "up to 100" if self._scalar else "about 5"
            hint_at_compiling(
                f"{_SECONDS_WORTH_A_HINT} seconds have gone on loops that are {gain} times as fast "
                "when compiled."
            )
        return result

    def _compile(self) -> Any:
        import numba.extending

        # Counting references to arrays would cost more than a small helper's own work.
        while _new_helpers:
            numba.extending.register_jitable(_nrt=False, forceinline=True, error_model="numpy")(
                _new_helpers.pop()
            )
        options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": not self._scalar}
        compiled: Any = numba.njit(**options)(self._source)
        with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
            compiled._cache = _forgiving_cache(self._source)
        return compiled

    def _on_memoryviews(self, *arguments: Any, **keywords: Any) -> Any:
        viewed = {name: _viewed(each) for name, each in keywords.items()}
        return self._source(*map(_viewed, arguments), **viewed)


def _forgiving_cache(source: Callable[..., Any]) -> Any:
    """numba's cache, which `cache=True` would let fail a call on a damaged file or a full disk."""
    usual = import_module("numba.core.caching").FunctionCache

    class ForgivingCache(usual):  # type: ignore[misc, valid-type]
        def load_overload(self, *arguments: Any) -> Any:
            with suppress(Exception):  # Unpickling damaged bytes can raise anything.
                return super().load_overload(*arguments)
            with suppress(OSError):
                self.flush()  # So that the kernel is saved anew.
            return None

        def save_overload(self, *arguments: Any) -> None:
            with suppress(Exception):
                super().save_overload(*arguments)

    return ForgivingCache(source)


def _viewed(argument: Any) -> Any:
    """Arrays as memoryviews, whose elements are Python's numbers and several times as fast."""
    if isinstance(argument, np.ndarray):
        return argument.data
    return argument._make(map(_viewed, argument)) if hasattr(argument, "_make") else argument


def kernel(
    *, plain: Callable[..., Any] | None = None, scalar: bool = False
) -> Callable[[Callable[..., Any]], Kernel]:
    """Make a function a Kernel.

    `plain` is a NumPy function to use in its place without numba. `scalar` promises that it
    allocates nothing and touches its arrays only by element, `.shape` and `len`.
    """
    return lambda source: Kernel(source, plain, scalar)


def helper(function: Function) -> Function:
    """Let kernels call this function, which must not allocate. Python can still call it too."""
    _new_helpers.append(function)
    return function


def kernel_input(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous read-only view. Each other kind of array would be compiled for anew."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def blocks(rows: int, size: int) -> list[slice]:
    """Slices of at most `size` rows. Ctrl-C is noticed only between calls of a kernel."""
    size = max(size, 1)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def expect_work(cells: int) -> None:
    """Announce a job of rows × attributes × passes, so that a big one starts out compiled."""
    global _steps
    if 2 * cells >= _STEPS_THAT_PAY:
        _steps += _STEPS_THAT_PAY


def with_later_work(steps: int) -> int:
    """Add the steps that are likely to follow, since a program seldom fits or predicts once."""
    return steps if _thread.in_last_job else steps * _LATER_WORK


@contextmanager
def last_job() -> Iterator[None]:
    """Mark a job as the process's last, so that it compiles only if that pays within the job."""
    before, _thread.in_last_job = _thread.in_last_job, True
    try:
        yield
    finally:
        _thread.in_last_job = before


def compile_from_now() -> None:
    """Compile every later kernel, so that reported times are the algorithms' own."""
    expect_work(_STEPS_THAT_PAY)


@contextmanager
def loading_numba() -> Iterator[None]:
    """Imports numba on another thread during this block, which may be waiting for Java."""
    loader = threading.Thread(target=status)
    loader.start()
    try:
        yield
    finally:
        loader.join()


def interpreted_calls() -> int:
    """How often this thread has run a kernel interpreted, for want of numba."""
    return _thread.interpreted_calls


def hint_at_compiling(gain: str) -> None:
    """Note what compiling would `gain`, and what prevents it, if anything does."""
    if obstacle := _obstacle():
        note(f"{gain} Here {obstacle}.")


def setup_seconds() -> float:
    """This thread's CPU time so far on importing numba, and on compiling or loading kernels."""
    return _thread.setup_seconds


def status() -> str:
    """One line on whether kernels can be compiled."""
    with _loading, setting_up():
        if obstacle := _obstacle():
            return f"not compiled: {obstacle}"
    import numba

    return f"compiled by numba {numba.__version__}"


@cache
def _obstacle() -> str | None:
    """Import numba, or say why not."""
    if os.environ.get("MDEM_NO_NUMBA", "0") not in ("", "0"):
        return "MDEM_NO_NUMBA is set"
    if find_spec("numba") is None:
        return f"numba is not installed; {install_hint('fast')}"
    try:
        from numba.core import entrypoints, event
    except (ImportError, OSError) as error:  # Most often a NumPy that is too new for it.
        return f"numba does not load ({error})"

    class Stopwatch(event.Listener):
        def on_start(self, _: object) -> None:
            _start_setup()

        def on_end(self, _: object) -> None:
            _end_setup()

    event.register("numba:compiler_lock", Stopwatch())
    entrypoints.init_all()  # Otherwise this search of the packages falls into the first timed call.
    return None


def _start_setup() -> None:
    if not _thread.setup_depth:
        _thread.setup_start = time.thread_time()
        phases.append(_COMPILING)
        for watcher in setup_watchers:
            watcher(True)
    _thread.setup_depth += 1


def _end_setup() -> None:
    _thread.setup_depth -= 1
    if not _thread.setup_depth:
        _thread.setup_seconds += time.thread_time() - _thread.setup_start
        phases.remove(_COMPILING)
        for watcher in setup_watchers:
            watcher(False)


@contextmanager
def setting_up() -> Iterator[None]:
    """Count this block, which a process runs only once, in `setup_seconds`."""
    _start_setup()
    try:
        yield
    finally:
        _end_setup()
