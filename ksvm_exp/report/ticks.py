"""Axes with few, round ticks. Their labels are plain text, which is quicker to draw than LaTeX."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_TICKS = 7
_FIRST_POWER = 1e5  # from here on, a round number is written as a power of ten
_ROUND_STEPS = ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


def number(value: float, digits: int = 3) -> str:
    """Format a number for a figure, as in 0.05, 2,000 or 3·10⁵."""
    if value == 0 or 1e-3 <= abs(value) < _FIRST_POWER:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{digits}g}"
    if 0 < value < 1e9 and value == round(value) != _two_digits(value):
        return f"{value:,.0f}"  # such as d = 131,072
    return _as_power(value, digits)


def _as_power(value: float, digits: int = 3) -> str:
    if value == 0 or 0.1 <= abs(value) < 100:
        return f"{value:.{digits}g}"
    front, _, power = f"{value:.{digits - 1}e}".partition("e")
    factor = "" if float(front) == 1 else f"{float(front):g}·"
    return f"{factor}10{str(int(power)).translate(_RAISED)}"


def round_ticks(low: float, high: float, most: int = _MOST_TICKS) -> list[float]:
    """Return the finest set of at most `most` round ticks for a logarithmic axis."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in _ROUND_STEPS:
        values = (float(f"{step}e{power}") for power in powers for step in steps)
        ticks = [value for value in values if low <= value <= high]
        if len(ticks) <= most:
            return ticks
    return ticks[:: -math.ceil(len(ticks) / most)][::-1]


def ticks_for(values: Iterable[float], most: int = _MOST_TICKS) -> list[float]:
    """Return `values` as logarithmic ticks if they are short and well apart, else round ticks."""
    ordered = sorted(set(values))
    gap = (ordered[-1] / ordered[0]) ** (1 / (most + 1))
    apart = all(right >= gap * left for left, right in itertools.pairwise(ordered))
    short = all(
        value == round(value) or math.isclose(value, _two_digits(value)) for value in ordered
    )
    return ordered if apart and short else round_ticks(*log_limits(ordered), most)


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def set_ticks(axis: Axis, ticks: Sequence[float] | None = None) -> None:
    """Place and label the ticks. Without `ticks`, choose round ones for a linear axis."""
    label: Callable[[float], str] = number
    if ticks is None:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_ticks(ticks)
        if max(ticks, default=0) >= _FIRST_POWER:  # 10⁴ rather than 10,000 beside 10⁵
            label = _as_power
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_locator(NullLocator())


def log_limits(values: Iterable[float], margin: float = 0.06) -> tuple[float, float]:
    """Return limits of a logarithmic axis that hold the positive values, with some room."""
    positive = [value for value in values if 0 < value < math.inf] or [1.0, 100.0]
    low, high = min(positive), max(positive)
    room = max((high / low) ** margin, 1.5 if high < 1.5 * low else 1.0)
    return low / room, high * room


def log_axis(axis: Axis, limits: tuple[float, float], ticks: Sequence[float] | None = None) -> None:
    """Make an axis logarithmic between `limits`, with round ticks unless others are given."""
    name = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{name}scale": "log"})
    set_ticks(axis, round_ticks(*limits) if ticks is None else ticks)
    axis.axes.set(**{f"{name}lim": limits})


def scale_y(axes: Axes, values: Sequence[float], logarithmic: bool = True) -> None:
    """Fit the vertical axis to these values. A linear one starts at 0."""
    if logarithmic:
        log_axis(axes.yaxis, log_limits(values, 0.09))
    else:
        set_ticks(axes.yaxis)
        axes.set_ylim(0, 1.08 * max(values, default=100))
