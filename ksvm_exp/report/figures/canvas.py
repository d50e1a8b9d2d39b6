"""What a figure is drawn on: its panels, and the legend, remarks and notes that it collects."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ksvm_exp.errors import InputError
from ksvm_exp.report.figures.arrangement import GREY, Arrangement, Arranger, Panel, Series
from ksvm_exp.report.style import PaperFigure

UNFINISHED = "UNFINISHED RUN: drawn from the trials stored so far"


class Remark(NamedTuple):
    """A line of text above a panel, after the marker of the series that it speaks of."""

    series: Series
    text: str
    verdict: str = ""


class Canvas:
    def __init__(
        self,
        arranger: Arranger,
        arrangement: Arrangement,
        title: str,
        xlabel: str,
        ylabel: str,
        caption: str,
    ) -> None:
        self.content, self.arrangement = arranger.content, arrangement
        self.title = f"{title} at {', '.join(arrangement.held)}" if arrangement.held else title
        self.xlabel, self.ylabel, self.caption = xlabel, ylabel, caption
        self.notes = list(arrangement.notes)
        self.same_y = True
        self.explanations: dict[str, Artist] = {}
        self.borrowed = bool(arranger.axes)  # the axes are a user's
        count = max(len(arrangement.panels), 1)
        if not self.borrowed:
            self.figure: Figure = PaperFigure()
            self.figure.set_layout_engine("none")
            self.axes = [self.figure.add_axes((0, 0, 1, 1)) for _ in range(count)]
        elif len(arranger.axes) < count:
            raise InputError(
                f"ax: this figure has {count} panels, and {len(arranger.axes)} axes were given. "
                f"Give {count}, or a single one for all the lines, or select fewer."
            )
        else:
            self.axes = list(arranger.axes[:count])
            self.figure = self.axes[0].figure.figure  # also from within a subfigure
        self.earlier_data = {axes: axes.dataLim.frozen() for axes in self.axes if axes.has_data()}
        self.remarks: dict[Axes, list[Remark]] = {axes: [] for axes in self.axes}
        if not arrangement.panels:
            self.axes[0].text(0.5, 0.5, "No rows to draw yet", ha="center", color=GREY)
            self.axes[0].set(xticks=[], yticks=[])

    def panels(self) -> Iterator[tuple[Axes, Panel]]:
        return zip(self.axes, self.arrangement.panels, strict=False)

    def explain(self, label: str, handle: Artist | None = None, /, **look: Any) -> None:
        """Add to the legend, once."""
        look.setdefault("color", GREY)
        self.explanations.setdefault(label, handle or Line2D([], [], **look))


def draw_intervals(
    axes: Axes, series: Series, x: ArrayLike, low: ArrayLike, high: ArrayLike, **look: Any
) -> None:
    """All of a line's error bars as one broken line."""
    ends = np.column_stack([low, high, np.full(np.shape(x), np.nan)])
    axes.plot(np.repeat(x, 3), ends.ravel(), color=series.colour, linewidth=0.9, **look)
