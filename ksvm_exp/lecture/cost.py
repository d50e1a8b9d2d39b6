"""The measured cost of one Gram matrix: through explicit features, and through the kernel."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ksvm_exp.kernels import Polynomial
from ksvm_exp.kernels.validation import Matrix
from ksvm_exp.report.style import COLOURS, MARKERS

_POINTS = 200
_REPEATS = 5
_SHORTEST_TIMING = 0.02  # seconds; some systems count CPU time in steps of 16 ms


def _through_features(kernel: Polynomial, X: Matrix) -> Matrix:
    features = kernel.features(X)
    return features @ features.T


def _through_kernel(kernel: Polynomial, X: Matrix) -> Matrix:
    return kernel(X)


def _milliseconds(work: Callable[[], object]) -> float:
    start, calls = time.process_time(), 0
    while (elapsed := time.process_time() - start) < _SHORTEST_TIMING:
        work()
        calls += 1
    return 1000 * elapsed / calls


def _draw_times(ax: Axes, positions: list[int], cases: list[tuple[int, int]]) -> None:
    rng = np.random.default_rng(0)
    inputs = [(Polynomial(k), rng.normal(size=(_POINTS, d)) / np.sqrt(d)) for d, k in cases]
    routes = {"kernel": _through_kernel, "explicit features": _through_features}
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
