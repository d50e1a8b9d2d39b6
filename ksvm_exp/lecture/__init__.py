"""The lecture's pictures, each drawn from a real fit or measurement."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from ksvm_exp.lecture import cost, features, gaussian, spectra
from ksvm_exp.report.style import paper_style, save_figure

PICTURES: dict[str, Callable[[], Figure]] = {
    "parabola": features.parabola,
    "degrees": features.degrees,
    "cost": cost.cost,
    "spectra": spectra.spectra,
    "bumps": gaussian.bumps,
    "widths": gaussian.widths,
    "regression": gaussian.regression,
}


def draw_lecture(directory: Path) -> list[Path]:
    """Write each picture as PNG and PDF, and return the PNGs' paths."""
    # One thread, so that the times in the cost picture compare like with like.
    with paper_style(), threadpool_limits(1):
        return [save_figure(draw(), directory, name) for name, draw in PICTURES.items()]
