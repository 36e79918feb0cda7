"""Reading and writing users' files."""

import os
import secrets
from pathlib import Path

from maxent_sym.errors import InputError

PathLike = str | os.PathLike[str]


def read_text(path: PathLike, *, max_bytes: int) -> str:
    """The text of a UTF-8 file of at most `max_bytes`, without its byte-order mark, and with `\\n` line ends."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    if len(text) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes for this kind of file.")
    return text


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace the file whole or not at all, even if the process is interrupted."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
