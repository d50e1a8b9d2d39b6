"""Read a study's arguments and keywords into its typed config."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ksvm_exp.config.compose import compose, grids_of, naming_grid, question_text
from ksvm_exp.config.files import checked_directories, option_files
from ksvm_exp.config.overrides import GROUPS, MOST_CELLS, read_override, take_flag
from ksvm_exp.config.parameters import (
    Constant,
    Parameter,
    count_combinations,
    parse_parameters,
    with_lists_wrapped,
)
from ksvm_exp.config.settings import RunSettings, parse_levels, parse_losses, parse_sizes
from ksvm_exp.config.tree import Config, KeyPath, dotted
from ksvm_exp.errors import InputError

_MULTIRUN = ("-m", "--multirun")


@dataclass(frozen=True)
class GridConfig:
    """One grid of a study. Its cells are all the combinations of its axes."""

    position: int | None  # in `also`; None for the main grid
    written: Config  # all its keys as plain data, which its expressions may refer to
    d: tuple[int, ...]  # empty for auto
    eps: tuple[float, ...]
    losses: tuple[str, ...]
    parameters: dict[KeyPath, Parameter]
    size: int  # the number of combinations

    @classmethod
    def parse(cls, position: int | None, grid: Config) -> Self:
        with naming_grid(position):
            grid = with_lists_wrapped(grid)
            d = () if grid["d"] == "auto" else parse_sizes("d", grid["d"], "[2,8]")
            eps, losses = parse_levels("eps", grid["eps"]), parse_losses(grid["loss"])
            counts = [sum(map(count_combinations, grid[group].values())) for group in GROUPS]
            size = math.prod(counts) * max(len(d), 1) * len(losses)
            return cls(position, grid, d, eps, losses, parse_parameters(grid), size)


@dataclass(frozen=True)
class StudyConfig:
    """A study as it was asked for. Its values are parsed, and so checked, on first use."""

    written: Config  # what its config.yaml must say to repeat it
    argv: list[str]
    config_dirs: list[Path]

    @cached_property
    def run(self) -> RunSettings:
        return RunSettings.parse(self.written)

    @cached_property
    def grids(self) -> list[GridConfig]:
        """The main grid, then those of `also`."""
        grids = [GridConfig.parse(position, grid) for position, grid in grids_of(self.written)]
        if (size := sum(grid.size for grid in grids)) > MOST_CELLS:
            raise InputError(
                f"this study is too large: {size:,} cells, and the limit is {MOST_CELLS:,}. "
                "Sweep fewer values."
            )
        return grids

    @property
    def question(self) -> str:
        return question_text(self.written)

    @property
    def sets_loss(self) -> bool:
        """Whether any grid names a loss. Only then do the tables get that column."""
        return any(grid.losses != ("auto",) for grid in self.grids)

    @property
    def swept(self) -> list[str]:
        """The dotted keys that get a column, even with one value."""
        keys = (
            dotted(path)
            for grid in self.grids
            for path, parameter in grid.parameters.items()
            if path[0] in GROUPS and not isinstance(parameter, Constant)
        )
        return [*dict.fromkeys(keys), *(["loss"] if self.sets_loss else [])]


def read_config(argv: Sequence[str], keywords: Mapping[str, Any] | None = None) -> StudyConfig:
    """Compose the config of a command line, or of the arguments and keywords of `run`."""
    rest, named = take_flag(argv, "--config-dir", "-cd")
    texts, saved = _split([argument for argument in rest if argument not in _MULTIRUN])
    directories = checked_directories(named + (_directories_of(saved) if saved else []))
    multirun = any(argument in _MULTIRUN for argument in rest)
    try:
        typed = [
            read_override(text, multirun, lambda group: option_files(group, directories))
            for text in texts
        ]
        if keywords:
            from ksvm_exp.config.from_python import read_keywords

            typed += read_keywords(keywords, {override.key for override in typed}, directories)
        return StudyConfig(compose(typed, directories, saved), list(argv), directories)
    except RecursionError:
        raise InputError("a value is nested too deeply, or holds itself.") from None


def _split(argv: Sequence[str]) -> tuple[list[str], Path | None]:
    """The `key=value` arguments, and the config file if one is named."""
    overrides, saved = [], None
    for argument in argv:
        if argument.startswith("-"):
            raise InputError(f"{argument} is not an option. `--help` lists them.")
        is_yaml = "=" not in argument and argument.endswith((".yaml", ".yml"))
        # Path would raise on an argument too long to be a file's name.
        if os.path.isfile(argument) or is_yaml:  # noqa: PTH113
            if saved is not None:
                raise InputError(f"give one config file, not both {saved} and {argument}.")
            saved = Path(argument).expanduser()
        elif "=" in argument or argument.startswith("~"):
            overrides.append(argument)
        else:
            hint = "`--help` shows what to type."
            if os.path.isdir(argument):  # noqa: PTH112
                hint = f"To repeat that run, give {Path(argument, 'config.yaml')}."
            raise InputError(f"{argument} is not key=value. {hint}")
    return overrides, saved


def _directories_of(saved: Path) -> list[str]:
    """The config directories that a stored run used, where its user's modules may be."""
    from ksvm_exp.store.manifest import readable_fields

    used = readable_fields(saved.parent).get("config_dirs", [])
    return [path for path in used if Path(path).is_dir()]
