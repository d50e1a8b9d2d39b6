"""The figure that shows what N(ε, δ) means, on the trials of one cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ksvm_exp.analysis.tail import reaches
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures.curves import loss_of
from ksvm_exp.report.figures.facets import MOST_PANELS, Facets
from ksvm_exp.report.figures.lines import ESTIMATE, Line, Mark, N, Series
from ksvm_exp.report.figures.registry import ANSWERS_THE_QUESTION, BACKGROUND, figure
from ksvm_exp.report.style import COLOURS, GREY
from ksvm_exp.report.text.wording import answer_text
from ksvm_exp.report.ticks import set_ticks

_MOST_CELLS = 3  # unless a user selects them
_MOST_DOTS = 200  # at a rung
_HIGHEST = 5  # times ε: the top of the axis, so that the crossing stays readable

_BELOW = Mark("below_eps", "one training set, below ε", color=GREY, marker="o", mew=0, ls="")
_REACHED = Mark("reached_eps", "at or above ε", color=COLOURS[1], marker="o", mew=0, ls="")
_OFF = Mark("off_axis", "above the axis, or no finite risk", color=COLOURS[1], marker="^", ls="")
_QUANTILE = Mark("quantile", "1 − δ quantile", color=COLOURS[0], lw=1.6)
_BAND = Mark("band", "its 95% interval", color=COLOURS[0], alpha=0.18, lw=0)
_EPS = Mark("eps", "ε", ls="--", lw=0.9)
_ANSWER = Mark("answer", "N(ε, δ), 95% interval", marker="D", ms=6, mec="white", zorder=6)
_INTERVAL = Mark("interval", marker="|", ms=9, lw=2, zorder=5)
_AT_LEAST = Mark("at_least", "N(ε, δ) is at least this", marker=">", ms=7, ls="", zorder=5)
_AT_MOST = Mark("at_most", "N(ε, δ) is at most this", marker="<", ms=7, ls="", zorder=5)


def _relevance(data: ReportData) -> float:
    # The dots cannot show a tail so small that it took subset simulation.
    plain = (data.tables["complexity"]["method"] == "plain").all()
    if plain and len(data.cells) == 1:
        return 2 * ANSWERS_THE_QUESTION
    return BACKGROUND * (1.2 if plain and len(data.cells) <= _MOST_CELLS else 0.5)


@figure("definition", _relevance)
def definition(data: ReportData, axes: Sequence[Axes]) -> Facets:
    rows = data.with_cells("complexity")
    rows = rows[[bool(each.plain and np.isfinite(each.best.value)) for each in rows["results"]]]
    # The axis must hold every rung, and the interval of N.
    sizes = [[*row.results.plain.rungs, row.n_low, row.n_high] for row in rows.itertuples()]
    rows = rows.assign(n=sizes).explode("n")
    most = len(axes) or (MOST_PANELS if data.selected else _MOST_CELLS)
    facets = Facets(data, rows, N, axes, coloured=False, most_panels=most)
    for panel in facets.panels:
        line, answer, loss = panel.lines[0], panel.rows.iloc[0], loss_of(panel)
        excess = loss.risk_label if loss.best_is_zero else f"excess {loss.words}, Lp(ĥ) − Lp(H)"
        panel.axes.set_ylabel(excess)
        _draw_trials(line, answer, facets.notes)
        _draw_crossing(line, answer)
        panel.annotations[Series(marker="D")] = [f"N(ε, δ): {answer_text(answer)}"]
    caption = (
        "Each dot is the excess risk of the rule learnt from one training set. N(ε, δ) is the "
        "size from which on at most a share δ of them reach ε: there the 1 − δ quantile falls "
        "below ε for good."
    )
    return facets.label("Excess risk of each training set, and N(ε, δ),", caption=caption)


def _draw_trials(line: Line, answer: pd.Series, notes: list[str]) -> None:
    """Scale the vertical axis, and draw a dot for each trial at each rung."""
    trials, eps = answer["results"].plain, answer["eps"]
    excess = trials.excess[:_MOST_DOTS]
    finite = excess[np.isfinite(excess)]
    top = 1.06 * np.clip(finite.max(initial=0), 1.2 * eps, _HIGHEST * eps)
    set_ticks(line.axes.yaxis)
    line.axes.set_ylim(finite.min(initial=0) - 0.03 * top, top)

    # The dots of a rung are spread sideways, by the trial's number, so that they can be counted.
    gaps = np.diff(np.log(trials.rungs))
    width = min(0.5 * gaps.min(initial=0.4), 0.1 * gaps.sum() or 0.2)
    x = np.outer(np.exp(width * np.linspace(-0.5, 0.5, len(excess))), trials.rungs)
    reached, off_axis = reaches(excess, eps), excess > top
    below = np.isfinite(excess) & ~reached
    for mark, chosen in ((_BELOW, below), (_REACHED, reached & ~off_axis), (_OFF, off_axis)):
        line.draw(mark, excess[chosen].clip(max=0.99 * top), x=x[chosen], alpha=0.5, ms=2.4)

    if trials.counts.max() > _MOST_DOTS:
        notes.append(f"The first {_MOST_DOTS} trials have dots; the quantile rests on all.")
    if len(set(trials.counts)) > 1:
        mark = Mark("trials", color=GREY, ha="center", va="top", rotation=90, size=6)
        for n, count in zip(trials.rungs, trials.counts, strict=True):
            line.add(Axes.text, mark, n, 0.96 * top, f"{count:,}")
        notes.append("The number at the top of a rung is that of its trials.")


def _draw_crossing(line: Line, answer: pd.Series) -> None:
    """Draw the 1 − δ quantile with its band, the level ε, and N where they cross."""
    n, low, high, eps, delta = answer[[*ESTIMATE, "eps", "delta"]].to_numpy(float)
    estimator, (bottom, top) = answer["results"].tail(delta), line.axes.get_ylim()
    band = estimator.quantiles(delta)
    middle, *ends = np.clip([band.middle, band.low, band.high], bottom - top, 100 * top)
    line.draw(_QUANTILE, middle, x=estimator.rungs)
    line.add(Axes.fill_between, _BAND, estimator.rungs, *ends)
    line.add(Axes.axhline, _EPS, eps)
    line.draw(Mark("drop", lw=0.7), [bottom, eps], x=n)
    line.draw(_ANSWER if answer["status"] == "resolved" else _ANSWER.but(""), eps, x=n)
    if answer["status"] == "resolved":
        line.draw(_INTERVAL, eps, x=[low, high])
    elif np.isnan(low):
        line.draw(_AT_MOST, eps, x=high)
    else:
        line.draw(_AT_LEAST, eps, x=low)
