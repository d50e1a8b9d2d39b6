"""The pictures of fitted SVMs: changed features, the Gaussian kernel, and regression."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from ksvm_exp.kernels import Gaussian, Linear, Polynomial, SquareFirst
from ksvm_exp.kernels.validation import Matrix
from ksvm_exp.report.style import COLOURS, MARKERS
from ksvm_exp.svm import KernelSVC, KernelSVR, plot_boundary

Rule = Callable[[Matrix], NDArray[np.bool_]]
Labels = NDArray[np.int_]

_TRAINING_SEED, _TEST_SEED = 0, 1
_TEST_POINTS = 20_000
_NOISE = 0.05


def _sample(
    rule: Rule, n: int, noise: float = 0, seed: int = _TRAINING_SEED
) -> tuple[Matrix, Labels]:
    """Draw points uniform on [−1, 1]², with labels ±1 that are flipped with chance `noise`."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 2))
    return X, np.where(rule(X) != (rng.random(n) < noise), 1, -1)


def _risk_text(model: Any, rule: Rule, noise: float = 0) -> str:
    """State the risk on fresh points, with its standard error."""
    X, y = _sample(rule, _TEST_POINTS, noise, _TEST_SEED)
    risk = np.mean(model.predict(X) != y)
    return f"risk {risk:.3f} ± {np.sqrt(risk * (1 - risk) / len(y)):.3f}"


def _show_fit(ax: Axes, model: Any, X: Matrix, y: Any, title: str) -> None:
    plot_boundary(model, X, y, ax)
    ax.set_title(f"{title}\n{len(model.support_)} support vectors")
    ax.locator_params(nbins=4)


def _add_key(figure: Figure, *, regression: bool = False, truth: bool = False) -> None:
    """Add one legend below the panels, where it covers no data."""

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


def parabola() -> Figure:
    """Draw a linear SVM before and after squaring the first coordinate."""
    X, y = _sample(lambda X: X[:, 1] > X[:, 0] ** 2, 120)
    figure = Figure(figsize=(7.0, 3.9))
    before, after = figure.subplots(1, 2)
    for ax, points, name in ((before, X, "Before"), (after, SquareFirst().transform(X), "After")):
        model = KernelSVC(kernel=Linear(), C=1e4).fit(points, y)
        mistakes = np.count_nonzero(model.predict(points) != y)
        _show_fit(ax, model, points, y, f"{name}: {mistakes} of {len(y)} points wrong")
    x = np.linspace(-1, 1, 100)
    before.plot(x, x**2, color=COLOURS[2], zorder=1.5)
    after.plot(x**2, x**2, color=COLOURS[2], zorder=1.5)
    after.set(xlabel="$z_1 = x_1^2$", ylabel="$z_2 = x_2$")
    _add_key(figure, truth=True)
    return figure


def _wave(x: Matrix) -> Matrix:
    return 0.6 * np.sin(5 * x + 0.5)


def _above_wave(X: Matrix) -> Any:
    return X[:, 1] > _wave(X[:, 0])


def degrees() -> Figure:
    """Draw polynomial boundaries of four degrees on a wave."""
    X, y = _sample(_above_wave, 200)
    x = np.linspace(-1, 1, 200)
    figure = Figure(figsize=(9.6, 3.4))
    for ax, degree in zip(figure.subplots(1, 4, sharey=True), (1, 3, 5, 8), strict=True):
        kernel = Polynomial(degree)
        model = KernelSVC(kernel=kernel, C=1e3).fit(X, y)
        title = f"$k$ = {degree}: {kernel.n_features(2)} features\n{_risk_text(model, _above_wave)}"
        _show_fit(ax, model, X, y, title)
        ax.plot(x, _wave(x), color=COLOURS[2], zorder=1.5)
        ax.label_outer()
    _add_key(figure, truth=True)
    return figure


def _in_two_discs(X: Matrix) -> Any:
    x1, x2 = X.T
    return (np.hypot(x1 + 0.45, x2 + 0.3) < 0.48) | (np.hypot(x1 - 0.5, x2 - 0.4) < 0.42)


def _bumps_at(model: Any, X: Matrix) -> Matrix:
    """Return αₙ yₙ K(x, xₙ), with a column for each support vector."""
    return model.kernel(X, model.support_vectors_) * model.dual_coef_[0]


def bumps() -> Figure:
    """Draw the sum of Gaussian bumps, its cut at −b, and a section through it."""
    X, y = _sample(_in_two_discs, 80)
    model = KernelSVC(kernel=Gaussian(sigma=0.3), C=10).fit(X, y)
    level = -model.intercept_[0]
    figure = Figure(figsize=(9.6, 3.6))
    surface: Any = figure.add_subplot(1, 3, 1, projection="3d", computed_zorder=False)
    plane, section = figure.add_subplot(1, 3, 2), figure.add_subplot(1, 3, 3)

    axis = np.linspace(-1, 1, 81)
    first, second = np.meshgrid(axis, axis)
    grid = np.column_stack([first.ravel(), second.ravel()])
    height = _bumps_at(model, grid).sum(axis=1).reshape(first.shape)
    colours = np.where(height > level, COLOURS[1], COLOURS[5])
    surface.plot_surface(
        first,
        second,
        height,
        facecolors=colours,
        rstride=1,
        cstride=1,
        linewidth=0,
        antialiased=False,
        rasterized=True,
    )
    surface.view_init(elev=38, azim=-55)
    surface.set(xlabel="$x_1$", ylabel="$x_2$", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    surface.set_box_aspect(None, zoom=0.9)
    surface.set_title(r"$\sum_n \alpha_n y_n K(x_n, x)$" + "\ncoloured by its side of $-b$")

    _show_fit(plane, model, X, y, f"The cut at $-b$ = {level:.2f}")
    t = np.linspace(-1, 1, 300)
    plane.plot(t, t, color=COLOURS[7], linestyle="dotted")

    along = _bumps_at(model, np.column_stack([t, t]))
    for bump, weight in zip(along.T, model.dual_coef_[0], strict=True):
        section.plot(t, bump, color=COLOURS[int(weight > 0)], linewidth=0.6, alpha=0.7)
    section.plot(t, along.sum(axis=1), color="black", linewidth=1.8)
    section.axhline(level, color=COLOURS[7])
    section.text(1.01, level, "$-b$", va="center", transform=section.get_yaxis_transform())
    section.set(title="Along the dotted line\neach bump, and their sum", xlabel="$x_1 = x_2$")
    section.locator_params(nbins=5)
    _add_key(figure)
    return figure


def widths() -> Figure:
    """Draw the Gaussian kernel's boundary at four values of σ."""
    X, y = _sample(_in_two_discs, 200, _NOISE)
    figure = Figure(figsize=(9.6, 3.4))
    for ax, sigma in zip(figure.subplots(1, 4, sharey=True), (0.07, 0.25, 0.7, 3), strict=True):
        model = KernelSVC(kernel=Gaussian(sigma), C=10).fit(X, y)
        _show_fit(ax, model, X, y, f"σ = {sigma}\n{_risk_text(model, _in_two_discs, _NOISE)}")
        ax.label_outer()
    _add_key(figure)
    return figure


def regression() -> Figure:
    """Draw support vector regression with tubes of three widths."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (80, 1))
    y = np.sinc(X[:, 0]) + rng.normal(scale=0.08, size=len(X))
    x = np.linspace(-3, 3, 300)
    figure = Figure(figsize=(9.0, 3.2))
    for ax, epsilon in zip(figure.subplots(1, 3, sharey=True), (0.03, 0.12, 0.3), strict=True):
        model = KernelSVR(kernel=Gaussian(sigma=1), C=10, epsilon=epsilon).fit(X, y)
        _show_fit(ax, model, X, y, f"ε = {epsilon}")
        ax.plot(x, np.sinc(x), color=COLOURS[2], zorder=1.5)
        ax.label_outer()
    _add_key(figure, regression=True, truth=True)
    return figure
