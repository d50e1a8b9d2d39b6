"""What a search looks for, and among which values."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from ksvm_exp.config.intervals import Interval
from ksvm_exp.errors import InputError
from ksvm_exp.study.blueprints import Blueprint
from ksvm_exp.study.cells import Cell, digest
from ksvm_exp.study.memory import check_memory
from ksvm_exp.study.settings import Settings

Position = tuple[float, ...]  # for each searched key, from 0 at the low end to 1 at the high end
Values = dict[str, float]  # by dotted key

_STREAM = "search"
_EDGE = 0.05  # of an interval, at either end
_DIGITS = 4  # of an interval's width, that a value keeps


@dataclass(frozen=True)
class Search:
    """One point of the grid whose spec holds intervals, at one ε and one δ."""

    blueprint: Blueprint
    intervals: dict[str, Interval]
    goal: Literal["largest", "smallest"]
    settings: Settings
    # Candidates that stand for all in checks before the run. The first is the central one.
    examples: list[Cell]

    @property
    def typical_cell(self) -> Cell:
        """The candidate at the centre, with this search's settings."""
        return replace(self.examples[0], settings=self.settings)

    def values_at(self, position: Position) -> Values:
        return _values_at(self.intervals, position)

    def candidate_at(self, values: Values) -> Cell:
        """All candidates draw the same random numbers, so chance moves them alike."""
        return self.blueprint.cell_at(values, self.settings, stream=_STREAM)

    def winner_at(self, values: Values) -> Cell:
        """It draws what a plain study at these values would, which no candidate has seen."""
        cell = self.blueprint.cell_at(values, self.settings)
        # The same values may win at another ε or δ, or in another interval, too.
        identity = digest(cell.info.id, cell.info.family, self.settings.eps, self.settings.delta)
        return replace(cell, info=replace(cell.info, id=identity, search=list(self.intervals)))

    def edges(self, values: Values) -> dict[str, str]:
        """The keys whose values lie at an end of their intervals, each with "low" or "high"."""
        edges = {}
        for key, interval in self.intervals.items():
            if values[key] <= _point(interval, _EDGE):
                edges[key] = "low"
            elif values[key] >= _point(interval, 1 - _EDGE):
                edges[key] = "high"
        return edges


def make_searches(blueprints: list[Blueprint]) -> list[Search]:
    """One search for each blueprint, ε and δ. It refuses intervals that cannot be searched."""
    searches = []
    for blueprint in blueprints:
        goal, settings = _goal(list(blueprint.intervals)), blueprint.settings
        intervals = _with_whole_numbers(blueprint)
        examples = [_example(blueprint, values) for values in _example_values(intervals)]
        for eps in filter(examples[0].info.measures, settings.eps):
            for delta in settings.delta:
                single = replace(settings, eps=(eps,), delta=(delta,))
                searches.append(Search(blueprint, intervals, goal, single, examples))
    return searches


def _goal(keys: list[str]) -> Literal["largest", "smallest"]:
    hardest = [key for key in keys if key.startswith("distribution.")]
    easiest = [key for key in keys if key not in hardest]
    if hardest and easiest:
        raise InputError(
            f"{hardest[0]} would be searched for the largest N, and {easiest[0]} for the smallest. "
            "One search cannot do both. Give one of them a list of values: the other is then "
            "searched at each."
        )
    return "largest" if hardest else "smallest"


def _with_whole_numbers(blueprint: Blueprint) -> dict[str, Interval]:
    """A parameter with whole ends that refuses a fraction is searched over whole numbers."""
    intervals = dict(blueprint.intervals)
    lowest: dict[str, Any] = {
        key: int(interval.low) if _has_whole_ends(interval) else interval.low
        for key, interval in intervals.items()
    }
    _example(blueprint, lowest)
    for key, interval in blueprint.intervals.items():
        if _has_whole_ends(interval) and not interval.whole:
            try:
                blueprint.cell_at(lowest | {key: interval.low + 0.25})
            except InputError:
                intervals[key] = replace(interval, whole=True)
    return intervals


def _has_whole_ends(interval: Interval) -> bool:
    return interval.low % 1 == interval.high % 1 == 0


def _example_values(intervals: dict[str, Interval]) -> list[Values]:
    middle, high, low = (_values_at(intervals, (u,) * len(intervals)) for u in (0.5, 1.0, 0.0))
    # A stored column takes its type from these, so a key that may be a fraction is one here.
    fractions = {
        key: interval.low + min(0.25, (interval.high - interval.low) / 4)
        for key, interval in intervals.items()
        if not interval.whole and interval.low % 1 == 0
    }
    return [middle, high, low, low | fractions]


def _example(blueprint: Blueprint, values: Values) -> Cell:
    try:
        check_memory([blueprint.unprobed_cell(values)], blueprint.settings)
        return blueprint.cell_at(values, stream=_STREAM)
    except InputError as error:
        shown = ", ".join(f"{key}={value:g}" for key, value in values.items())
        raise InputError(f"the search would try {shown}, which is refused: {error}") from None


def _values_at(intervals: dict[str, Interval], position: Position) -> Values:
    return {key: _value(intervals[key], u) for key, u in zip(intervals, position, strict=True)}


def _value(interval: Interval, position: float) -> float:
    """The value at a position, with no more digits than tell it from its neighbours."""
    value = _point(interval, position)
    if interval.whole:
        return round(value)
    if position in (0, 1):
        return float(interval.high if position else interval.low)
    width = interval.high - interval.low
    if interval.log:
        width = min(value, width)
    rounded = round(value, _DIGITS - 1 - math.floor(math.log10(width)))
    return min(max(rounded, interval.low), interval.high)


def _point(interval: Interval, position: float) -> float:
    if interval.log:
        return interval.low ** (1 - position) * interval.high**position
    return interval.low * (1 - position) + interval.high * position
