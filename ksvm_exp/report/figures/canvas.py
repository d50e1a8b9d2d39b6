"""A grid of panels, with a heading above and the legend and notes below, never over data.

It is laid out in inches by hand, as an automatic layout would draw everything twice.
"""

import io
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from numpy.typing import ArrayLike

from ksvm_exp.analysis.grid import describe
from ksvm_exp.report.content import Content, one_line
from ksvm_exp.report.figures.arrangement import Arrangement, Series

GREY = "#555555"
UNFINISHED = "UNFINISHED RUN: drawn from the trials stored so far"
_LEFT, _RIGHT, _LINE, _REMARK = 0.78, 0.15, 0.16, 0.125
_LETTERS_PER_INCH = 15  # at 8 points
_LONGEST_LABEL = 80
_LEGEND_POINTS, _HANDLE = 7.5, 0.48  # an entry takes that many inches beside its text


@dataclass(frozen=True)
class Drawing:
    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes


class Canvas:
    def __init__(
        self, content: Content, arrangement: Arrangement, title: str, xlabel: str, ylabel: str
    ) -> None:
        self.figure = Figure()
        self.title = title + (f" at {', '.join(arrangement.held)}" if arrangement.held else "")
        fixed = [key for key in content.keys if key not in content.telling_keys]
        fixed = [key for key in fixed if content.cells[key].nunique() == 1]
        if shared := describe(content.cells.iloc[0], fixed):
            self.title += f" ({shared})"
        self.notes = list(arrangement.notes)
        self.same_y = True
        self._finished, self._labels = content.finished, (xlabel, ylabel)
        self._columns = arrangement.columns
        self._titles = [panel.title for panel in arrangement.panels] or [""]
        self._remarks: list[list[tuple[Series, str]]] = [[] for _ in self._titles]
        self._legend: list[tuple[str, Artist]] = []
        self._colours: list[tuple[str, Artist]] = [
            (series.label, Line2D([], [], color=series.colour, marker=series.marker))
            for series in arrangement.series
            if series.label
        ]
        self.axes = [self.figure.add_axes((0, 0, 1, 1)) for _ in self._titles]
        if not arrangement.panels:
            self.axes[0].text(0.5, 0.5, "No rows to draw yet", ha="center", color=GREY)
            self.axes[0].set(xticks=[], yticks=[])

    def explain(self, label: str, handle: Artist | None = None, /, **look: Any) -> None:
        """Add to the legend, once."""
        if all(label != known for known, _ in self._legend):
            self._legend.append((label, handle or Line2D([], [], **{"color": GREY, **look})))

    def remark(self, axes: Axes, series: Series, text: str) -> None:
        """A line under a panel's title, after the series' marker."""
        self._remarks[self.axes.index(axes)].append((series, text))

    def finish(self, name: str, caption: str) -> Drawing:
        self._lay_out()
        png, pdf = io.BytesIO(), io.BytesIO()
        self.figure.savefig(png, format="png")
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return Drawing(name, self.title, caption, png.getvalue(), pdf.getvalue())

    def _lay_out(self) -> None:
        columns, rows = self._columns, math.ceil(len(self.axes) / self._columns)
        width = {1: 6.4, 2: 7.0, 3: 7.6}.get(columns, 0.8 + 2.1 * columns)
        gap = 0.2 if self.same_y else 0.55
        panel_width = (width - _LEFT - _RIGHT - gap * (columns - 1)) / columns
        panel_height = 1.65 if rows > 2 else 2.0 if rows > 1 else 3.0 if columns == 1 else 2.5

        heading = _wrapped(self.title, 0.78 * (width - 0.2), 3)
        titles = [_wrapped(title, 0.95 * panel_width, 3) for title in self._titles]
        notes = [line for note in self.notes for line in _wrapped(note, 1.08 * (width - 0.2), 3)]
        remark_height = _REMARK * max(map(len, self._remarks))
        header = 0.16 + _LINE * max(map(len, titles)) + remark_height
        top = 0.12 + 0.19 * (len(heading) + (not self._finished))
        bottom = 0.08 + 0.135 * len(notes)
        for entries in (self._legend, self._colours):
            bottom += self._add_legend(entries, width, bottom)
        bottom += 0.52
        height = top + rows * (header + panel_height) + 0.1 * (rows - 1) + bottom
        self.figure.set_size_inches(width, height)

        self._write(0.1, height - 0.1, heading, size=10, va="top")
        if not self._finished:
            self._write(0.1, height - top + 0.04, [UNFINISHED], color="#B00020", size=9)
        self._write(0.1, 0.06, notes, size=7.5, color=GREY)
        for place, axes in enumerate(self.axes):
            row, column = divmod(place, columns)
            x = _LEFT + column * (panel_width + gap)
            y = bottom + (rows - 1 - row) * (header + panel_height + 0.1)
            axes.set_position((x / width, y / height, panel_width / width, panel_height / height))
            above = y + panel_height + 0.07
            self._write(x, above + remark_height, titles[place], size=8.5)
            self._write_remarks(x, above + remark_height, self._remarks[place])
            lowest = place + columns >= len(self.axes)
            axes.tick_params(labelbottom=lowest, labelleft=column == 0 or not self.same_y)
            # Fixed places spare matplotlib from measuring every tick label.
            axes.set_title("", y=1)
            axes.xaxis.set_label_coords(0.5, -0.27 / panel_height)
            axes.yaxis.set_label_coords(-0.55 / panel_width, 0.5)
            axes.set_xlabel(_shortened(self._labels[0], int(13 * panel_width)) if lowest else "")
            axes.set_ylabel(self._labels[1] if column == 0 else "")

    def _add_legend(self, entries: list[tuple[str, Artist]], width: float, y: float) -> float:
        """Returns its height."""
        if not entries:
            return 0.0
        labels = [_shortened(label, _LONGEST_LABEL) for label, _ in entries]
        widths = [_HANDLE + _inches(label) for label in labels]
        columns = max(
            count
            for count in range(1, len(labels) + 1)
            if count == 1 or sum(map(max, np.array_split(widths, count))) < width - 0.1
        )
        rows = math.ceil(len(labels) / columns)
        legend = self.figure.legend(
            [handle for _, handle in entries],
            ["label"] * len(labels),  # matplotlib would drop a label that starts with "_"
            ncols=min(columns, math.ceil(len(labels) / rows)),
            loc="lower center",
            bbox_to_anchor=(width / 2, y),
            bbox_transform=self.figure.dpi_scale_trans,
            borderaxespad=0,
            columnspacing=1.2,
            handlelength=2.6,
            fontsize=_LEGEND_POINTS,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        return 0.04 + 0.165 * rows

    def _write_remarks(self, x: float, top: float, remarks: list[tuple[Series, str]]) -> None:
        for line, (series, text) in enumerate(remarks):
            y = top - _REMARK * (line + 0.5)
            look: dict[str, Any] = {"color": series.colour, "marker": series.marker}
            inches = self.figure.dpi_scale_trans
            self.figure.add_artist(Line2D([x + 0.03], [y], transform=inches, **look))
            self._write(x + 0.11, y, [text], size=6.5, color=GREY, va="center")

    def _write(self, x: float, y: float, lines: list[str], **look: Any) -> None:
        if lines:
            look = {"va": "bottom", "transform": self.figure.dpi_scale_trans, **look}
            self.figure.text(x, y, "\n".join(lines), **look)


def draw_intervals(
    axes: Axes, series: Series, x: ArrayLike, low: ArrayLike, high: ArrayLike, **look: Any
) -> None:
    """All of a line's error bars as one broken line."""
    ends = np.column_stack([low, high, np.full(np.shape(x), np.nan)])
    axes.plot(np.repeat(x, 3), ends.ravel(), color=series.colour, linewidth=0.9, **look)


def _inches(label: str) -> float:
    font = FontProperties(size=_LEGEND_POINTS)
    return text_to_path.get_text_width_height_descent(label, font, ismath=False)[0] / 72


def _wrapped(text: str, inches: float, most_lines: int) -> list[str]:
    letters = int(inches * _LETTERS_PER_INCH)
    return textwrap.wrap(one_line(text), letters, max_lines=most_lines, placeholder="…")


def _shortened(text: str, letters: int) -> str:
    """Cut in the middle, as labels tend to differ at their ends."""
    text, half = one_line(text), letters // 2
    return text if len(text) <= letters else f"{text[:half]}…{text[1 - half :]}"
