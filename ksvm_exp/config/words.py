"""Read one `key=value` word, in Hydra's grammar."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser import types as grammar
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from ksvm_exp.config import catalogue
from ksvm_exp.config.overrides import DELETE, GROUPS, Override, holds_mapping, normalised
from ksvm_exp.errors import InputError

# Taken as typed, since Hydra's grammar has no room for a space or a backslash in a bare value.
_TEXT_KEYS = ("out", "question", "cluster")
# Stands for the brace that closes an inner interpolation, while Hydra reads the word.
_INNER_BRACE = "\0"


def read_word(word: str, multirun: bool = False, directories: Sequence[Path] = ()) -> Override:
    """What a word asks for. With `multirun`, `key=a,b` gives the list [a, b]."""
    key, equals, text = word.partition("=")
    is_quoted = text.startswith(("'", '"'))
    is_path = key.endswith(".path") and not text.startswith("[") and not (multirun and "," in text)
    if equals and (key.lstrip("+") in _TEXT_KEYS or is_path) and text != "null" and not is_quoted:
        return Override(key.lstrip("+"), text)
    try:
        parsed = OverridesParser.create().parse_overrides([_hide_inner_braces(word)])[0]
    except HydraException:
        raise InputError(
            f"cannot read {word!r}. Write key=value, or key=[a,b] without spaces for a list. "
            "A list or tuple that is one value is key=[[a,b]]."
        ) from None
    key = parsed.key_or_group
    if parsed.package is not None:
        raise InputError(f"{word}: moving an option to another package with @ is not supported.")
    if parsed.is_delete():
        return Override(key, DELETE)
    if parsed.is_interval_sweep():
        return Override(key, text.strip())
    if not parsed.is_sweep_override():
        return Override(key, _plain(word, parsed.value()), parsed.is_add())
    if not multirun:
        raise InputError(f"{word} gives several values. Write {key}=[a,b], or -m {key}=a,b.")
    return Override(key, _axis(word, parsed, directories), parsed.is_add())


def _hide_inner_braces(word: str) -> str:
    """Hydra would end `${pow:${d},0.5}` at its first closing brace."""
    characters = list(word)
    depth = 0
    for position, character in enumerate(word):
        if word.startswith("${", position):
            depth += 1
        elif character == "}" and depth > 0:
            depth -= 1
            if depth > 0:
                characters[position] = _INNER_BRACE
    return "".join(characters)


def _axis(word: str, parsed: grammar.Override, directories: Sequence[Path]) -> list[Any]:
    key, sweep = parsed.key_or_group, parsed.value()
    if isinstance(sweep, grammar.Glob):
        if key not in GROUPS:
            raise InputError(f"{word}: glob picks options of distribution, kernel or learner.")
        return sweep.filter(list(catalogue.option_files(key, directories)))
    values = [_plain(word, value) for value in parsed.sweep_iterator()]
    if holds_mapping(values):
        raise InputError(
            f"{word}: an axis of mappings is not supported. Sweep a key inside the mapping, or "
            "give each mapping an option file of its own."
        )
    return values


def _plain(word: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(word, item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(word, item) for key, item in value.items()}
    if isinstance(value, grammar.Sweep | grammar.Glob):
        raise InputError(f"{word}: inside brackets or braces, put an interval in quotes.")
    if isinstance(value, grammar.QuotedString):
        value = value.text
    if isinstance(value, str):
        value = value.replace(_INNER_BRACE, "}")
    return normalised(value)
