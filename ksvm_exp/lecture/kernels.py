"""The pictures of kernels: what a Gram matrix costs, and Mercer spectra."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ksvm_exp.kernels import Gaussian, Polynomial, mercer_spectrum
from ksvm_exp.kernels.spectrum import Spectrum
from ksvm_exp.kernels.validation import Matrix
from ksvm_exp.report.style import COLOURS, MARKERS

_POINTS = 200
_REPEATS = 5
_SHORTEST_TIMING = 0.02  # seconds; some systems count CPU time in steps of 16 ms
_EIGENVALUES = 14


def _through_features(kernel: Polynomial, X: Matrix) -> Matrix:
    features = kernel.features(X)
    return features @ features.T


def _milliseconds(work: Callable[[], object]) -> float:
    start, calls = time.process_time(), 0
    while (elapsed := time.process_time() - start) < _SHORTEST_TIMING:
        work()
        calls += 1
    return 1000 * elapsed / calls


def _draw_times(ax: Axes, positions: list[int], cases: list[tuple[int, int]]) -> None:
    rng = np.random.default_rng(0)
    inputs = [(Polynomial(k), rng.normal(size=(_POINTS, d)) / np.sqrt(d)) for d, k in cases]
    routes: dict[str, Any] = {"kernel": Polynomial.__call__, "explicit features": _through_features}
    for index, (label, route) in enumerate(routes.items()):
        times = [[_milliseconds(partial(route, *case)) for case in inputs] for _ in range(_REPEATS)]
        least, median, most = np.percentile(times, [0, 50, 100], axis=0)
        spread = [median - least, most - median]
        look = {"color": COLOURS[index], "marker": MARKERS[index], "label": label}
        ax.errorbar(positions, median, spread, **look)  # type: ignore[arg-type]
    counts = [Polynomial(k).n_features(d) for d, k in cases]
    ax.set_xticks(positions, [f"{at}\n{n:,}" for at, n in zip(positions, counts, strict=True)])
    ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)


def cost() -> Figure:
    """Draw the CPU time of one Gram matrix, through explicit features and through the kernel."""
    figure = Figure(figsize=(7.6, 3.3))
    by_d, by_k = figure.subplots(1, 2, sharey=True)
    by_d.set(xscale="log", yscale="log", ylabel="CPU time (ms)")
    dimensions, degrees = [2, 4, 8, 16, 32, 64], [1, 2, 3, 4, 5, 6, 7]
    _draw_times(by_d, dimensions, [(d, 3) for d in dimensions])
    _draw_times(by_k, degrees, [(10, k) for k in degrees])
    by_d.set(title="Degree $k$ = 3", xlabel="dimension $d$, and the number of features")
    by_k.set(title="Dimension $d$ = 10", xlabel="degree $k$, and the number of features")
    by_d.legend(loc="upper left", reverse=True)
    figure.suptitle(
        f"One {_POINTS} × {_POINTS} Gram matrix of $(x^T z + 1)^k$: "
        f"median and range of {_REPEATS} timings",
        fontsize="medium",
    )
    return figure


def _window(X: Matrix, Z: Matrix) -> Matrix:
    return (np.abs(X - Z.T) <= 1).astype(float)


def _draw_eigenvalues(ax: Axes, spectrum: Spectrum, title: str) -> None:
    order = np.argsort(-np.abs(spectrum.eigenvalues))[:_EIGENVALUES]
    values, errors = spectrum.eigenvalues[order], spectrum.errors[order]
    ranks = np.arange(_EIGENVALUES) + 1
    ax.axhline(0, color=COLOURS[7], linewidth=0.6)
    for index, (label, chosen) in enumerate((("positive", values >= 0), ("negative", values < 0))):
        if chosen.any():
            points = ranks[chosen], values[chosen], errors[chosen]
            ax.errorbar(*points, fmt=MARKERS[index], color=COLOURS[index], label=label)
    ax.set(title=f"{title}\n{spectrum.check().status}", xlabel="rank $j$, by magnitude")
    ax.set_xticks(ranks[1::2])


def spectra() -> Figure:
    """Draw eigenfunctions, and the spectra of a valid kernel and of an invalid one."""
    figure = Figure(figsize=(9.2, 3.1))
    functions, valid, invalid = figure.subplots(1, 3)
    gaussian = mercer_spectrum(Gaussian(sigma=1))
    _draw_eigenvalues(valid, gaussian, "$K = e^{-(x - z)^2}$")
    _draw_eigenvalues(invalid, mercer_spectrum(_window), r"$K = 1\{|x - z| \leq 1\}$")
    ranks = np.arange(_EIGENVALUES) + 1
    valid.plot(ranks, 0.5**ranks, color=COLOURS[2], zorder=1, label="exact: $2^{-j}$")
    valid.set(ylabel=r"eigenvalue $\lambda_j$", ylim=invalid.get_ylim())
    valid.legend()
    invalid.legend()

    x = np.linspace(-4, 4, 200)
    looks = zip((COLOURS[6], *COLOURS[3:5]), ("solid", "dashed", "dotted"), strict=True)
    curves = gaussian.eigenfunctions(x[:, None], 3).T
    for j, (curve, (colour, style)) in enumerate(zip(curves, looks, strict=True), start=1):
        functions.plot(x, curve, color=colour, linestyle=style, label=f"$j$ = {j}")
    title = "Eigenfunctions of $e^{-(x - z)^2}$\nunder the standard normal"
    functions.set(title=title, xlabel="$x$", ylabel="$f_j(x)$", ylim=(-1.6, 2.5))
    functions.legend(loc="upper center", ncols=3, columnspacing=1, handlelength=1.6)
    return figure
