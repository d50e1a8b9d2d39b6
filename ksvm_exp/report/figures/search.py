"""N against a searched parameter: the candidates' rough values, and the winner's fresh one."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.axes import Axes

from ksvm_exp.analysis.grid import is_distribution_key
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures.facets import Facets, whole_run
from ksvm_exp.report.figures.lines import ESTIMATE, SAMPLES_NEEDED, Mark, XAxis, draw_estimates
from ksvm_exp.report.figures.registry import ANSWERS_THE_QUESTION, figures
from ksvm_exp.report.ticks import scale_y

_FRESH = [f"{column}_fresh" for column in ESTIMATE]
_CANDIDATE = Mark("candidates", "candidate, rough 95% interval", marker="o", ms=3, ls="")
_TIED = Mark("near_winner", "range of those that cannot be told from the winner", alpha=0.1, lw=0)
_VALUE = Mark("winning_value", "the winning value", lw=0.6, ls=":", zorder=1)
_WINNER = Mark("winner", "its N on fresh trials, 95% interval", marker="*", ms=11, mfc="w", ls="")


def _searched_keys(data: ReportData) -> list[str]:
    return list(dict.fromkeys(key for cell in data.cells["info"] for key in cell.search or []))


def _relevance(place: int, data: ReportData) -> float:
    return 4 * ANSWERS_THE_QUESTION if place < len(_searched_keys(data)) else 0


@figures({"search": 0, "search_2": 1, "search_3": 2, "search_4": 3}, _relevance)
def search(place: int, data: ReportData, axes: Sequence[Axes]) -> Facets:
    key = _searched_keys(whole_run(data))[place]
    rows = data.with_cells("search").assign(value=data.tables["search"][key].to_numpy(float))
    rows = rows.loc[[key in cell.search for cell in rows["info"]]]
    identity = [column for column in ("run", "cell", "eps", "delta") if column in rows]
    fresh = data.tables["complexity"][[*identity, *ESTIMATE]]
    rows = rows.merge(fresh, on=identity, suffixes=("", "_fresh"))
    axis = replace(XAxis.of_parameter(key, rows["value"]), column="value", along=())
    facets = Facets(data, rows, axis, axes)
    if any(len(cell.search) > 1 for cell in rows["info"]):
        facets.notes.append("The candidates also differ in the other searched parameters.")
    if rows.empty:
        facets.notes.append("The candidates were ranked at another ε or δ; search.csv has them.")
    hardest = is_distribution_key(key)
    for panel in facets.panels:
        scale_y(panel.axes, facets.values(*ESTIMATE, *_FRESH), logarithmic=not hardest)
        draw_estimates(panel.lines, _CANDIDATE, alpha=0.3)  # so that the winner stands out
    for line in facets.lines:
        tied, winner = (line.where(line[name].astype(bool)) for name in ("near_winner", "winner"))
        if tied["x"].nunique() > 1:
            line.add(Axes.axvspan, _TIED, tied["x"].min(), tied["x"].max())
        for value in winner["x"]:
            line.add(Axes.axvline, _VALUE, value)
        winner.draw(_WINNER, *_FRESH, zorder=5)
    caption = (
        "A candidate's N rests on few trials, and the best of them is flattered by chance. Only "
        "the winner's, measured again on fresh trials, is a result."
    )
    title = f"Search for the {'largest' if hardest else 'smallest'} N"
    return facets.label(title, SAMPLES_NEEDED, caption)
