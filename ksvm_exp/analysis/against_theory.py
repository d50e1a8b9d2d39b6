"""Sentences that set the exact or predicted N beside the measured one."""

import math
from collections.abc import Iterator

from ksvm_exp.analysis.grid import Grid, Point
from ksvm_exp.analysis.names import Names
from ksvm_exp.analysis.predicted import predicted_n
from ksvm_exp.analysis.setting import Setting
from ksvm_exp.analysis.wording import interval, plain_number

_MOST_EXAMPLES = 3

Theory = list[tuple[Point, float]]  # resolved answers, each with the N that theory gives


def theory_sentences(grid: Grid, setting: Setting) -> Iterator[str]:
    exact = _theory(grid, "exact")
    if examples := _examples(grid, exact, setting):
        inside = sum(point.estimate.whole[1] <= n <= point.estimate.whole[2] for point, n in exact)
        sentence = f"At {setting}, the exact law of least squares gives {examples}."
        if len(exact) > 1:
            sentence += f" The exact N is within {inside} of the study's {len(exact)} intervals."
        yield sentence
    if examples := _examples(grid, _theory(grid, "spectrum"), setting):
        yield (
            f"By the kernel's Mercer spectrum, the mean excess should fall to ε={setting.eps:g} at "
            f"{examples}. The prediction is an approximation to the mean; the measured N is for "
            f"the {1 - setting.delta:g} quantile."
        )


def _theory(grid: Grid, method: str) -> Theory:
    pairs = []
    for point in grid.points():
        prediction = point.measured.cell.prediction
        if prediction and prediction["method"] == method and point.estimate.resolved:
            n = predicted_n(prediction, point.eps, point.delta, point.measured.best.value)
            if not math.isnan(n):
                pairs.append((point, n))
    return pairs


def _examples(grid: Grid, theory: Theory, setting: Setting) -> str:
    """The first few families, each at its largest d."""
    names, by_family = Names(grid), {}
    for point, n in sorted(theory, key=lambda pair: pair[0].d):
        if (point.eps, point.delta) == setting:
            cell, measured = point.measured.cell, interval(*point.estimate.whole, ",.0f")
            by_family[cell.family] = (
                f"N = {n:,.0f} on {names.subject(cell.id)} at d={plain_number(point.d)}, "
                f"where {measured} was measured"
            )
    return "; ".join(list(by_family.values())[:_MOST_EXAMPLES])
