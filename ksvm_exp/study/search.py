"""What a search looks for, and among which values."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from ksvm_exp.config.parameters import SearchRange
from ksvm_exp.config.settings import CellSettings
from ksvm_exp.errors import InputError
from ksvm_exp.study.cells import Cell, Role, draft_cell, make_cell
from ksvm_exp.study.memory import check_memory
from ksvm_exp.study.spec import CellSpec

Position = tuple[float, ...]  # for each searched key, from 0 at the low end to 1 at the high end
Values = dict[str, float]  # by dotted key

_EDGE = 0.05  # of an interval, at either end
_DIGITS = 4  # of an interval's width, that a value keeps


@dataclass(frozen=True)
class Search:
    """One point of the grid whose spec holds intervals, at one ε and one δ."""

    spec: CellSpec
    intervals: dict[str, SearchRange]
    goal: Literal["largest", "smallest"]
    settings: CellSettings
    # Candidates that stand for all in checks before the run. The first is the central one.
    examples: list[Cell]

    @property
    def typical_cell(self) -> Cell:
        """The candidate at the centre, with this search's settings."""
        return replace(self.examples[0], settings=self.settings)

    def cell_at(self, values: Values, role: Role) -> Cell:
        return make_cell(self.spec, values, self.settings, role=role)

    def edges(self, values: Values) -> dict[str, str]:
        """The keys whose values lie at an end of their intervals, each with "low" or "high"."""
        edges = {}
        for key, interval in self.intervals.items():
            if values[key] <= _point(interval, _EDGE):
                edges[key] = "low"
            elif values[key] >= _point(interval, 1 - _EDGE):
                edges[key] = "high"
        return edges


def make_searches(specs: list[CellSpec]) -> list[Search]:
    """One search for each spec, ε and δ. It refuses intervals that cannot be searched."""
    searches = []
    for spec in specs:
        goal, settings = _goal(list(spec.ranges)), spec.settings
        intervals = _with_whole_numbers(spec)
        examples = [_example(spec, values) for values in _example_values(intervals)]
        for eps in filter(examples[0].info.measures, settings.eps):
            for delta in settings.delta:
                single = replace(settings, eps=(eps,), delta=(delta,))
                searches.append(Search(spec, intervals, goal, single, examples))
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


def _with_whole_numbers(spec: CellSpec) -> dict[str, SearchRange]:
    """The ranges, marked as whole where the ends are and the parameter refuses a fraction."""
    intervals = dict(spec.ranges)
    whole_ends = [key for key, each in intervals.items() if each.low % 1 == each.high % 1 == 0]
    lowest = {
        key: int(each.low) if key in whole_ends else each.low for key, each in intervals.items()
    }
    _example(spec, lowest)
    for key, interval in spec.ranges.items():
        if key in whole_ends and not interval.whole:
            try:
                make_cell(spec, lowest | {key: interval.low + 0.25})
            except InputError:
                intervals[key] = replace(interval, whole=True)
    return intervals


def _example_values(intervals: dict[str, SearchRange]) -> list[Values]:
    middle, high, low = (values_at(intervals, (u,) * len(intervals)) for u in (0.5, 1.0, 0.0))
    # A stored column takes its type from these, so a key that may be a fraction is one here.
    fractions = {
        key: interval.low + min(0.25, (interval.high - interval.low) / 4)
        for key, interval in intervals.items()
        if not interval.whole and interval.low % 1 == 0
    }
    return [middle, high, low, low | fractions]


def _example(spec: CellSpec, values: Values) -> Cell:
    try:
        check_memory([draft_cell(spec, values)], spec.run)
        return make_cell(spec, values, role=Role.CANDIDATE)
    except InputError as error:
        shown = ", ".join(f"{key}={value:g}" for key, value in values.items())
        raise InputError(f"the search would try {shown}, which is refused: {error}") from None


def values_at(intervals: dict[str, SearchRange], position: Position) -> Values:
    return {key: _value(intervals[key], u) for key, u in zip(intervals, position, strict=True)}


def _value(interval: SearchRange, position: float) -> float:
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


def _point(interval: SearchRange, position: float) -> float:
    if interval.log:
        return interval.low ** (1 - position) * interval.high**position
    return interval.low * (1 - position) + interval.high * position
