"""Parse `key=value` arguments in Hydra's grammar, and apply them to a config of plain data."""

import copy
import csv
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hydra.core.override_parser import types as grammar
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from ksvm_exp.config.tree import Config, holds_mapping, mapped, merged, normalised
from ksvm_exp.errors import InputError, suggest
from ksvm_exp.tables.options import LIST_OPTIONS

OptionLister = Callable[[str], Iterable[str]]  # gives the names of a group's options

GROUPS = ("distribution", "kernel", "learner")
DELETE = object()  # the value of `~key`
MOST_CELLS = 10_000  # in a study, and so the most values on an axis

# Taken as typed, since Hydra's grammar has no room for a space or a backslash in a bare value.
_TEXT_KEYS = ("out", "question", "cluster")
# A table's options that hold text from the user's file, such as a column's name.
_TABLE_TEXTS = ("label", "groups", "sheet", "sep", "decimal", "group_pattern", *LIST_OPTIONS)
# Stands for the brace that closes an inner interpolation, while Hydra reads the argument.
_INNER_BRACE = "\0"
# What people type, and the key that they mean.
_FAMILIAR = {
    "epsilon": "eps",
    "N": "n.values",
    "C": "learner.svm.C",
    "sigma": "kernel.rbf.sigma",
    "degree": "kernel.poly.degree",
    "solver": "learner.svm.solver",
    "noise": "distribution.NAME.noise",
}


class Override(NamedTuple):
    """A dotted key with its new value. With `adds`, options join those already selected."""

    key: str
    value: Any
    adds: bool = False


def take_flag(argv: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Remove each `--flag VALUE` or `--flag=VALUE`; return the other arguments and the values."""
    rest, values = [], []
    remaining = iter(argv)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in names:
            rest.append(argument)
            continue
        value = value if equals else next(remaining, "")
        if not value:
            raise InputError(f"{name} needs a value after it.")
        values.append(value)
    return rest, values


def read_override(
    argument: str, multirun: bool = False, options_of: OptionLister | None = None
) -> Override:
    """Parse one argument. With `multirun`, `key=a,b` gives the list [a, b]."""
    key, equals, text = argument.partition("=")
    key = key.lstrip("+")
    if equals and text != "null" and not text.startswith(("'", '"')):
        is_list = text.startswith("[") or (multirun and "," in text)
        if key in _TEXT_KEYS or (key.endswith(".path") and not is_list):
            return Override(key, text)
        if key.startswith("distribution.") and key.rpartition(".")[2] in _TABLE_TEXTS:
            return Override(key, _table_option(key, text, multirun))
    return _parse(argument, multirun, options_of)


def _table_option(key: str, text: str, multirun: bool) -> Any:
    """Read a table's option as `plan` does, wherever Hydra's grammar would refuse or alter it."""
    name = key.rpartition(".")[2]
    if name == "group_pattern" and not text.startswith(("['", '["', "${")):
        return text
    with suppress(InputError):
        value = _parse(f"{key}={text}", multirun).value
        if isinstance(value, list | dict) or str(value) == text:
            return value
    is_bracketed = text.startswith("[") and text.endswith("]")
    if not is_bracketed and name not in LIST_OPTIONS:
        return text
    items = csv.reader([text[1:-1] if is_bracketed else text], skipinitialspace=True)
    return [item.strip().strip("'") for item in next(items, []) if item.strip()]


def _parse(argument: str, multirun: bool, options_of: OptionLister | None = None) -> Override:
    try:
        parsed = OverridesParser.create().parse_overrides([_hide_inner_braces(argument)])[0]
    except (HydraException, ValueError):  # Python refuses a whole number of thousands of digits
        raise InputError(
            f"cannot read {argument!r}. Write key=value, or key=[a,b] without spaces for a list. "
            "A list or tuple that is one value is key=[[a,b]], and text with signs in it goes in "
            "inner quotes, as in \"key='(a)'\"."
        ) from None
    key = parsed.key_or_group
    if parsed.package is not None:
        raise InputError(
            f"{argument}: moving an option to another package with @ is not supported."
        )
    if parsed.is_delete():
        return Override(key, DELETE)
    if parsed.is_interval_sweep():
        return Override(key, argument.partition("=")[2].strip())
    if not parsed.is_sweep_override():
        return Override(key, _plain(argument, parsed.value()), parsed.is_add())
    if not multirun:
        raise InputError(f"{argument} gives several values. Write {key}=[a,b], or -m {key}=a,b.")
    return Override(key, _axis(argument, parsed, options_of), parsed.is_add())


def _hide_inner_braces(argument: str) -> str:
    """Mask the inner closing braces of `${pow:${d},0.5}`, at which Hydra would end it."""
    characters = list(argument)
    depth = 0
    for position, character in enumerate(argument):
        if argument.startswith("${", position):
            depth += 1
        elif character == "}" and depth > 0:
            depth -= 1
            if depth > 0:
                characters[position] = _INNER_BRACE
    return "".join(characters)


def _axis(argument: str, parsed: grammar.Override, options_of: OptionLister | None) -> list[Any]:
    key, sweep = parsed.key_or_group, parsed.value()
    if isinstance(sweep, grammar.Glob):
        if key not in GROUPS or options_of is None:
            raise InputError(f"{argument}: glob picks options of distribution, kernel or learner.")
        return sweep.filter(list(options_of(key)))
    if isinstance(sweep, grammar.RangeSweep):
        start, stop, step = sweep.start or 0, sweep.stop or 0, sweep.step
        if not abs(stop - start) <= MOST_CELLS * abs(step):
            raise too_many_values(key)
    values = [_plain(argument, value) for value in parsed.sweep_iterator()]
    if holds_mapping(values):
        raise InputError(
            f"{argument}: an axis of mappings is not supported. Sweep a key inside the mapping, or "
            "give each mapping an option file of its own."
        )
    return values


def _plain(argument: str, parsed: Any) -> Any:
    """A value of Hydra's parser as YAML would give it."""

    def plain_scalar(value: Any) -> Any:
        if isinstance(value, grammar.Sweep | grammar.Glob):
            raise InputError(f"{argument}: inside brackets or braces, put an interval in quotes.")
        if isinstance(value, grammar.QuotedString):
            value = value.text
        return value.replace(_INNER_BRACE, "}") if isinstance(value, str) else value

    return normalised(mapped(plain_scalar, parsed))


def too_many_values(key: str) -> InputError:
    """The refusal of an axis that is too long to list."""
    return InputError(
        f"this study is too large: {key} has over {MOST_CELLS:,} values. Sweep fewer values."
    )


def set_value(config: Config, key: str, value: Any) -> None:
    """Set or delete a dotted key. An option's parameter may be new: its constructor checks it."""
    *parents, last = key.split(".")
    if names_absent_option(config, key):
        raise _not_selected(config, key)
    if parents and parents != ["n"] and parents[0] not in GROUPS:
        raise unknown_key(key, config)
    holder: Any = config
    try:
        for parent in parents:
            holder = holder[int(parent) if isinstance(holder, list) else parent]
        slot = int(last) if isinstance(holder, list) else last
        if value is DELETE:
            del holder[slot]
        elif isinstance(value, dict) and isinstance(holder, dict):
            holder[slot] = merged(holder.get(slot), copy.deepcopy(value))
        else:
            holder[slot] = copy.deepcopy(value)
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError(f"{key} is not in the config. `--cfg job` shows what is.") from None


def names_absent_option(config: Config, key: str) -> bool:
    """Whether `key` is a parameter of an option that the config does not select."""
    group, *rest = key.split(".")
    return group in GROUPS and bool(rest) and rest[0] not in config[group]


def _not_selected(config: Config, key: str) -> InputError:
    group, name, *rest = key.split(".")
    owners = [option for option, spec in config[group].items() if name in spec]
    if owners and not rest:
        return InputError(f"{key} is not a key. Did you mean {group}.{owners[0]}.{name}?")
    return InputError(
        f"{key} belongs to {group}={name}, which is not selected "
        f"({group} is {', '.join(config[group])}). Select it too, or check the name."
    )


def check_shape(config: Config, defaults: Config) -> None:
    """Require the keys of `defaults` and no other, and a `_target_` in every option."""
    if not isinstance(config.get("n"), dict):
        raise InputError(
            "n holds min, max, ratio and values. For given sizes use n.values=[64,256]."
        )
    found, wanted = _dotted_keys(config), _dotted_keys(defaults)
    if unknown := found - wanted:
        raise unknown_key(min(unknown), defaults)
    if missing := wanted - found:
        raise InputError(f"{min(missing)} cannot be removed. Give it a value, or null.")
    for group in GROUPS:
        if not isinstance(config[group], dict) or not config[group]:
            raise InputError(f"{group} needs at least one option. `list` shows them.")
        for name, spec in config[group].items():
            if not isinstance(spec, dict) or "_target_" not in spec:
                raise InputError(
                    f"{group}.{name} has no _target_. Select it with {group}={name}; a file of "
                    f"your own holds one entry, as in `NAME: {{_target_: module.Class}}`."
                )


def _dotted_keys(config: Config) -> set[str]:
    return {str(key) for key in config} | {f"n.{name}" for name in config["n"]}


def unknown_key(key: str, config: Config) -> InputError:
    """The refusal of a key that `config` lacks, with the nearest that it has."""
    if key.startswith("hydra"):
        return hydra_refusal(key)
    meant = _FAMILIAR.get(key.split(".")[0])
    advice = f"Did you mean {meant}?" if meant else suggest(key, _dotted_keys(config) - {key})
    return InputError(f"{key} is not a config key. {advice}")


def hydra_refusal(key: str, prefix: str = "") -> InputError:
    """The refusal of one of Hydra's own settings, with what stands in its place here."""
    if key.startswith(("hydra.run", "hydra.sweep.", "hydra.output_subdir")):
        advice = "Did you mean out?"
    elif "launcher" in key:
        advice = "Use n_jobs or cluster."
    elif "sweeper" in key:
        advice = "A list of values makes an axis, and KEY=interval(a,b) a search."
    else:
        advice = "Of Hydra's own settings, only a file's hydra.sweeper.params is read."
    return InputError(f"{prefix}{key} is not supported. {advice}")
