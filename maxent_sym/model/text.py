"""Users' text, made safe and short enough to show."""


def printable(text: str) -> str:
    r"""The text with its control characters spelt out, so that a terminal does not obey them.

    >>> printable("red\x1b[31m")
    'red\\x1b[31m'
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plain(value: object) -> str:
    """Any value as printable text."""
    try:
        return printable(str(value))
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "(a number of thousands of digits)"


def quoted(value: object, width: int = 60) -> str:
    """A value as a message shows it: text in quotes, and the middle left out if it is long."""
    return shortened(repr(value) if isinstance(value, str) else plain(value), width)


def shortened(text: str, width: int = 60) -> str:
    return text if len(text) <= width else f"{text[: width - 15]}...{text[-12:]}"
