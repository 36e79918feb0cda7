"""The time and the memory that checking a stranger's file may take."""

import os
from typing import NamedTuple

from maxent_sym.model.files import PathLike

BASE_SECONDS, SECONDS_PER_MEGABYTE = 60, 10
BASE_BYTES, BYTES_PER_BYTE = 3 * 2**30, 100


class Caps(NamedTuple):
    seconds: float
    size: int

    @classmethod
    def of(cls, path: PathLike) -> "Caps":
        """What an honest file needs grows with its size."""
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        return cls(BASE_SECONDS + SECONDS_PER_MEGABYTE * size / 1e6, BASE_BYTES + BYTES_PER_BYTE * size)
