"""Mercer spectra of a valid kernel and of an invalid one."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ksvm_exp.kernels import Gaussian, mercer_spectrum
from ksvm_exp.kernels.mercer.spectrum import Spectrum
from ksvm_exp.kernels.validation import Matrix
from ksvm_exp.report.style import COLOURS, MARKERS

_SHOWN = 14


def _window(X: Matrix, Z: Matrix) -> Matrix:
    return (np.abs(X - Z.T) <= 1).astype(float)


def _draw_eigenvalues(ax: Axes, spectrum: Spectrum, title: str) -> None:
    order = np.argsort(-np.abs(spectrum.eigenvalues))[:_SHOWN]
    values, errors, ranks = (
        spectrum.eigenvalues[order],
        spectrum.errors[order],
        np.arange(_SHOWN) + 1,
    )
    ax.axhline(0, color=COLOURS[7], linewidth=0.6)
    for index, (label, chosen) in enumerate((("positive", values >= 0), ("negative", values < 0))):
        if chosen.any():
            ax.errorbar(
                ranks[chosen],
                values[chosen],
                errors[chosen],
                fmt=MARKERS[index],
                color=COLOURS[index],
                label=label,
            )
    ax.set(title=f"{title}\n{spectrum.check().status}", xlabel="rank $j$, by magnitude")
    ax.set_xticks(ranks[1::2])


def spectra() -> Figure:
    figure = Figure(figsize=(9.2, 3.1))
    functions, valid, invalid = figure.subplots(1, 3)
    gaussian = mercer_spectrum(Gaussian(sigma=1))
    _draw_eigenvalues(valid, gaussian, "$K = e^{-(x - z)^2}$")
    _draw_eigenvalues(invalid, mercer_spectrum(_window), r"$K = 1\{|x - z| \leq 1\}$")
    ranks = np.arange(_SHOWN) + 1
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
