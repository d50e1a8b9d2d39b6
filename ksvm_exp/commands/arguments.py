"""Split a sub-command's arguments into operands, `key=value` options and config directories."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ksvm_exp.config.overrides import take_flag
from ksvm_exp.errors import InputError, suggest

_OPTION = re.compile(r"\+{0,2}([A-Za-z_][\w.]*)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Arguments:
    operands: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)  # dotted keys, left for Hydra
    config_dirs: list[str] = field(default_factory=list)


def parse_arguments(
    argv: Sequence[str], options: Collection[str], groups: Collection[str] = ()
) -> Arguments:
    """Accept the named `options`, and dotted overrides inside the Hydra `groups`."""
    parsed = Arguments()
    rest, config_dirs = take_flag(argv, "--config-dir", "-cd")
    parsed.config_dirs.extend(config_dirs)
    for argument in rest:
        match = _OPTION.fullmatch(argument)
        if match and match[1] in options:
            parsed.options[match[1]] = match[2]
        elif match and "." in match[1] and match[1].split(".")[0] in groups:
            parsed.overrides.append(argument)
        elif match and not os.path.exists(argument):  # noqa: PTH110  (Path fails on long text)
            raise InputError(f"{match[1]} is not an option here. {suggest(match[1], options)}")
        elif argument.startswith("--"):
            raise InputError(f"{argument} is not an option here. Options look like key=value.")
        else:
            parsed.operands.append(argument)
    return parsed
