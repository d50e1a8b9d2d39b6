"""Which rows share a panel, and which share a colour.

Distributions go to separate panels. Inside one, colour tells learners apart if there are several,
and otherwise d, ε or δ. Each of these has its own palette, which is the same in every figure.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from ksvm_exp.analysis.grid import describe
from ksvm_exp.analysis.names import is_distribution_key
from ksvm_exp.analysis.wording import SYMBOLS, records_of
from ksvm_exp.report.content import Content
from ksvm_exp.report.figures.ticks import number
from ksvm_exp.report.style import COLOURS, MARKERS

MOST_PANELS = 16
MOST_SERIES = 12
GREY = "#555555"
_RAMPS = {"d": ("viridis", 0.8, 0.0), "eps": ("YlOrBr", 0.42, 1.0), "delta": ("RdPu", 0.42, 1.0)}

Identity = tuple[Any, ...]


@dataclass(frozen=True)
class Series:
    label: str
    colour: str
    marker: str


@dataclass(frozen=True)
class Panel:
    title: str
    lines: dict[Series, pd.DataFrame]

    def values(self, *columns: str) -> list[float]:
        """Every number that the panel shows of these columns."""
        parts = (rows[list(columns)].to_numpy(float) for rows in self.lines.values())
        return [value for part in parts for value in part[~np.isnan(part)].tolist()]


@dataclass(frozen=True)
class Arrangement:
    panels: list[Panel]
    series: list[Series]
    held: list[str] = field(default_factory=list)  # such as "δ = 0.1"
    notes: list[str] = field(default_factory=list)
    columns: int = 1
    legend: list[Series] = field(default_factory=list)  # what each colour and marker stands for

    def values(self, *columns: str) -> list[float]:
        return [value for panel in self.panels for value in panel.values(*columns)]

    def in_one_panel(self) -> "Arrangement":
        """The former panels differ in their markers, and in colour if that is not in use."""
        if len(self.panels) < 2:
            return self
        coloured = len(self.series) > 1
        legend = [replace(series, marker="") for series in self.series] if coloured else []
        lines = {}
        for place, panel in enumerate(self.panels):
            colour = GREY if coloured else COLOURS[place % len(COLOURS)]
            own = Series(panel.title, colour, MARKERS[place % len(MARKERS)])
            legend.append(own)
            for series, rows in panel.lines.items():
                both = Series(f"{panel.title}, {series.label}", series.colour, own.marker)
                lines[both if coloured else own] = rows
        return Arrangement([Panel("", lines)], list(lines), self.held, self.notes, 1, legend)


class Arranger:
    """Lays out the figures of one run or comparison, on new figures or on a user's `axes`."""

    def __init__(self, content: Content, axes: Sequence[Axes] = ()) -> None:
        self.content, self.axes = content, axes
        keys = [key for key in content.telling_keys if key != "d"]
        self._learner_keys = [key for key in keys if not is_distribution_key(key)]
        # With more learners than colours, their last parameters go to separate panels.
        while len(_groups(content.cells, self._learner_keys)) > len(COLOURS):
            parameters = [key for key in self._learner_keys if "." in key]
            if not parameters:
                break
            self._learner_keys.remove(parameters[-1])
        self._learners: dict[Identity, Series] = {}
        if self._learner_keys:
            self._learner_series(content.cells, self._learner_keys)

    @property
    def has_rivals(self) -> bool:
        """Whether there are several kernels or learners, or several runs."""
        return bool(self._learner_keys)

    def arrange(
        self, rows: pd.DataFrame, along: Collection[str] = (), apart: Sequence[str] = ()
    ) -> Arrangement:
        """The columns `along` vary along the horizontal axis; those `apart` split panels."""
        content = self.content
        free = [key for key in content.telling_keys if key not in along]
        levels = [name for name in SYMBOLS if name in rows and name not in along]
        coloured = [key for key in self._learner_keys if key in free]
        if len(_groups(content.cells, coloured)) < 2:
            candidates = [key for key in ("d", *levels) if key in (*free, *levels)]
            coloured = [key for key in candidates if rows[key].nunique() > 1][:1]
        parted = [key for key in (*free, *apart) if key not in coloured]
        held = []
        for name in (name for name in levels if name not in coloured):
            if name in content.selected and rows[name].nunique() > 1:
                parted.append(name)
            else:
                rows, words = content.hold(rows, name)
                held.append(words)

        if coloured and coloured[0] in _RAMPS:
            series = self._ramp_series(rows, coloured[0])
        else:
            series = self._learner_series(rows, coloured)
        parted.sort(key=lambda key: (not is_distribution_key(key), key != "d"))
        groups = _groups(rows, parted)
        shown = _spread(list(series), MOST_SERIES)
        panels = []
        for identity, part in list(groups.items())[:MOST_PANELS]:
            lines = _groups(part, coloured)
            named = [SYMBOLS.get(key, key) for key in parted]
            title = describe(dict(zip(named, identity, strict=True)), named)
            panels.append(Panel(title, {series[key]: lines[key] for key in shown if key in lines}))
        notes = []
        if len(panels) < len(groups):
            notes.append(f"Only {len(panels)} of {len(groups)} panels are drawn.")
        if len(shown) < len(series):
            notes.append(f"Only {len(shown)} of {len(series)} lines are drawn in a panel.")
        drawn = [series[key] for key in shown]
        columns = _columns(list(groups)[:MOST_PANELS])
        arrangement = Arrangement(panels, drawn, held, notes, columns, legend=drawn)
        return arrangement.in_one_panel() if len(self.axes) == 1 else arrangement

    def _learner_series(self, rows: pd.DataFrame, keys: list[str]) -> dict[Identity, Series]:
        if not keys:
            return {(): Series("", "#222222", "o")}
        series = {}
        for identity in _groups(rows, keys):
            named = dict(zip(keys, identity, strict=True))
            label, place = describe(named, keys), len(self._learners)
            look = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
            known = tuple(item for item in named.items() if item[1] is not None)
            series[identity] = self._learners.setdefault(known, Series(label, *look))
        return series

    def _ramp_series(self, rows: pd.DataFrame, key: str) -> dict[Identity, Series]:
        """The darker, the harder."""
        values = sorted(self.content.tables["complexity"][key].unique(), reverse=key != "d")
        name, lightest, darkest = _RAMPS[key]
        shades = colormaps[name](np.linspace(lightest, darkest, len(values)))
        present = set(rows[key])
        return {
            (value,): Series(
                f"{SYMBOLS.get(key, key)} = {number(value, 6)}",
                to_hex(shade),
                MARKERS[i % len(MARKERS)],
            )
            for i, (value, shade) in enumerate(zip(values, shades, strict=True))
            if value in present
        }


def _groups(rows: pd.DataFrame, keys: Sequence[str]) -> dict[Identity, pd.DataFrame]:
    """In order of appearance, and of d. A parameter that a cell lacks is None."""
    if not keys or rows.empty:
        return {(): rows} if len(rows) else {}
    positions: dict[Identity, list[int]] = {}
    for position, record in enumerate(records_of(rows[list(keys)])):
        identity = tuple(None if pd.isna(value) else value for value in record.values())
        positions.setdefault(identity, []).append(position)
    ranks = [list(dict.fromkeys(values)) for values in zip(*positions, strict=True)]
    ranks = [sorted(seen) if key == "d" else seen for key, seen in zip(keys, ranks, strict=True)]
    ordered = sorted(positions, key=lambda identity: list(map(list.index, ranks, identity)))
    return {identity: rows.iloc[positions[identity]] for identity in ordered}


def _spread(items: list[Identity], most: int) -> list[Identity]:
    if len(items) <= most:
        return items
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, most)]


def _columns(panels: list[Identity]) -> int:
    """Where the panels form a grid, one row for each value of the outer keys."""
    count = len(panels)
    if count <= 3:
        return max(count, 1)
    across = sum(identity[:-1] == panels[0][:-1] for identity in panels)
    if 2 <= across <= 5 and count % across == 0 and count // across <= 4 and across < count:
        return across
    return 2 if count == 4 else 3 if count <= 9 else 4
