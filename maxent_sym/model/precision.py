"""FLINT's working precision, which is one global that all threads share."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

_LOCK = threading.RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work at `bits` of precision, one thread at a time, and leave the context as it was found."""
    with _LOCK:
        found, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = found


def bits_for(digits: float) -> int:
    return math.ceil(digits * math.log2(10))
