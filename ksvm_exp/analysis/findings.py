"""A run's findings in sentences, computed from its tables."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from ksvm_exp.analysis import curve_shape, search, worst_case
from ksvm_exp.analysis.against_theory import theory_sentences
from ksvm_exp.analysis.grid import Grid
from ksvm_exp.analysis.names import Names
from ksvm_exp.analysis.rivals import rival_sentences
from ksvm_exp.analysis.scaling import Scaling
from ksvm_exp.analysis.setting import Setting
from ksvm_exp.analysis.verdicts import FEWEST_POINTS
from ksvm_exp.analysis.wording import Row, answer_text, counted, plain_number
from ksvm_exp.losses import ZeroOne

_LOWER_BOUND = (
    "Ω((d + ln(1/δ))/ε) bounds N_H, over all distributions: a lower N on one refutes nothing."
)


def findings(grid: Grid, tables: dict[str, pd.DataFrame], settings: Sequence[Setting]) -> list[str]:
    """What the study was laid out to show comes first. Intervals are 95%."""
    cells = [measured.cell for measured in grid.cells]
    scaling = Scaling(grid, tables["growth"], tables["verdicts"])
    dimensions = len({cell.labels["d"] for cell in cells})
    epsilons, deltas = (len(set(values)) for values in zip(*settings, strict=True))
    textbook = all(cell.separates and cell.linear for cell in cells) and deltas > 1
    rivals = list(rival_sentences(grid, settings))
    answered = bool(rivals) or all(cell.search for cell in cells)
    # Each topic, after the reason, if any, to lead with it.
    topics: list[tuple[bool, Iterable[str]]] = [
        (True, _published(tables["published"])),
        (True, search.sentences(grid, tables, settings[0])),
        (worst_case.is_about_bounds(grid), worst_case.sentences(grid, tables, settings[0])),
        (dimensions <= 2, curve_shape.rises(tables["curve"], Names(grid))),
        (textbook, scaling.formulas()),
        (True, scaling.along("power_features")),
        (True, rivals),
        (dimensions > 2, scaling.independence()),
        (dimensions > 2, scaling.along("power_d")),
        (True, theory_sentences(grid, settings[0])),
        (True, curve_shape.predictions(tables["curve"])),
        (deltas > 3, scaling.along("power_delta")),
        (True, scaling.along("power_margin")),
        (epsilons > 3, scaling.along("power_eps")),
        (dimensions <= 2, [] if answered else _answers(grid, tables["complexity"], settings[0])),
        (False, scaling.too_few_points()),
        (False, scaling.mean_curves()),
    ]
    topics.sort(key=lambda topic: not topic[0])
    sentences = [sentence for _, topic in topics for sentence in topic]
    two_classes = all(cell.loss == ZeroOne.name for cell in cells)
    if two_classes and (tables["verdicts"]["points"] >= FEWEST_POINTS).any():
        sentences.append(_LOWER_BOUND)
    return sentences


def _answers(grid: Grid, complexity: pd.DataFrame, setting: Setting) -> Iterator[str]:
    """N at the summary's setting, and how far it ranges at the others."""
    names = Names(grid)

    def answer(row: Row) -> str:
        return f"{answer_text(row)} on {names.subject(row['cell'])} at d={plain_number(row['d'])}"

    resolved = complexity[complexity["status"] == "resolved"].sort_values("n_star", kind="stable")
    rows = setting.rows_of(resolved)
    if resolved.empty:
        yield "No N(ε, δ) was resolved; the warnings say why."
        return
    if rows.empty:
        sentence = f"At {setting}, no N was resolved."
    elif len(rows) == 1:
        sentence = f"At {setting}, N is {answer(rows.iloc[0])}."
    else:
        sentence = f"At {setting}, N runs from {answer(rows.iloc[0])} to {answer(rows.iloc[-1])}."
    if unresolved := len(setting.rows_of(complexity)) - len(rows):
        sentence += f" It is unresolved in {counted(unresolved, 'cell')}."
    others = resolved.drop(rows.index)["n_star"]
    if len(others) > 1:
        sentence += (
            f" At the other ε and δ it runs from {others.min():,.0f} to {others.max():,.0f}."
        )
    yield sentence


def _published(published: pd.DataFrame) -> Iterator[str]:
    for n, rows in published.groupby("n"):
        gaps = (rows["mean_risk"] - rows["published_risk"]).abs()
        if gaps.notna().any():
            row = rows.loc[gaps.idxmax()]
            yield (
                f"With N={n} points, the largest gap between our {len(rows)} mean risks and the "
                f"published ones is {gaps.max():.3f} ± {1.96 * row['mean_risk_se']:.3f} "
                f"({row['source']})."
            )
