"""A cap on the time of work that has none of its own, such as SymPy's, which evaluates as it builds."""

import sys
from collections.abc import Callable
from inspect import CO_GENERATOR
from itertools import cycle
from time import thread_time
from types import FrameType
from typing import TypeVar

Result = TypeVar("Result")

_CALLS_PER_LOOK = 64


class OutOfTime(BaseException):
    """Like `KeyboardInterrupt`, it must pass through code that swallows ordinary exceptions."""


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """Raise `OutOfTime` once this thread has worked for so long. Under a debugger there is no cap.

    The clock is read from the tracing hook because, unlike a signal, that works in any thread on any system.
    """
    if sys.gettrace() is not None:
        return work()
    deadline, turns = thread_time() + seconds, cycle(range(_CALLS_PER_LOOK))

    def look(frame: FrameType, *_: object) -> None:
        # Python ignores an exception in a generator that it is cleaning up.
        if not next(turns) and thread_time() > deadline and not frame.f_code.co_flags & CO_GENERATOR:
            raise OutOfTime

    sys.settrace(look)
    try:
        return work()
    finally:
        sys.settrace(None)
