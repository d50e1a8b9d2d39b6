"""More features make more sets separable."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ksvm_exp.kernels import Linear, Polynomial, SquareFirst
from ksvm_exp.kernels.validation import Matrix
from ksvm_exp.lecture.panels import add_key, risk_text, sample, show_fit
from ksvm_exp.report.style import COLOURS
from ksvm_exp.svm import KernelSVC


def parabola() -> Figure:
    X, y = sample(lambda X: X[:, 1] > X[:, 0] ** 2, 120)
    figure = Figure(figsize=(7.0, 3.9))
    before, after = figure.subplots(1, 2)
    for ax, points, name in ((before, X, "Before"), (after, SquareFirst().transform(X), "After")):
        model = KernelSVC(kernel=Linear(), C=1e4).fit(points, y)
        mistakes = np.count_nonzero(model.predict(points) != y)
        show_fit(ax, model, points, y, f"{name}: {mistakes} of {len(y)} points wrong")
    x = np.linspace(-1, 1, 100)
    before.plot(x, x**2, color=COLOURS[2], zorder=1.5)
    after.plot(x**2, x**2, color=COLOURS[2], zorder=1.5)
    after.set(xlabel="$z_1 = x_1^2$", ylabel="$z_2 = x_2$")
    add_key(figure, truth=True)
    return figure


def _wave(x: Matrix) -> Matrix:
    return 0.6 * np.sin(5 * x + 0.5)


def _above_wave(X: Matrix) -> Any:
    return X[:, 1] > _wave(X[:, 0])


def degrees() -> Figure:
    X, y = sample(_above_wave, 200)
    x = np.linspace(-1, 1, 200)
    figure = Figure(figsize=(9.6, 3.4))
    for ax, degree in zip(figure.subplots(1, 4, sharey=True), (1, 3, 5, 8), strict=True):
        kernel = Polynomial(degree)
        model = KernelSVC(kernel=kernel, C=1e3).fit(X, y)
        title = f"$k$ = {degree}: {kernel.n_features(2)} features\n{risk_text(model, _above_wave)}"
        show_fit(ax, model, X, y, title)
        ax.plot(x, _wave(x), color=COLOURS[2], zorder=1.5)
        ax.label_outer()
    add_key(figure, truth=True)
    return figure
