"""Ctrl-C during a long call of LAPACK or BLAS, which cannot itself be stopped."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

from ..parallel import checkpoint

Value = TypeVar("Value")

_QUICK = 1e9  # operations


def interruptible(operations: float, function: Callable[..., Value], *arguments: Any) -> Value:
    """`function` of the arguments. If the caller gives up, a long call is left to end unheeded."""
    checkpoint()
    if operations < _QUICK:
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
