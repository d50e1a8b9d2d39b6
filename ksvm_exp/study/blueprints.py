"""What a cell is built from: at once, or at each of the values that a search tries."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ksvm_exp.config.axes import Choice
from ksvm_exp.config.build import build_distribution, build_kernel, build_learner
from ksvm_exp.config.interpolation import axes_of
from ksvm_exp.config.intervals import Interval
from ksvm_exp.config.user_code import SESSION, locate
from ksvm_exp.errors import InputError
from ksvm_exp.learners.base import Learner
from ksvm_exp.study.cells import Cell, digest, make_cell
from ksvm_exp.study.points import GridPoint, intervals_in
from ksvm_exp.study.probes import probed
from ksvm_exp.study.settings import Settings


class Builder:
    """Builds each distinct distribution, kernel and learner of a study once."""

    def __init__(self) -> None:
        self._built: dict[str, Any] = {}

    def build(self, choice: Choice, d: int | None = None) -> Any:
        name = repr((choice.key, choice.spec, choice.code, d))
        if name not in self._built:
            if choice.group == "distribution":
                self._built[name] = build_distribution(choice.key, choice.spec, d)
            elif choice.group == "kernel":
                self._built[name] = build_kernel(choice.key, choice.spec)
            else:
                self._built[name] = build_learner(choice.key, choice.spec)
        return self._built[name]


@dataclass(frozen=True)
class Blueprint:
    """A cell before its objects are built."""

    point: GridPoint
    takes_kernel: bool
    intervals: dict[str, Interval]  # by dotted key; empty unless it is searched
    settings: Settings
    only_eps: float | None  # the ε that a parameter follows, if one does
    builder: Builder

    @classmethod
    def at(cls, point: GridPoint, builder: Builder) -> "Blueprint":
        intervals = intervals_in(point.distribution) | intervals_in(point.learner)
        lows = _low_ends(intervals | intervals_in(point.kernel))
        if point.d is None or not intervals_in(point.distribution):
            # A table has a d of its own, whatever it is given.
            distribution = builder.build(point.resolved(point.distribution, lows), point.d)
            point = replace(point, d=distribution.d)
        takes_kernel = _takes_kernel(point.resolved(point.learner, lows), builder)
        used = [point.distribution, point.learner]
        if takes_kernel:
            used.append(point.kernel)
            intervals |= intervals_in(point.kernel)
        else:
            _check_without_kernel(point, lows)
        follows_eps = any(point.follows_eps(choice, lows) for choice in used)
        only_eps = point.eps if follows_eps else None
        return cls(point, takes_kernel, intervals, point.settings(lows), only_eps, builder)

    @property
    def identity(self) -> str:
        """Equal for two blueprints of one cell, whatever their settings."""
        choices = [c for c in self.choices_at(_low_ends(self.intervals)) if c is not None]
        # To an estimator 1 and 1.0 can differ: max_features=1 is one feature, and 1.0 is all.
        typed = None if self.takes_kernel else json.dumps(choices[-1].spec, sort_keys=True)
        search = (self.intervals, self.only_eps) if self.intervals else None
        named = [(choice.name, choice.spec, choice.code) for choice in choices]
        return digest(named, typed, self.point.d, search, self.formulas)

    @property
    def formulas(self) -> list[str]:
        """The text of each of its parameters that follows d."""
        choices = [c for c in self.choices_at(_low_ends(self.intervals)) if c is not None]
        return [text for choice in choices for text in choice.derived.values() if "${d}" in text]

    def choices_at(self, values: Mapping[str, Any]) -> tuple[Choice, Choice | None, Choice]:
        """The distribution, the kernel (if the learner takes one) and the learner."""
        point = self.point
        used = point.choices if self.takes_kernel else (point.distribution, point.learner)
        # Each has its own digest under this one name, and the cell must rest on them all.
        session = "".join(sorted({choice.code.get(SESSION, "") for choice in used}))
        shared = {SESSION: session} if session else {}
        source, *kernel, learner = (
            replace(point.resolved(choice, values), code=choice.code | shared) for choice in used
        )
        return source, kernel[0] if kernel else None, learner

    def unprobed_cell(
        self, values: Mapping[str, Any], settings: Settings | None = None, stream: Any = None
    ) -> Cell:
        """As `cell_at`, before any sample is drawn: first see that one fits in memory."""
        source, kernel, method = choices = self.choices_at(values)
        distribution = self.builder.build(source, self.point.d)
        learner = self.builder.build(method)
        if kernel is not None:
            learner = learner.with_kernel(self.builder.build(kernel))
        settings = settings or self.settings
        return make_cell(choices, distribution, learner, settings, self.only_eps, stream)

    def cell_at(
        self, values: Mapping[str, Any], settings: Settings | None = None, stream: Any = None
    ) -> Cell:
        """The cell with these values, by dotted key, in place of the intervals."""
        return probed(self.unprobed_cell(values, settings, stream))


def _low_ends(intervals: Mapping[str, Interval]) -> dict[str, float]:
    """Values that stand in for the intervals until a search picks its own."""
    lows = {key: float(interval.low) for key, interval in intervals.items()}
    return {key: int(low) if low.is_integer() else low for key, low in lows.items()}


def _takes_kernel(choice: Choice, builder: Builder) -> bool:
    target = locate(choice.key, choice.spec["_target_"])
    if inspect.isclass(target):
        return issubclass(target, Learner) and target.takes_kernel
    return bool(builder.build(choice).takes_kernel)


def _check_without_kernel(point: GridPoint, lows: Mapping[str, Any]) -> None:
    """Such a cell has no column for the kernel's axes, so its own values must tell it apart."""
    kernel_axes = [axis for axis in axes_of(point.grid) if axis[0] == "kernel"]
    for choice in (point.distribution, point.learner):
        if not point.follows(choice, kernel_axes, lows):
            continue
        if point.resolved(choice, lows).derived:
            raise InputError(
                f"{choice.key} cannot follow both a swept parameter of the kernel and d, eps or "
                f"a search, as learner={point.learner.name} takes no kernel."
            )
