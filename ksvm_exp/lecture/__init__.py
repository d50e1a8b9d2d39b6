"""The lecture's pictures, each drawn from a real fit or measurement."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from ksvm_exp.lecture import fits, kernels
from ksvm_exp.report.style import Drawing, paper_style

PICTURES: dict[str, Callable[[], Figure]] = {
    "parabola": fits.parabola,
    "degrees": fits.degrees,
    "cost": kernels.cost,
    "spectra": kernels.spectra,
    "bumps": fits.bumps,
    "widths": fits.widths,
    "regression": fits.regression,
}


def draw_lecture(directory: Path) -> list[Path]:
    """Write each picture as PNG and PDF, and return the PNGs' paths."""
    # One thread, so that the times in the cost picture compare like with like.
    with paper_style(), threadpool_limits(1):
        for name, draw in PICTURES.items():
            drawing = Drawing.of(draw(), name)
            (directory / f"{name}.pdf").write_bytes(drawing.pdf)
            (directory / f"{name}.png").write_bytes(drawing.png)
    return [directory / f"{name}.png" for name in PICTURES]
