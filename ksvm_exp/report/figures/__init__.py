"""The figures of a run or of a comparison.

To add one, write a function in any file of this package, and register it with its relevance.
A run for which that is 0 has no such figure.

    from ksvm_exp.report.figures.facets import Facets
    from ksvm_exp.report.figures.lines import Mark, N
    from ksvm_exp.report.figures.registry import figure

    @figure("support_count", lambda data: float(data.tables["curve"]["mean_n_support"].count() > 0))
    def support_count(data, axes):
        facets = Facets(data, data.one_cell_a_line("curve"), N, axes)
        for line in facets.lines:
            line.draw(Mark("count", "mean over trials", marker="o"), "mean_n_support")
        return facets.label("Support vectors against N", "support vectors")

Every run then writes it as PNG and PDF, shows it on its page, and draws it for `results.plot`.
"""

import importlib
import pkgutil
from collections.abc import Sequence

from matplotlib.axes import Axes

from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures.facets import Facets
from ksvm_exp.report.figures.registry import FIGURES
from ksvm_exp.report.style import Drawing, paper_style

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def available(data: ReportData) -> list[str]:
    """Name the figures that this run has, starting with the one that answers its question."""
    relevance = {name: entry.relevance(data) for name, entry in FIGURES.items()}
    return sorted(filter(relevance.get, relevance), key=lambda name: -relevance[name])


def draw(name: str, data: ReportData, axes: Sequence[Axes] = ()) -> Facets:
    """Draw one figure, on the user's `axes` if there are any."""
    with paper_style(math=False):
        return FIGURES[name].draw(data, axes)


def draw_figures(data: ReportData) -> list[Drawing]:
    drawings = []
    for name in available(data):
        facets = draw(name, data)
        drawings.append(Drawing.of(facets.figure, name, facets.title, facets.caption))
    return drawings
