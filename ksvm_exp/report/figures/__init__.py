"""The figures of a run or of a comparison.

A figure is a function from an `Arranger` to a `Canvas`. To add one, list it in `available`, and
its name in `outputs.FIGURES`.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import matplotlib
from matplotlib.axes import Axes

from ksvm_exp.report.content import Content
from ksvm_exp.report.figures import comparisons, curves
from ksvm_exp.report.figures.arrangement import Arranger
from ksvm_exp.report.figures.axis import DELTA, EPS, D, further_axes
from ksvm_exp.report.figures.bracket import bracket_figures
from ksvm_exp.report.figures.canvas import Canvas
from ksvm_exp.report.figures.layout import lay_out
from ksvm_exp.report.figures.scaling import n_against
from ksvm_exp.report.figures.search import search_figures
from ksvm_exp.report.style import paper_style

Painter = Callable[[Arranger], Canvas]


@dataclass(frozen=True)
class Drawing:
    """A figure as its files hold it."""

    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes


def available(content: Content) -> dict[str, Painter]:
    """The figures that would show more than one point, with those that say most first."""
    tables = content.tables
    painters: dict[str, Painter] = search_figures(content)
    if len(tables["published"]):
        painters["published"] = comparisons.published
    swept = [axis for axis in (D, EPS, DELTA) if tables["complexity"][axis.column].nunique() > 1]
    for axis in (*further_axes(content), *swept):
        painters[axis.figure] = partial(n_against, axis=axis)
    brackets = bracket_figures(content)
    made_to_be_hard = any("near_n_h" in cell.facts for cell in content.cells["info"])
    painters = brackets | painters if made_to_be_hard else painters | brackets
    # Runs have baselines of their own, so their ratios do not belong in one figure.
    compared = "run" not in content.keys and (tables["ratios"]["status"] == "resolved").any()
    if compared and (D in swept or EPS in swept):
        painters["ratios"] = comparisons.ratios
    if tables["curve"]["n"].nunique() != 1:
        painters["learning_curves"] = curves.learning_curves
        painters["tail"] = curves.tail
    return painters


def paint(painter: Painter, content: Content, axes: Sequence[Axes] = ()) -> Canvas:
    """Draw and lay out one figure, on `axes` if there are any."""
    with paper_style(), matplotlib.rc_context({"text.parse_math": False}):  # a user's $ is text
        canvas = painter(Arranger(content, axes))
        lay_out(canvas)
    return canvas


def draw_figures(content: Content) -> list[Drawing]:
    drawings = []
    for name, painter in available(content).items():
        canvas = paint(painter, content)
        png, pdf = io.BytesIO(), io.BytesIO()
        canvas.figure.savefig(png, format="png")
        canvas.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        drawings.append(Drawing(name, canvas.title, canvas.caption, png.getvalue(), pdf.getvalue()))
    return drawings
