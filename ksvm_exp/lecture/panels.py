"""What the lecture's pictures share: their data, and a panel that shows one fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from ksvm_exp.kernels.validation import Matrix
from ksvm_exp.report.style import COLOURS, MARKERS
from ksvm_exp.svm import plot_boundary

Rule = Callable[[Matrix], NDArray[np.bool_]]
Labels = NDArray[np.int_]

_TRAINING_SEED, _TEST_SEED = 0, 1
_TEST_POINTS = 20_000


def sample(
    rule: Rule, n: int, noise: float = 0, seed: int = _TRAINING_SEED
) -> tuple[Matrix, Labels]:
    """Points uniform on the square [−1, 1]², with labels ±1 flipped with probability `noise`."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 2))
    return X, np.where(rule(X) != (rng.random(n) < noise), 1, -1)


def risk_text(model: Any, rule: Rule, noise: float = 0) -> str:
    """The risk on fresh points, with its standard error."""
    X, y = sample(rule, _TEST_POINTS, noise, _TEST_SEED)
    risk = np.mean(model.predict(X) != y)
    return f"risk {risk:.3f} ± {np.sqrt(risk * (1 - risk) / len(y)):.3f}"


def show_fit(ax: Axes, model: Any, X: Matrix, y: Any, title: str) -> None:
    plot_boundary(model, X, y, ax)
    ax.set_title(f"{title}\n{len(model.support_)} support vectors")
    ax.locator_params(nbins=4)


def add_key(figure: Figure, *, regression: bool = False, truth: bool = False) -> None:
    """One legend below the panels, where it covers no data."""

    def point(label: str, **look: Any) -> Line2D:
        return Line2D([], [], linestyle="none", label=label, **look)

    classes = [
        point("$y = -1$", marker=MARKERS[0], color=COLOURS[0]),
        point("$y = +1$", marker=MARKERS[1], color=COLOURS[1]),
    ]
    solid, dashed = ("fit", "tube, ±ε") if regression else ("boundary", "margins")
    handles = [] if regression else classes
    handles += [
        point("support vector", marker="o", color="black", fillstyle="none", ms=7, mew=0.6),
        Line2D([], [], color="black", label=solid),
        Line2D([], [], color="black", linestyle="dashed", linewidth=0.7, label=dashed),
    ]
    if truth:
        handles.append(Line2D([], [], color=COLOURS[2], label="truth"))
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
