"""One combination of a grid's axes, and the values that its keys take there."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ksvm_exp.config.axes import Choice, KeyPath, dotted, leaves, set_at
from ksvm_exp.config.build import blame_input
from ksvm_exp.config.interpolation import FOLLOWS, PER_CELL_KEYS, axes_of, interpolated, resolve
from ksvm_exp.config.intervals import Interval, is_interval, parse_interval
from ksvm_exp.config.overrides import Config, normalised
from ksvm_exp.config.user_code import locate
from ksvm_exp.errors import InputError
from ksvm_exp.study.settings import Settings
from ksvm_exp.study.values import check_settings


@dataclass(frozen=True)
class GridPoint:
    """The choices are as typed: `${...}`, `auto` and intervals are still text in them."""

    grid: Config
    distribution: Choice
    kernel: Choice  # a learner that takes none may still follow its parameters
    learner: Choice
    d: int | None  # None until a distribution whose d is its own has been built
    eps: float

    @property
    def choices(self) -> tuple[Choice, Choice, Choice]:
        return self.distribution, self.kernel, self.learner

    def resolved(self, choice: Choice, searched: Mapping[str, Any]) -> Choice:
        """One of its choices with numbers for texts, given the `searched` keys' values."""
        choice = choice.with_values(searched)
        if paths := list(interpolated(choice.spec)):
            config = self._config(searched)
            spec, template = copy.deepcopy(choice.spec), copy.deepcopy(choice.template)
            for path in paths:
                full_path = (choice.group, choice.name, *path)
                value = self._value(config, full_path)
                set_at(spec, path, value)
                if resolve(config, full_path, self._varying()) is not FOLLOWS:
                    set_at(template, path, value)
            choice = replace(choice, spec=spec, template=template)
        return choice.with_values(self._auto_values(choice))

    def settings(self, searched: Mapping[str, Any]) -> Settings:
        config = self._config(searched)
        values = copy.deepcopy({key: self.grid[key] for key in PER_CELL_KEYS})
        for path in list(interpolated(values)):
            set_at(values, path, self._value(config, path))
        return check_settings(self.grid | values)

    def follows(self, choice: Choice, paths: list[KeyPath], searched: Mapping[str, Any]) -> bool:
        """Whether an interpolation in one of its choices depends on a value at one of `paths`."""
        own_paths = interpolated(choice.spec, (choice.group, choice.name))
        return any(resolve(self._config(searched), path, paths) is FOLLOWS for path in own_paths)

    def follows_eps(self, choice: Choice, searched: Mapping[str, Any]) -> bool:
        is_auto = "auto" in self.resolved(choice, searched).derived.values()
        return is_auto or self.follows(choice, [("eps",)], searched)

    def _auto_values(self, choice: Choice) -> dict[str, Any]:
        if choice.group != "distribution" or "auto" not in choice.spec.values():
            return {}
        target = locate(choice.key, choice.spec["_target_"])
        if not hasattr(target, "auto_parameters"):
            return {}
        try:
            values = target.auto_parameters(choice.spec, self.d, self.eps)
        except InputError as error:
            raise blame_input(choice.key, choice.spec, error) from None
        return {f"{choice.key}.{name}": value for name, value in values.items()}

    def _config(self, searched: Mapping[str, Any]) -> Config:
        config: Config = self.grid | {"d": self.d, "eps": self.eps}
        for choice in self.choices:
            chosen = {choice.name: choice.with_values(searched).spec}
            config[choice.group] = config[choice.group] | chosen
        return config

    def _value(self, config: Config, path: KeyPath) -> Any:
        chosen = [(choice.group, choice.name) for choice in self.choices]
        unknown = [axis for axis in axes_of(self.grid) if axis[:2] not in chosen]
        value = resolve(config, path, [*unknown, ("d",)] if self.d is None else unknown)
        if value is FOLLOWS or is_interval(value):
            names = ", ".join(choice.name for choice in self.choices)
            raise InputError(
                f"{'.'.join(map(str, path))} follows a key that has no one value in the cell "
                f"({names}). Give that case a grid of its own in `also`."
            )
        return normalised(value)

    def _varying(self) -> list[KeyPath]:
        """What differs between the cells of one family."""
        paths: list[KeyPath] = [("d",), ("eps",)]
        for choice in self.choices:
            own = leaves(choice.spec, (choice.group, choice.name))
            paths += [path for path, value in own if is_interval(value)]
        return paths


def intervals_in(choice: Choice) -> dict[str, Interval]:
    """The parameters of a choice that are to be searched, by dotted key."""
    texts = {dotted(choice.key, path): value for path, value in leaves(choice.spec)}
    return {key: parse_interval(key, text) for key, text in texts.items() if is_interval(text)}
