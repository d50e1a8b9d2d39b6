"""Split a table into panels and coloured lines, and label the figure that shows them.

Distributions and losses go to separate panels. Inside one, colour tells learners apart if there
are several, and otherwise d, ε or δ. A thing has the same colour in every figure of a run.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ksvm_exp.analysis.finding import Kind
from ksvm_exp.analysis.grid import cell_label, is_distribution_key, records_of
from ksvm_exp.errors import InputError
from ksvm_exp.report import style
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures.lines import Line, Series, XAxis
from ksvm_exp.report.style import COLOURS, GREY, MARKERS
from ksvm_exp.report.text.wording import SYMBOLS, one_line
from ksvm_exp.report.ticks import number

UNFINISHED = "UNFINISHED RUN: drawn from the trials stored so far."
MOST_OVERLAID = 6
MOST_PANELS = 16
_MOST_LINES = 12
_POWER = re.compile(r"\$\{pow:\$\{(\w+)\},([\d.-]+)\}")  # ${pow:${d},0.5} is shown as d^0.5
# A colour map for each, with the places of its easiest and its hardest value.
_RAMPS = {"d": ("viridis", 0.8, 0.0), "eps": ("YlOrBr", 0.42, 1.0), "delta": ("RdPu", 0.42, 1.0)}

KeyValues = tuple[Any, ...]
Parts = list[tuple[str, dict[Series, pd.DataFrame]]]  # each panel's title, and its lines' rows


@dataclass
class Panel:
    title: str
    axes: Axes
    lines: list[Line]
    annotations: dict[Series, list[str]] = field(default_factory=dict)  # written above the panel

    @cached_property
    def rows(self) -> pd.DataFrame:
        return pd.concat(line.rows for line in self.lines)

    def values(self, *columns: str) -> list[float]:
        """Return every finite number that the panel has in these columns."""
        values = self.rows[list(columns)].to_numpy(float)
        return list(values[np.isfinite(values)])


class Facets:
    """The panels of one figure, each with its lines, on a shared horizontal axis.

    `rows` has the cells' key columns. Where it has several values of ε or δ that no colour or
    panel tells apart, the summary's value is kept. `axes` are the user's, if any; a single one
    takes the lines of all panels.

    `apart` names further columns that split panels. `overlay` puts a few panels of one line each
    into one. Without `coloured`, each line has a panel of its own. `repeats` gives that many
    sets of the panels, one after the other, for as many quantities.
    """

    def __init__(
        self,
        data: ReportData,
        rows: pd.DataFrame,
        axis: XAxis,
        axes: Sequence[Axes] = (),
        *,
        apart: Sequence[str] = (),
        overlay: bool = False,
        coloured: bool = True,
        repeats: int = 1,
        most_panels: int = MOST_PANELS,
    ) -> None:
        self.data, self.axis, self.on_users_axes = data, axis, bool(axes)
        self.title = self.caption = ""
        self.held: list[str] = []  # such as "δ = 0.1"
        self.notes: list[str] = []  # written beneath the figure, each once
        self.series: list[Series] = []  # as the legend has them
        self.legend: dict[str, Artist] = {}  # of the marks
        self._users_data = {each: each.dataLim.frozen() for each in axes if each.has_data()}

        parts = self._split(rows.assign(x=axis.positions(rows)), apart, coloured, most_panels)
        parts = parts if data.selected else self._without_lone_points(parts)
        few = overlay and len(self.series) == 1 and len(parts) <= MOST_OVERLAID
        if len(parts) > 1 and (len(axes) == 1 or (few and not axes)):
            parts = self._overlay(parts)
        if repeats > 1:
            self.columns, parts = len(parts) if len(parts) > 1 else repeats, parts * repeats
        self.figure = _figure_of(axes, len(parts)) if axes else _figure(len(parts), self.columns)
        self.panels: list[Panel] = []
        for (title, lines), each in zip(parts, axes or self.figure.axes, strict=False):
            own = [Line(s, r.sort_values("x"), each, self.legend) for s, r in lines.items()]
            self.panels.append(Panel(title, each, own))
        self.lines = [line for panel in self.panels for line in panel.lines]
        positions = self.values("x")
        for panel in self.panels:
            axis.scale(panel.axes, positions, most_ticks=7 if self.columns < 3 else 5)
        if not parts:
            place = (axes or self.figure.axes)[0]
            place.annotate("Nothing to draw", (0.5, 0.5), xycoords="axes fraction", ha="center")

    def values(self, *columns: str) -> list[float]:
        return [value for panel in self.panels for value in panel.values(*columns)]

    def label(self, title: str, ylabel: str = "", caption: str = "", *findings: Kind) -> "Facets":
        """Finish the figure. Without `ylabel`, each panel keeps the one that it was given.

        The caption ends with the run's findings of the given kinds.
        """
        loss, *others = {cell.labels.get("loss") for cell in self.data.cells["info"]}
        held = self.held if others or not loss else [*self.held, f"loss = {loss}"]
        self.title = f"{title} at {', '.join(held)}" if held else title
        self.caption = " ".join([caption, *self.data.sentences(*findings)])
        for panel in self.panels:
            panel.axes.set_xlabel(style.shortened(self.axis.label, 80 // self.columns + 8))
            panel.axes.set_ylabel(ylabel or panel.axes.get_ylabel())
            if self.on_users_axes:
                self._label_users_axes(panel)
        if not self.on_users_axes:
            self._label_own_figure()
        return self

    def _split(self, rows: pd.DataFrame, apart: Sequence[str], coloured: bool, most: int) -> Parts:
        """Give each key that varies to the colours or to the panels, or hold it at one value."""
        data, along = self.data, self.axis.along
        free = [key for key in data.varying_keys if key not in along and key != "loss"]
        levels = [name for name in SYMBOLS if name in rows and name not in along]
        by_colour = _colour_keys(data, rows, free + levels) if coloured else []
        by_panel = [key for key in (*free, *apart) if key not in by_colour]
        if "info" in rows and len({cell.loss for cell in data.cells["info"]}) > 1:
            rows = rows.assign(loss=[cell.loss for cell in rows["info"]])
            by_panel.append("loss")
        for name in (name for name in levels if name not in by_colour):
            if name in data.selected and rows[name].nunique() > 1:
                by_panel.append(name)
            else:
                rows, words = data.hold(rows, name)
                self.held.append(words)
        by_panel.sort(key=lambda key: (not is_distribution_key(key), key != "d"))

        series, groups = _series(whole_run(data), rows, by_colour), _groups(rows, by_panel)
        lines = self._at_most(_MOST_LINES, list(series), "lines")
        panels = self._at_most(most, list(groups), "panels")
        self.series, self.columns = [series[line] for line in lines], _grid_columns(panels)
        parts = []
        for values in panels:
            own = _groups(groups[values], by_colour)
            if shown := {series[line]: own[line] for line in lines if line in own}:
                parts.append((_name(by_panel, values), shown))
        return parts

    def _at_most(self, most: int, items: list[KeyValues], what: str) -> list[KeyValues]:
        """Pick evenly spread items if there are too many, and say so."""
        if len(items) <= most:
            return items
        self.notes.append(f"Only {most} of {len(items)} {what} are drawn.")
        return [items[round(place)] for place in np.linspace(0, len(items) - 1, most)]

    def _without_lone_points(self, parts: Parts) -> Parts:
        """Leave out the panels that have only single points, if they would crowd out the lines."""
        swept = [part for part in parts if any(len(rows) > 1 for rows in part[1].values())]
        if not 0 < 2 * len(swept) < len(parts):
            return parts
        lone = [title for title, _ in parts if title not in dict(swept)]
        self.notes.append(f"Left out, having one value of {self.axis.label}: {'; '.join(lone)}.")
        self.series = [each for each in self.series if any(each in lines for _, lines in swept)]
        self.columns = _grid_columns([(title,) for title, _ in swept])
        return swept

    def _overlay(self, parts: Parts) -> Parts:
        """Merge the panels. Markers then tell them apart, and so does colour if it is free."""
        coloured, merged, self.columns = len(self.series) > 1, {}, 1
        self.series = [series._replace(marker="") for series in self.series] if coloured else []
        for place, (title, lines) in enumerate(parts):
            own = _nth_series(place, title)
            self.series.append(own._replace(colour=GREY) if coloured else own)
            for series, rows in lines.items():
                both = Series(f"{title}, {series.label}", series.colour, own.marker)
                merged[both if coloured else own] = rows
        return [("", merged)]

    def _label_own_figure(self) -> None:
        figure, columns, panels = self.figure, self.columns, self.panels
        above = max(map(self._annotate, panels), default=0)
        for place, panel in enumerate(panels):
            axes, first = panel.axes, panels[place - place % columns].axes
            if place + columns < len(panels):
                axes.set_xlabel("")
            if axes is not first and axes.get_ylabel() == first.get_ylabel():
                axes.set_ylabel("")
                axes.tick_params(labelleft=axes.get_ylim() != first.get_ylim())
            axes.tick_params(labelsize=8)
            title = style.wrapped(panel.title, (figure.get_figwidth() - 1) / columns, 8.5)
            if title or above:
                axes.set_title(title or " ", loc="left", size=8.5, y=1, pad=4 + 72 * above)
        figure.set_figheight(figure.get_figheight() + math.ceil(len(panels) / columns) * above)
        notes = [" ".join(dict.fromkeys(self.notes)), f"{self.data.setup} {self.data.source}"]
        heading = self.title if self.data.finished else f"{self.title}. {UNFINISHED}"
        named = panels[0].annotations if len(panels) == 1 else ()
        style.label_figure(figure, heading, [self._entries(named), [*self.legend.items()]], notes)

    def _annotate(self, panel: Panel) -> float:
        """Write a panel's annotations above it, and return their height in inches."""
        if not panel.annotations:
            return 0
        wide, entries = len(self.panels) == 1, []
        for series, parts in panel.annotations.items():
            name = f"{style.shortened(series.label, 40)}: " if series.label else ""
            # Among many lines, the colour alone does not tell which one is meant.
            stacked = [name, *parts] if len(panel.lines) > len(panel.annotations) + 1 else parts
            text = style.wrapped(name + ", ".join(parts), 5.9, 8) if wide else "\n".join(stacked)
            entries.append((text, series.handle()))
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
        size = 8 if wide else 6.5
        legend = style.add_legend(panel.axes, entries, fontsize=size, handlelength=0.8, **place)
        legend.set_in_layout(False)  # the title's pad makes room for it
        return style.height_of(legend)

    def _label_users_axes(self, panel: Panel) -> None:
        """Move nothing, and keep what the user has drawn in view and in the legend."""
        axes = panel.axes
        title = ", ".join(filter(None, [panel.title, *self.held]))
        axes.set_title(one_line(title if self.data.finished else f"{title} (unfinished run)"))
        if (box := self._users_data.get(axes)) is not None:
            axes.set_xlim(_widened(axes.get_xlim(), box.intervalx, axes.get_xscale()))
            axes.set_ylim(_widened(axes.get_ylim(), box.intervaly, axes.get_yscale()))
        entries: list[tuple[str, Artist]] = [
            (style.shortened(": ".join(filter(None, [series.label, parts[-1]]))), series.handle())
            for series, parts in panel.annotations.items()
        ]
        if panel is self.panels[0]:
            entries += [*self._entries(panel.annotations), *self.legend.items()]
        handles, labels = axes.get_legend_handles_labels()
        entries = [(label, handle) for label, handle in entries if label not in labels]
        for label, handle in entries:
            handle.set_label(label)
            if isinstance(handle, Line2D):  # so that the user's own ax.legend() finds it
                axes.add_line(handle)
        if entries := [*zip(labels, handles, strict=True), *entries]:
            style.add_legend(axes, entries, fontsize=7, frameon=True, edgecolor="none")
        style.use_fallback_fonts(axes)

    def _entries(self, named: Collection[Series]) -> list[tuple[str, Artist]]:
        """Return legend entries for the series that are not `named` already."""
        others = [series for series in self.series if series.label and series not in named]
        return [(style.shortened(series.label), series.handle()) for series in others]


def _figure(count: int, columns: int) -> Figure:
    rows = max(math.ceil(count / columns), 1)
    width = {1: 6.4, 2: 7.0, 3: 7.6}.get(columns, 0.8 + 2.1 * columns)
    height = {1: 3.3 if columns == 1 else 2.6, 2: 2.2}.get(rows, 1.85)
    figure = style.PaperFigure(figsize=(width, 0.5 + rows * height))
    for axes in figure.subplots(rows, columns, squeeze=False).flat[max(count, 1) :]:
        axes.remove()
    return figure


def _figure_of(axes: Sequence[Axes], count: int) -> Figure:
    if len(axes) < count:
        raise InputError(
            f"ax: this figure has {count} panels, and {len(axes)} axes were given. "
            f"Give {count}, or a single one for all the lines, or select fewer."
        )
    return axes[0].figure.figure  # also from within a subfigure


def whole_run(data: ReportData) -> ReportData:
    """Undo a user's selection, which must not change what a name or a colour stands for."""
    return ReportData.of(data.runs[""]) if data.selected else data


def learner_keys(data: ReportData) -> list[str]:
    """Return the keys that tell learners or runs apart, as many as there are colours for."""
    keys = [k for k in data.varying_keys if k not in ("d", "loss") and not is_distribution_key(k)]
    parameters = [key for key in keys if "." in key]
    while parameters and len(_groups(data.cells, keys)) > len(COLOURS):
        keys.remove(parameters.pop())
    return keys


def _colour_keys(data: ReportData, rows: pd.DataFrame, free: list[str]) -> list[str]:
    learners = [key for key in learner_keys(data) if key in free]
    if len(_groups(data.cells, learners)) > 1:
        return learners
    ramps = [key for key in _RAMPS if key in free and rows[key].notna().all()]
    return [key for key in ramps if rows[key].nunique() > 1][:1]


def _series(data: ReportData, rows: pd.DataFrame, keys: list[str]) -> dict[KeyValues, Series]:
    """Choose a look for each value of `keys` in `rows`, by its place among those of the run."""
    if not keys:
        return {(): Series()}
    if (key := keys[0]) in _RAMPS:
        levels = sorted(data.tables["complexity"][key].unique(), reverse=key != "d")
        name, easiest, hardest = _RAMPS[key]
        shades = colormaps[name](np.linspace(easiest, hardest, len(levels)))
        labels = [f"{SYMBOLS.get(key, key)} = {number(value, 6)}" for value in levels]
        return {
            (value,): _nth_series(place, labels[place])._replace(colour=to_hex(shades[place]))
            for place, value in enumerate(levels)
            if value in set(rows[key])
        }
    # A line that runs over one of the learners' keys is none of them, and gets a further colour.
    every_key, series = learner_keys(data), {}
    known = [_stated(every_key, values) for values in _groups(data.cells, every_key)]
    for values in _groups(rows, keys):
        if (stated := _stated(keys, values)) not in known:
            known.append(stated)
        series[values] = _nth_series(known.index(stated), _name(keys, values))
    return series


def _stated(keys: Sequence[str], values: KeyValues) -> dict[str, Any]:
    return {key: value for key, value in zip(keys, values, strict=True) if value is not None}


def _name(keys: Sequence[str], values: KeyValues) -> str:
    stated = {SYMBOLS.get(key, key): value for key, value in _stated(keys, values).items()}
    if "d" in stated:
        stated["d"] = number(stated["d"])
    return _POWER.sub(r"\1^\2", cell_label(stated, list(stated)))


def _nth_series(place: int, label: str) -> Series:
    return Series(label, COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)])


def _groups(rows: pd.DataFrame, keys: Sequence[str]) -> dict[KeyValues, pd.DataFrame]:
    """Group rows by `keys`, in order of appearance but by rising d. A missing value is None."""
    if not keys or rows.empty:
        return {(): rows} if len(rows) else {}
    positions: dict[KeyValues, list[int]] = {}
    for position, record in enumerate(records_of(rows[list(keys)])):
        values = tuple(None if pd.isna(value) else value for value in record.values())
        positions.setdefault(values, []).append(position)
    orders = [list(dict.fromkeys(column)) for column in zip(*positions, strict=True)]
    if "d" in keys:
        orders[keys.index("d")].sort(key=lambda d: d or 0)
    ordered = sorted(positions, key=lambda values: list(map(list.index, orders, values)))
    return {values: rows.iloc[positions[values]] for values in ordered}


def _grid_columns(panels: list[KeyValues]) -> int:
    """Choose the number of columns: one for each value of the last key, if that makes a grid."""
    count = len(panels)
    if count <= 3:
        return max(count, 1)
    across = sum(values[:-1] == panels[0][:-1] for values in panels)
    if 2 <= across <= 5 and count % across == 0 and count // across <= 4 and across < count:
        return across
    return 2 if count == 4 else 3 if count <= 9 else 4


def _widened(limits: Iterable[float], values: Iterable[float], scale: str) -> tuple[float, float]:
    shown = [*limits, *(value for value in values if value > 0 or scale != "log")]
    return min(shown), max(shown)
