"""Place a canvas's panels, with a heading above and the legend and notes below, never over data.

It is laid out in inches by hand, as an automatic layout would draw everything twice.
"""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from ksvm_exp.report.content import one_line
from ksvm_exp.report.figures.arrangement import GREY, Series
from ksvm_exp.report.figures.canvas import UNFINISHED, Canvas, Remark

Entries = list[tuple[str, Artist]]

_LEFT, _RIGHT = 0.78, 0.15  # margins, in inches
_TITLE_LINE, _LEGEND_LINE, _NOTE_LINE = 0.16, 0.165, 0.135
_HANDLE = 0.48  # a legend's entry takes this many inches beside its text
_LETTERS_PER_INCH = 15  # at 8 points
_LONGEST_LABEL = 80
_LEGEND_POINTS = 7.5
# Inside a user's axes there is no room to explain these.
_EVIDENT = ("measured, 95% interval", "plain trials, 95% interval", "fitted power law")


def lay_out(canvas: Canvas) -> Figure:
    if canvas.borrowed:
        _label_users_axes(canvas)
    else:
        _Page(canvas).place_everything()
    return canvas.figure


def _label_users_axes(canvas: Canvas) -> None:
    """Nothing is moved, and what the user has drawn stays in view and in the legend."""
    for axes, panel in canvas.panels():
        title = ", ".join(filter(None, [panel.title, *canvas.arrangement.held]))
        axes.set_title(one_line(title if canvas.content.finished else f"{title} (unfinished run)"))
        axes.set(xlabel=canvas.xlabel, ylabel=canvas.ylabel)
        if axes in canvas.earlier_data:
            box = canvas.earlier_data[axes]
            axes.set_xlim(_widened(axes.get_xlim(), box.intervalx, axes.get_xscale()))
            axes.set_ylim(_widened(axes.get_ylim(), box.intervaly, axes.get_yscale()))

        remarks = canvas.remarks[axes]
        entries: Entries = [(_brief(remark), _handle(remark.series)) for remark in remarks]
        if axes is canvas.axes[0]:
            entries += _colour_entries(canvas, remarks)
            entries += [each for each in canvas.explanations.items() if each[0] not in _EVIDENT]
        handles, labels = axes.get_legend_handles_labels()
        entries = [(label, handle) for label, handle in entries if label not in labels]
        for label, handle in entries:
            if isinstance(handle, Line2D):  # so that the user's own ax.legend() finds it
                handle.set_label(label)
                axes.add_line(handle)
        if entries := [*zip(labels, handles, strict=True), *entries]:
            _legend(axes, entries, fontsize=7, frameon=True, edgecolor="none")


def _widened(limits: Iterable[float], values: Iterable[float], scale: str) -> tuple[float, float]:
    shown = [*limits, *(value for value in values if value > 0 or scale != "log")]
    return min(shown), max(shown)


def _brief(remark: Remark) -> str:
    exponent = remark.text.partition(" for ")[0]
    return f"{remark.series.label}: {exponent}" if remark.series.label else exponent


class _Page:
    """Positions are in inches from the lower left corner."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.figure = canvas, canvas.figure
        self.columns = columns = canvas.arrangement.columns
        self.rows = rows = math.ceil(len(canvas.axes) / columns)
        self.width = {1: 6.4, 2: 7.0, 3: 7.6}.get(columns, 0.8 + 2.1 * columns)
        self.gap = 0.2 if canvas.same_y else 0.55
        self.panel_width = (self.width - _LEFT - _RIGHT - self.gap * (columns - 1)) / columns
        if rows > 1:
            self.panel_height = 1.65 if rows > 2 else 2.0
        else:
            self.panel_height = 3.2 if columns == 1 else 2.5
        # A wide panel has room for a remark's verdict and its text on one line.
        self.remark_points = 8.0 if columns == 1 else 6.5
        self.remark_line = 0.17 if columns == 1 else 0.125

    def place_everything(self) -> None:
        canvas, text_width = self.canvas, self.width - 0.2
        heading = _wrapped(canvas.title, 0.78 * text_width)
        notes = [line for note in self._notes() for line in _wrapped(note, 1.13 * text_width)]
        titles = [_wrapped(p.title, 0.95 * self.panel_width) for p in canvas.arrangement.panels]
        remarks_height = self.remark_line * max(map(self._remark_lines, canvas.remarks.values()))
        header = 0.12 + _TITLE_LINE * max(map(len, titles), default=0) + remarks_height
        top = 0.12 + 0.19 * (len(heading) + (0 if canvas.content.finished else 1))

        remarked = canvas.remarks[canvas.axes[0]] if self.columns == 1 else []
        bottom, legends = 0.08 + _NOTE_LINE * len(notes), []
        for entries in (list(canvas.explanations.items()), _colour_entries(canvas, remarked)):
            if entries:
                legend, rows = self._add_legend(entries)
                legends.append((legend, bottom))
                bottom += 0.04 + _LEGEND_LINE * rows
        bottom += 0.52
        step = header + self.panel_height + 0.1
        self.height = top + self.rows * step - 0.1 + bottom
        self.figure.set_size_inches(self.width, self.height)

        for legend, y in legends:
            legend.set_bbox_to_anchor((0.5, y / self.height))
        self._write(0.1, self.height - 0.1, heading, size=10, va="top")
        if not canvas.content.finished:
            self._write(0.1, self.height - top + 0.04, [UNFINISHED], color="#B00020", size=9)
        self._write(0.1, 0.06, notes, size=7.5, color=GREY)
        for place, axes in enumerate(canvas.axes):
            row, column = divmod(place, self.columns)
            x = _LEFT + column * (self.panel_width + self.gap)
            y = bottom + (self.rows - 1 - row) * step
            lowest = place + self.columns >= len(canvas.axes)
            self._place_axes(axes, x, y, lowest, leftmost=column == 0)
            above = y + self.panel_height + 0.09 + remarks_height
            self._write(x, above, titles[place] if titles else [], size=8.5)
            self._write_remarks(x, above, canvas.remarks[axes])

    def _notes(self) -> list[str]:
        return [*self.canvas.notes, self.canvas.content.setup]

    def _place_axes(self, axes: Axes, x: float, y: float, lowest: bool, leftmost: bool) -> None:
        size = (self.panel_width / self.width, self.panel_height / self.height)
        axes.set_position((x / self.width, y / self.height, *size))
        numbered = leftmost or not self.canvas.same_y
        axes.tick_params(labelsize=8, labelbottom=lowest, labelleft=numbered)
        # Fixed places spare matplotlib from measuring every tick label.
        axes.set_title("", y=1)
        axes.xaxis.set_label_coords(0.5, -0.27 / self.panel_height)
        axes.yaxis.set_label_coords(-0.55 / self.panel_width, 0.5)
        if lowest:
            axes.set_xlabel(_shortened(self.canvas.xlabel, int(13 * self.panel_width)))
        if leftmost:
            axes.set_ylabel(self.canvas.ylabel)

    def _add_legend(self, entries: Entries) -> tuple[Legend, int]:
        """In as few rows as fit; their number is returned too."""
        widths = [_HANDLE + _inches(_shortened(label), _LEGEND_POINTS) for label, _ in entries]
        columns = max(
            count
            for count in range(1, len(entries) + 1)
            if count == 1 or sum(map(max, np.array_split(widths, count))) < self.width - 0.1
        )
        rows = math.ceil(len(entries) / columns)
        legend = _legend(
            self.figure,
            entries,
            ncols=min(columns, math.ceil(len(entries) / rows)),
            loc="lower center",
            borderaxespad=0,
            columnspacing=1.2,
            fontsize=_LEGEND_POINTS,
        )
        return legend, rows

    def _remark_lines(self, remarks: list[Remark]) -> int:
        return sum(2 if remark.verdict and self.columns > 1 else 1 for remark in remarks)

    def _write_remarks(self, x: float, top: float, remarks: list[Remark]) -> None:
        y, points = top - self.remark_line / 2, self.remark_points
        leads = [remark.verdict for remark in remarks]
        if self.columns == 1:
            names = [_shortened(remark.series.label, 30) for remark in remarks]
            leads = [": ".join(filter(None, pair)) for pair in zip(names, leads, strict=True)]
        indent = max((0.12 + _inches(lead, points, "bold") for lead in leads if lead), default=0)
        for remark, lead in zip(remarks, leads, strict=True):
            marker = _handle(remark.series)
            marker.set_data([(x + 0.03) / self.width], [y / self.height])
            self.figure.add_artist(marker)
            self._write(
                x + 0.11, y, [lead] if lead else [], size=points, va="center", weight="bold"
            )
            if lead and self.columns > 1:
                y -= self.remark_line
            start = x + 0.11 + (indent if self.columns == 1 else 0)
            self._write(start, y, [remark.text], size=points, va="center", color=GREY)
            y -= self.remark_line

    def _write(self, x: float, y: float, lines: list[str], va: str = "bottom", **look: Any) -> None:
        if lines:
            self.figure.text(x / self.width, y / self.height, "\n".join(lines), va=va, **look)


def _colour_entries(canvas: Canvas, remarks: Sequence[Remark]) -> Entries:
    """The series that no remark has named."""
    named = {remark.series for remark in remarks}
    others = [series for series in canvas.arrangement.legend if series not in named]
    return [(series.label, _handle(series)) for series in others if series.label]


def _handle(series: Series) -> Line2D:
    return Line2D([], [], color=series.colour, marker=series.marker)


def _legend(owner: Axes | Figure, entries: Entries, **options: Any) -> Legend:
    # The labels go in afterwards, since matplotlib would drop one that starts with "_".
    handles = [handle for _, handle in entries]
    legend = owner.legend(handles, ["label"] * len(entries), handlelength=2.6, **options)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(_shortened(label))
    return legend


def _inches(label: str, points: float, weight: Any = "normal") -> float:
    font = FontProperties(size=points, weight=weight)
    return text_to_path.get_text_width_height_descent(label, font, ismath=False)[0] / 72


def _wrapped(text: str, inches: float) -> list[str]:
    letters = int(inches * _LETTERS_PER_INCH)
    return textwrap.wrap(one_line(text), letters, max_lines=3, placeholder="…")


def _shortened(text: str, letters: int = _LONGEST_LABEL) -> str:
    """Cut in the middle, as labels tend to differ at their ends."""
    text, half = one_line(text), letters // 2
    return text if len(text) <= letters else f"{text[:half]}…{text[1 - half :]}"
