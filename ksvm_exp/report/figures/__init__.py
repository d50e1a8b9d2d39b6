"""The figures of a run or of a comparison."""

import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib

from ksvm_exp.report.content import Content
from ksvm_exp.report.figures import comparisons, curves
from ksvm_exp.report.figures.arrangement import Arranger
from ksvm_exp.report.figures.axis import DELTA, EPS, D, further_axes
from ksvm_exp.report.figures.canvas import Drawing
from ksvm_exp.report.figures.scaling import n_against
from ksvm_exp.report.style import paper_style

_SETTINGS: dict[Any, Any] = {
    "figure.constrained_layout.use": False,
    "figure.autolayout": False,
    "savefig.bbox": "standard",
    "text.parse_math": False,  # a user's $ and \ are text
    "text.usetex": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


def draw_figures(content: Content) -> list[Drawing]:
    with paper_style(), matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name may be in any script
        return list(_drawings(content))


def _drawings(content: Content) -> Iterator[Drawing]:
    """Those that say most come first: a figure along an axis with one value goes last."""
    arranger, tables = Arranger(content), content.tables
    swept = [axis for axis in (D, EPS, DELTA) if tables["complexity"][axis.column].nunique() > 1]
    if len(tables["published"]):
        yield comparisons.published(arranger)
    for axis in (*further_axes(content), *swept):
        yield n_against(arranger, axis)
    # Runs have baselines of their own, so their ratios do not belong in one figure.
    if "run" not in content.keys and (tables["ratios"]["status"] == "resolved").any():
        yield comparisons.ratios(arranger)
    yield curves.learning_curves(arranger)
    yield curves.tail(arranger)
    yield from (n_against(arranger, axis) for axis in (D, EPS, DELTA) if axis not in swept)
