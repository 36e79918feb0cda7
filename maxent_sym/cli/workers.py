"""Jobs in worker processes.

The standard pools do not fit a command: one worker that the system kills fails or hangs every other job, and
Ctrl-C waits for the jobs that are running.
"""

import os
import signal
import sys
from collections.abc import Callable, Generator, Sequence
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
    try:
        while True:
            pipe.send(function(pipe.recv()))
    except (EOFError, BrokenPipeError):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
