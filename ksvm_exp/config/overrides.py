"""Apply `key=value` overrides to a config held as plain data, and check its shape."""

from typing import Any

from ksvm_exp.errors import InputError, suggest

Config = dict[str, Any]

GROUPS = ("distribution", "kernel", "learner")
DELETE = object()
_FAMILIAR = {"epsilon": "eps", "N": "n.values", "hydra": "out", "C": "learner.svm.C"}
_FAMILIAR |= {"sigma": "kernel.rbf.sigma", "degree": "kernel.poly.degree"}
_FAMILIAR |= {"solver": "learner.svm.solver", "noise": "distribution.NAME.noise"}


def set_value(config: Config, key: str, value: Any) -> None:
    """Inside an option any parameter may be set, as its constructor checks the name."""
    *parents, last = key.split(".")
    if parents and parents[0] in GROUPS:
        _check_selected(config, key)
    elif parents and parents != ["n"]:
        raise _unknown_key(key, config)
    holder: Any = config
    try:
        for parent in parents:
            holder = holder[int(parent) if isinstance(holder, list) else parent]
        slot = int(last) if isinstance(holder, list) else last
        if value is DELETE:
            del holder[slot]
        elif isinstance(value, dict) and isinstance(holder, dict):
            holder[slot] = merged(holder.get(slot), value)
        else:
            holder[slot] = value
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError(f"{key} is not in the config. `--cfg job` shows what is.") from None


def _check_selected(config: Config, key: str) -> None:
    group, name, *rest = key.split(".")
    if name in config[group]:
        return
    owners = [option for option, spec in config[group].items() if name in spec]
    if owners and not rest:
        raise InputError(f"{key} is not a key. Did you mean {group}.{owners[0]}.{name}?")
    raise InputError(
        f"{key} belongs to {group}={name}, which is not selected "
        f"({group} is {', '.join(config[group])}). Select it too, or check the name."
    )


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}


def check_shape(config: Config, template: Config) -> None:
    """Every key of `template` and no other, and a `_target_` in every selected option."""
    if not isinstance(config.get("n"), dict):
        raise InputError(
            "n holds min, max, ratio and values. For given sizes use n.values=[64,256]."
        )
    for prefix, found, wanted in (("", config, template), ("n.", config["n"], template["n"])):
        for key in found.keys() - wanted.keys():
            raise _unknown_key(f"{prefix}{key}", template)
        for key in wanted.keys() - found.keys():
            raise InputError(f"{prefix}{key} cannot be removed. Give it a value, or null.")
    for group in GROUPS:
        if not isinstance(config[group], dict) or not config[group]:
            raise InputError(f"{group} needs at least one option. `list` shows them.")
        for name, spec in config[group].items():
            if not isinstance(spec, dict) or "_target_" not in spec:
                raise InputError(
                    f"{group}.{name} has no _target_. Select it with {group}={name}; a file of "
                    f"your own holds one entry, as in `NAME: {{_target_: module.Class}}`."
                )


def _unknown_key(key: str, config: Config) -> InputError:
    keys = [*config, *(f"n.{name}" for name in config["n"])]
    meant = _FAMILIAR.get(key.split(".")[0])
    advice = f"Did you mean {meant}?" if meant else suggest(key, set(keys) - {key})
    return InputError(f"{key} is not a config key. {advice}")


def normalised(node: Any) -> Any:
    """YAML reads `inf` and `nan` as text, and the command line as numbers. Make them agree."""
    if isinstance(node, dict):
        return {key: normalised(value) for key, value in node.items()}
    if isinstance(node, list):
        return [normalised(item) for item in node]
    return float(node) if isinstance(node, str) and node.lower() in ("inf", "-inf", "nan") else node
