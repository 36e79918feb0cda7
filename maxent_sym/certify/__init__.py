"""Ball arithmetic that accepts or rejects a proposed answer. Nothing here searches."""
