"""Flags that take a value, in either of their spellings."""

from collections.abc import Sequence

from ksvm_exp.errors import InputError


def take_flag(words: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Remove each `--flag VALUE` or `--flag=VALUE`; return the other words and the values."""
    rest, values = [], []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name not in names:
            rest.append(word)
            continue
        value = value if equals else next(remaining, "")
        if not value:
            raise InputError(f"{name} needs a value after it.")
        values.append(value)
    return rest, values
