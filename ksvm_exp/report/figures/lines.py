"""One coloured line of a figure, the marks that it draws, and the axis that it runs along."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.transforms import ScaledTranslation, Transform

from ksvm_exp.analysis.grid import value_text
from ksvm_exp.report.style import GREY, shortened
from ksvm_exp.report.ticks import log_axis, log_limits, set_ticks, ticks_for

ESTIMATE = ["n_star", "n_low", "n_high"]
SAMPLES_NEEDED = "samples needed, N(ε, δ)"


@dataclass(frozen=True)
class XAxis:
    """What a figure is drawn against."""

    label: str
    column: str
    along: Sequence[str] = ()  # the keys that vary along it
    law: str | None = None  # in growth.csv
    position: Callable[[Any], Any] = np.asarray
    logarithmic: bool = True
    categories: tuple[object, ...] = ()  # for values that have no place on a line

    @classmethod
    def of_parameter(cls, key: str, values: pd.Series) -> "XAxis":
        """Choose a logarithmic, linear or categorical axis from a parameter's values."""
        option, _, name = key.partition(".")[2].partition(".")
        axis, values = cls(f"{name} of {option}", key, [key]), values.dropna().infer_objects()
        numeric = pd.api.types.is_numeric_dtype(values)
        if numeric and np.isfinite(values).all():
            return replace(axis, logarithmic=bool(0 < 10 * values.min() <= values.max()))
        categories = tuple(sorted(values.unique()) if numeric else values.unique())
        return replace(axis, logarithmic=False, categories=categories)

    def positions(self, rows: pd.DataFrame) -> Any:
        if self.categories:
            return [self.categories.index(value) for value in rows[self.column]]
        return self.position(rows[self.column].to_numpy(float))

    def scale(self, axes: Axes, x: list[float], most_ticks: int) -> None:
        """Set the limits and ticks that suit these positions."""
        if self.logarithmic:
            log_axis(axes.xaxis, log_limits(x), ticks_for(x, most_ticks))
            return
        if self.categories:
            names = [value_text(value) for value in self.categories]
            axes.set_xticks(range(len(names)), [shortened(name, 14) for name in names])
        else:
            set_ticks(axes.xaxis, [round(x[0], 2)] if len(set(x)) == 1 else None)
        room = 0.5 if self.categories else 0.07 * (max(x) - min(x)) or 0.5
        axes.set_xlim(min(x) - room, max(x) + room)


N = XAxis("training samples N", "n")
D = XAxis("dimension d", "d", ["d"], "power_d")
EPS = XAxis("1/ε", "eps", ["eps"], "power_eps", np.reciprocal)
DELTA = XAxis("ln(1/δ)", "delta", ["delta"], "power_delta", lambda p: -np.log(p), False)


class Series(NamedTuple):
    """The name, colour and marker that tell a line from the others."""

    label: str = ""
    colour: str = "#222222"
    marker: str = "o"

    def handle(self) -> Line2D:
        return Line2D([], [], color=self.colour, marker=self.marker)


class Mark:
    """One kind of thing that is drawn: its gid, its entry in the legend, and its look.

    It takes its line's colour unless it has one, and its line's marker in place of "o".
    """

    def __init__(self, gid: str, label: str = "", **look: Any) -> None:
        self.gid, self.label, self.look = gid, label, look

    def but(self, label: str | None = None, **look: Any) -> "Mark":
        return Mark(self.gid, self.label if label is None else label, **self.look | look)


@dataclass(frozen=True, eq=False)
class Line:
    """The rows of one series in one panel, from left to right. Their positions are column `x`."""

    series: Series
    rows: pd.DataFrame
    axes: Axes
    legend: dict[str, Artist]  # the figure's, which thus explains only what is drawn

    def __getitem__(self, column: str) -> pd.Series:
        return self.rows[column]

    def where(self, chosen: Any) -> "Line":
        return replace(self, rows=self.rows[chosen])

    def draw(self, mark: Mark, y: Any, *interval: Any, x: Any = "x", **look: Any) -> None:
        """Plot `y`, with bars between the two ends of `interval`. Each is numbers or a column."""
        given = (self[each] if isinstance(each, str) else each for each in (x, y, *interval))
        x, y, *ends = np.broadcast_arrays(*(np.asarray(each, float) for each in given))
        if np.isnan(x + y).all():
            return
        if ends:  # as one broken line, which is quicker than many
            bars = np.column_stack([*ends, np.full(y.shape, np.nan)])
            bars[np.isnan(y)] = np.nan
            self.add(Axes.plot, _BARS, np.repeat(x, 3), bars.ravel(), **look)
        own = {"marker": self.series.marker} if mark.look.get("marker") == "o" else {}
        self.add(Axes.plot, mark, x, y, **own | look)

    def add(self, method: Callable[..., Any], mark: Mark, *values: Any, **look: Any) -> None:
        """Draw a mark with any method of Axes, and enter it in the legend."""
        look = {"color": self.series.colour} | mark.look | look
        artist = method(self.axes, *values, gid=mark.gid, **look)
        if mark.label and mark.label not in self.legend:
            look = {"color": GREY} | mark.look
            is_line = isinstance(artist, Line2D | list)
            self.legend[mark.label] = Line2D([], [], **look) if is_line else Patch(**look)


def _arrow(gid: str, label: str, direction: int) -> Mark:
    """Make an arrow whose tail stands on a limit, and whose head points to where the value lies."""
    corners = np.array([(-0.3, 0), (0.3, 0), (0, 0), (0, 1), (-0.28, 0.62), (0, 1), (0.28, 0.62)])
    path = Path(corners * (1, direction), [Path.MOVETO, Path.LINETO] * 3 + [Path.LINETO])
    return Mark(gid, label, marker=path, ms=15, mfc="none", ls="", clip_on=False, in_layout=False)


AT_LEAST = _arrow("at_least", "unresolved: at least this", 1)
AT_MOST = _arrow("at_most", "unresolved: at most this", -1)
_BARS = Mark("interval", lw=0.9)
_MEASURED = Mark("measured", "measured, 95% interval", marker="o", ms=4.5, lw=0.8)
_NEVER = Mark("unreachable", "no N is enough (top edge)", marker="x", ms=5, ls="")
_UNKNOWN = Mark("no_estimate", "no estimate (bottom edge)", marker="o", ms=5, mfc="none", ls="")
_DODGE = 0.06  # inches between marks that would hide one another


def _aside(line: Line, lines: Sequence[Line]) -> Transform:
    """Shift each of a panel's lines sideways by a step of its own, lone points furthest right."""
    place = sorted(lines, key=lambda each: len(each.rows) == 1).index(line)
    inches = _DODGE * min(1, 4 / len(lines)) * (place - (len(lines) - 1) / 2)
    return ScaledTranslation(inches, 0, line.axes.figure.dpi_scale_trans)


def point_transform(line: Line, lines: Sequence[Line]) -> Transform:
    """Return the transform of a line's points. Only a lone point steps aside from the others."""
    data = line.axes.transData
    return data + _aside(line, lines) if len(line.rows) == 1 else data


def draw_estimates(lines: Sequence[Line], mark: Mark = _MEASURED, **look: Any) -> None:
    """Draw a panel's `n_star` from `n_low` to `n_high`, or what each `status` leaves known."""
    for line in lines:
        axes, aside = line.axes, _aside(line, lines)
        beside, at_edge = axes.transData + aside, axes.get_xaxis_transform() + aside
        line.draw(mark, *ESTIMATE, zorder=3, transform=point_transform(line, lines), **look)

        line.where(line["status"] == "unreachable").draw(_NEVER, 0.98, transform=at_edge)
        unresolved = line.where(~line["status"].isin(["resolved", "rough", "unreachable"]))
        unresolved.draw(AT_LEAST, "n_low", transform=beside, **look)
        unbounded = unresolved.where(unresolved["n_low"].isna())
        unbounded.draw(AT_MOST, "n_high", transform=beside, **look)
        unbounded.where(unbounded["n_high"].isna()).draw(_UNKNOWN, 0.025, transform=at_edge)
