"""A hard limit on time. SymPy's loops check no deadline, so the work runs in its own thread."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class _Stop(BaseException):
    """Raised inside a worker that has run out of time. No `except Exception` can swallow it."""


def latest(answers: Iterator[T], seconds: float) -> T | None:
    """The last of the answers that come within `seconds`. An exception on the way is raised here."""
    found: list[T] = []
    errors: list[Exception] = []
    # The worker must take this lock to end, so a stop never reaches a thread that reuses its number.
    guard, done = threading.Lock(), threading.Event()

    def work() -> None:
        with suppress(_Stop):
            try:
                for answer in answers:
                    found.append(answer)
            except Exception as error:
                errors.append(error)
            finally:
                with guard:
                    done.set()

    worker = threading.Thread(target=work, name="maxent_sym.check", daemon=True)
    worker.start()
    try:
        is_in_time = done.wait(seconds)
    finally:
        with guard:
            if not done.is_set():  # One stop only: a second could land in the clean-up after the first.
                thread = ctypes.c_ulong(worker.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Stop))
    if errors and is_in_time:
        raise errors[0]
    return found[-1] if found else None
