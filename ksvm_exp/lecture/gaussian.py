"""What an SVM with the Gaussian kernel looks like."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ksvm_exp.kernels import Gaussian
from ksvm_exp.kernels.validation import Matrix
from ksvm_exp.lecture.panels import add_key, risk_text, sample, show_fit
from ksvm_exp.report.style import COLOURS
from ksvm_exp.svm import KernelSVC, KernelSVR

_NOISE = 0.05


def _in_two_discs(X: Matrix) -> Any:
    x1, x2 = X.T
    return (np.hypot(x1 + 0.45, x2 + 0.3) < 0.48) | (np.hypot(x1 - 0.5, x2 - 0.4) < 0.42)


def _bumps_at(model: Any, X: Matrix) -> Matrix:
    """αₙ yₙ K(x, xₙ), with a column for each support vector."""
    return model.kernel(X, model.support_vectors_) * model.dual_coef_[0]


def bumps() -> Figure:
    X, y = sample(_in_two_discs, 80)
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

    show_fit(plane, model, X, y, f"The cut at $-b$ = {level:.2f}")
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
    add_key(figure)
    return figure


def widths() -> Figure:
    X, y = sample(_in_two_discs, 200, _NOISE)
    figure = Figure(figsize=(9.6, 3.4))
    for ax, sigma in zip(figure.subplots(1, 4, sharey=True), (0.07, 0.25, 0.7, 3), strict=True):
        model = KernelSVC(kernel=Gaussian(sigma), C=10).fit(X, y)
        show_fit(ax, model, X, y, f"σ = {sigma}\n{risk_text(model, _in_two_discs, _NOISE)}")
        ax.label_outer()
    add_key(figure)
    return figure


def regression() -> Figure:
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (80, 1))
    y = np.sinc(X[:, 0]) + rng.normal(scale=0.08, size=len(X))
    x = np.linspace(-3, 3, 300)
    figure = Figure(figsize=(9.0, 3.2))
    for ax, epsilon in zip(figure.subplots(1, 3, sharey=True), (0.03, 0.12, 0.3), strict=True):
        model = KernelSVR(kernel=Gaussian(sigma=1), C=10, epsilon=epsilon).fit(X, y)
        show_fit(ax, model, X, y, f"ε = {epsilon}")
        ax.plot(x, np.sinc(x), color=COLOURS[2], zorder=1.5)
        ax.label_outer()
    add_key(figure, regression=True, truth=True)
    return figure
