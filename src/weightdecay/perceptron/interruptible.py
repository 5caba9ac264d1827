"""Letting Ctrl-C through during long work in NumPy, by cutting it into slices or by running it in a thread."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

from ..parallel import checkpoint

Value = TypeVar("Value")

_QUICK_OPERATIONS = 1e9  # A call with fewer operations than this ends soon enough by itself.


def slices(count: int, length: int) -> list[slice]:
    """Cut `count` items into consecutive slices of this length, or of length 1 if it is 0. The last may be shorter."""
    length = max(length, 1)
    return [slice(first, first + length) for first in range(0, count, length)]


def interruptible(operations: float, function: Callable[..., Value], *arguments: Any) -> Value:
    """Return `function(*arguments)`, which takes roughly this many floating-point operations.

    A call of LAPACK or BLAS cannot be stopped. So a long call runs in a thread of its own, while this one watches for
    Ctrl-C. After an interruption that thread runs to its end in the background, and its result is discarded.
    """
    checkpoint()
    if operations < _QUICK_OPERATIONS:
        return function(*arguments)
    outcome: Future[Value] = Future()

    def call() -> None:
        try:
            outcome.set_result(function(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=call, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        checkpoint()
    return outcome.result()
