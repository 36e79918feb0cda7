"""Jobs in worker processes.

The standard pools do not fit a command: one worker that the system kills fails or hangs every other job, and
Ctrl-C waits for the jobs that are running.
"""

import faulthandler
import os
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from functools import cache
from itertools import islice
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_GRACE_SECONDS = 0.5


def as_finished(
    function: Callable[[Job], Result], jobs: Sequence[Job], count: int
) -> Generator[tuple[int, Result | None]]:
    """Each job's place and its result, or None if its worker died. Closing the iterator ends the workers."""
    waiting = iter(range(len(jobs)))
    processes: list[Any] = []
    busy: dict[Any, int] = {}

    def assign(place: int, pipe: Any = None) -> None:
        pipe = pipe or _start(function, processes)
        busy[pipe] = place
        pipe.send(jobs[place])

    try:
        for place in islice(waiting, count):
            assign(place)
        while busy:
            pipe: Any = wait(list(busy))[0]
            finished = busy.pop(pipe)
            try:
                result = pipe.recv()
            except (EOFError, OSError):
                result = pipe = None
            for place in islice(waiting, 1):
                assign(place, pipe)
            yield finished, result
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(_GRACE_SECONDS)
            process.kill()


def cap(seconds: float, size: int) -> None:
    """In a worker: die after `seconds`, even inside FLINT, and on Linux hold at most `size` bytes."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=_sink())
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        allowed = size if ceiling == resource.RLIM_INFINITY else min(size, ceiling)
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, ceiling))


@cache
def _sink() -> int:
    return os.open(os.devnull, os.O_WRONLY)


def _start(function: Callable[[Any], Any], processes: list[Any]) -> Any:
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(function, theirs), daemon=True)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Inherited, so that only the parent hears Ctrl-C.
    try:
        process.start()
        processes.append(process)
    finally:
        signal.signal(signal.SIGINT, handler)
    theirs.close()
    return ours


def _serve(function: Callable[[Any], Any], pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Unwinding removes a half-written file.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The other cores have jobs of their own.
    os.dup2(_sink(), 1)  # FLINT reports there that memory ran out, which would spoil the parent's JSON.
    try:
        while True:
            pipe.send(function(pipe.recv()))
    except (EOFError, BrokenPipeError):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
