"""Arrows whose tail stands on a limit and whose head points to where the value lies."""

from typing import Any

from matplotlib.path import Path

_CODES = [Path.MOVETO, Path.LINETO, Path.MOVETO, Path.LINETO, Path.MOVETO, Path.LINETO, Path.LINETO]
_UP = [(-0.3, 0), (0.3, 0), (0, 0), (0, 1), (-0.28, 0.62), (0, 1), (0.28, 0.62)]
_LOOK = {"linestyle": "none", "markersize": 17, "markerfacecolor": "none", "markeredgewidth": 1.0}

IN_LEGEND: dict[str, Any] = _LOOK | {"markersize": 12}
ARROW_UP: dict[str, Any] = {"marker": Path(_UP, _CODES), **_LOOK}
ARROW_DOWN: dict[str, Any] = {"marker": Path([(x, -y) for x, y in _UP], _CODES), **_LOOK}
