"""JSON from strangers: every value is taken by its expected type, and a complaint says where it stands."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any, NoReturn

from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted

_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number", bool: "true or false"}


@dataclass(frozen=True)
class Field:
    value: Any
    place: str = ""

    @classmethod
    def parse(cls, text: str) -> "Field":
        try:
            return cls(json.loads(text, object_pairs_hook=_without_repeats))
        except RecursionError:
            raise InputError("It nests lists too deeply.") from None
        except ValueError as error:
            raise InputError(f"It is not valid JSON: {error}.") from None

    def __contains__(self, key: str) -> bool:
        return key in self.of(dict)

    def __getitem__(self, key: str) -> "Field":
        place = f"{self.place}.{key}".removeprefix(".")
        if key not in self:
            raise InputError(f"{place} is missing.")
        return Field(self.value[key], place)

    def of(self, kind: type) -> Any:
        if type(self.value) is not kind:
            self.refuse(_KINDS[kind])
        return self.value

    def whole(self, least: int, greatest: int) -> int:
        if not least <= self.of(int) <= greatest:
            self.refuse(f"from {least:,} to {greatest:,}")
        return int(self.value)

    def choice(self, *options: str) -> str:
        if self.value not in options:
            self.refuse(" or ".join(f'"{each}"' for each in options))
        return str(self.value)

    def items(self, count: int | None = None, *, most: int | None = None) -> list["Field"]:
        return [self.item(index) for index in range(len(self._list(count, most)))]

    def item(self, index: int) -> "Field":
        return Field(self.value[index], f"{self.place}[{index}]")

    def texts(self, count: int | None = None, *, most: int | None = None) -> list[str]:
        """A list of strings, which may be long."""
        values = self._list(count, most)
        for index, value in enumerate(values):
            if type(value) is not str:
                self.item(index).refuse(_KINDS[str])
        return values

    def refuse(self, wanted: str) -> NoReturn:
        shown = {list: "a list", dict: "an object", type(None): "null"}.get(type(self.value))
        raise InputError(f"{self.place or 'It'} is {shown or quoted(self.value)}, and must be {wanted}.")

    def _list(self, count: int | None, most: int | None) -> list[Any]:
        size = len(self.of(list))
        if count not in (None, size) or (most is not None and size > most):
            wanted = f"at most {most:,}" if count is None else f"{count:,}"
            raise InputError(f"{self.place} has {size:,} entries, and must have {wanted}.")
        return self.value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two equal keys counts, so a file could show one number and prove another."""
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError(f"the key {quoted(Counter(key for key, _ in pairs).most_common(1)[0][0])} is repeated")
    return table
