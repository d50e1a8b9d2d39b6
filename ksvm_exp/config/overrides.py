"""Apply `key=value` overrides to a config held as plain data, and check its shape."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ksvm_exp.errors import InputError, suggest

Config = dict[str, Any]

GROUPS = ("distribution", "kernel", "learner")
DELETE = object()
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


def set_value(config: Config, key: str, value: Any) -> None:
    """Inside an option any parameter may be set, as its constructor checks the name."""
    *parents, last = key.split(".")
    if parents and parents[0] in GROUPS:
        _check_selected(config, key)
    elif parents and parents != ["n"]:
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


def _check_selected(config: Config, key: str) -> None:
    if not names_absent_option(config, key):
        return
    group, name, *rest = key.split(".")
    owners = [option for option, spec in config[group].items() if name in spec]
    if owners and not rest:
        raise InputError(f"{key} is not a key. Did you mean {group}.{owners[0]}.{name}?")
    raise InputError(
        f"{key} belongs to {group}={name}, which is not selected "
        f"({group} is {', '.join(config[group])}). Select it too, or check the name."
    )


def merged(base: Any, changes: Any) -> Any:
    """`base` with `changes` laid over it: mappings merge, and anything else replaces."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def stated_values(content: Config) -> Iterator[Override]:
    """What a sweep file sets, as overrides. Under a group it sets parameters, not a selection."""
    for key, value in content.items():
        if key in GROUPS and isinstance(value, dict):
            yield from (Override(f"{key}.{name}", changes) for name, changes in value.items())
        elif key not in ("defaults", "hydra"):
            yield Override(key, value)


def holds_mapping(node: Any) -> bool:
    """Whether a node is a mapping, or a list with one somewhere in it."""
    return isinstance(node, dict) or (isinstance(node, list) and any(map(holds_mapping, node)))


def check_shape(config: Config, defaults: Config) -> None:
    """Every key of `defaults` and no other, and a `_target_` in every selected option."""
    if not isinstance(config.get("n"), dict):
        raise InputError(
            "n holds min, max, ratio and values. For given sizes use n.values=[64,256]."
        )
    found, wanted = set(_dotted_keys(config)), set(_dotted_keys(defaults))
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


def _dotted_keys(config: Config) -> Iterable[str]:
    return [str(key) for key in config] + [f"n.{name}" for name in config["n"]]


def unknown_key(key: str, config: Config) -> InputError:
    """The refusal of a key that `config` lacks, with the nearest that it has."""
    if key.startswith("hydra"):
        return hydra_refusal(key)
    meant = _FAMILIAR.get(key.split(".")[0])
    advice = f"Did you mean {meant}?" if meant else suggest(key, set(_dotted_keys(config)) - {key})
    return InputError(f"{key} is not a config key. {advice}")


def hydra_refusal(key: str, source: str = "") -> InputError:
    """The refusal of one of Hydra's own settings, with what stands in its place here."""
    if key.startswith(("hydra.run", "hydra.sweep.", "hydra.output_subdir")):
        advice = "Did you mean out?"
    elif "launcher" in key:
        advice = "Use n_jobs or cluster."
    elif "sweeper" in key:
        advice = "A list of values makes an axis, and KEY=interval(a,b) a search."
    else:
        advice = "Of Hydra's own settings, only a file's hydra.sweeper.params is read."
    prefix = f"{source}: " if source else ""
    return InputError(f"{prefix}{key} is not supported. {advice}")


def normalised(node: Any) -> Any:
    """YAML reads `inf` and `nan` as text, and the command line as numbers. Make them agree."""
    if isinstance(node, dict):
        return {key: normalised(value) for key, value in node.items()}
    if isinstance(node, list):
        return [normalised(item) for item in node]
    return float(node) if isinstance(node, str) and node.lower() in ("inf", "-inf", "nan") else node
