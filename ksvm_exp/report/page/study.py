"""The page of a run, and that of a comparison of runs."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ksvm_exp.analysis.findings import answer_text
from ksvm_exp.analysis.results import Analysis
from ksvm_exp.analysis.verdicts import CLAIMS
from ksvm_exp.report.content import SYMBOLS, Content, records_of
from ksvm_exp.report.figures.canvas import Drawing
from ksvm_exp.report.latex import complexity_latex
from ksvm_exp.report.page.render import render
from ksvm_exp.report.page.tables import (
    Control,
    Entry,
    Table,
    entry,
    head,
    whole_table,
    with_interval,
)

_STATUSES = {
    "above_ladder": "N may lie beyond the largest size tried, or no N may be enough",
    "below_ladder": "the smallest size tried is already enough",
    "too_few_trials": "there are too few trials to show a tail as small as δ",
    "unreachable": "the learner converges to an excess of ε or more, so no N is enough",
}
_TABLES = {
    "complexity": ("Samples needed", "n_star is N(ε, δ), from n_low to n_high."),
    "growth": ("Growth laws", "A key is empty where the law runs over it."),
    "verdicts": ("Verdicts at every ε, δ and d", ""),
    "bounds": (
        "Bounds",
        "ratio is the measured N over n_bound. A lower bound holds for the worst distribution "
        "only, and a shape is not a bound.",
    ),
    "ratios": ("Learners compared", "N over that of the baseline, on the same samples."),
    "worst_case": (
        "Worst case",
        "The largest N over the distributions, which estimates the true worst case from below.",
    ),
    "published": ("Published values", ""),
    "curve": ("Learning curves", ""),
    "tail": ("Tails", "p is the share of trials whose excess is ε or more."),
}
_INTERNAL = ("cell", "baseline_cell", "family", "headline", "start", "stop")


@dataclass(frozen=True)
class RunView:
    """What a page says of one run."""

    name: str
    analysis: Analysis
    out: str = "runs/repeat"

    @property
    def question(self) -> str:
        return str(self.analysis.config["question"])

    @property
    def repeat(self) -> str:
        """The commands that lead from a saved config.yaml to this page's numbers."""
        grid, best_risk = self.analysis.grid, self.analysis.config["best_risk"]
        folders = self.analysis.run.manifest.get("config_dirs", [])
        flags = [word for folder in folders for word in ("--config-dir", folder)]
        view = [f"{key}=[{','.join(map(repr, getattr(grid, key)))}]" for key in SYMBOLS]
        view += [] if best_risk is None else [f"best_risk={best_risk}"]
        commands = ["config.yaml", f"out={self.out}", *flags], ["figures", self.out, *view]
        return "\n".join(shlex.join(["python", "-m", "ksvm_exp", *words]) for words in commands)

    @property
    def facts(self) -> dict[str, Any]:
        manifest = self.analysis.run.manifest
        facts = {key: manifest.get(key) for key in ("started", "finished", "git_commit")}
        facts |= {**manifest.get("versions", {}), **manifest.get("machine", {})}
        return {key: value for key, value in facts.items() if value}


def run_page(analysis: Analysis, content: Content, drawings: Sequence[Drawing]) -> bytes:
    return _page([RunView("", analysis)], content, drawings)


def comparison_page(
    analyses: Mapping[str, Analysis], content: Content, drawings: Sequence[Drawing]
) -> bytes:
    runs = [RunView(*named, f"runs/repeat-{i}") for i, named in enumerate(analyses.items(), 1)]
    return _page(runs, content, drawings)


def _page(runs: list[RunView], content: Content, drawings: Sequence[Drawing]) -> bytes:
    seen = set(content.tables["complexity"]["status"])
    return render(
        "study.html",
        question=runs[0].question if len(runs) == 1 else f"How do these {len(runs)} runs compare?",
        runs=runs,
        finished=content.finished,
        warnings=[
            f"{run.name}: {warning}" if run.name else warning
            for run in runs
            for warning in run.analysis.warnings
        ],
        controls=[_control(content, name) for name in SYMBOLS],
        answers=_answers(content),
        statuses={status: words for status, words in _STATUSES.items() if status in seen},
        latex=complexity_latex(content),
        verdicts=_verdicts(content),
        drawings=drawings,
        tables=[
            whole_table(name, title, _readable(content, content.tables[name]), note)
            for name, (title, note) in _TABLES.items()
            if len(content.tables[name])
        ],
    )


def _control(content: Content, name: str) -> Control:
    values = content.favourites(name)
    options = {repr(value): f"{value:g}" for value in sorted(values, reverse=True)}
    label = {"eps": "Excess risk ε", "delta": "Failure probability δ"}[name]
    chosen = values[0]
    if name == "delta":  # runs may differ, so open on a δ that goes with the opening ε
        table = content.tables["complexity"]
        present = set(table["delta"][table["eps"] == content.favourites("eps")[0]])
        chosen = next(value for value in values if value in present)
    return Control(name, label, options, repr(chosen))


def _answers(content: Content) -> Table:
    table, keys = content.tables["complexity"], content.telling_keys
    if "run" in keys:  # so that the runs' answers to one problem stand together
        table = table.sort_values(["distribution", "d"], kind="stable")
    troubles = [name for name in ("failed_fits", "unconverged_fits") if table[name].any()]
    more = {"best_risk": "Lp(H)", "method": "method", "trials": "trials"}
    if not table["best_risk_source"].isin(["bayes", "exact"]).all():
        more["best_risk_source"] = "Lp(H) from"
    more |= {name: name.replace("_", " ") for name in troubles}
    records = records_of(table)
    return Table(
        "answers",
        "Samples needed",
        [*(head(key, keys) for key in keys), "N [95% interval]", *more.values()],
        [
            [*(entry(row[k], "g") for k in keys), _answer(row), *(entry(row[k]) for k in more)]
            for row in records
        ],
        tags=[f"{float(row['eps'])!r} {float(row['delta'])!r}" for row in records],
    )


def _answer(row: Any) -> Entry:
    if row["status"] == "resolved":
        return Entry(answer_text(row), row["n_star"], "main")
    limits = (row[key] for key in ("n_low", "n_high") if pd.notna(row[key]))
    order = math.inf if row["status"] == "unreachable" else next(limits, math.nan)
    return Entry(answer_text(row), order, "undecided")


def _verdicts(content: Content) -> Table:
    table = content.tables["verdicts"]
    keys = [key for key in content.telling_keys if key != "d"]
    rows = []
    for row in records_of(table[table["headline"].astype(bool)]):
        claim, verdict = CLAIMS[row["claim"]], row["verdict"]
        exponent = with_interval(row["exponent"], row["low"], row["high"], ".2f")
        held = (f"{SYMBOLS.get(k, k)}={row[k]:g}" for k in ("d", *SYMBOLS) if pd.notna(row[k]))
        rows.append(
            [
                *(entry(row[key], "g") for key in keys),
                Entry(f"N is {claim.words}"),
                Entry(verdict if verdict == "undecided" else f"{verdict} here", tone=verdict),
                exponent if exponent.text else Entry("not identified", math.nan),
                Entry(f"{claim.exponent:g} ± {claim.tolerance:g}", claim.exponent),
                entry(row["range"]),
                Entry(", ".join(held)),
            ]
        )
    heads = ["claim", "verdict", "exponent [95% interval]", "claimed", "range", "at"]
    return Table("headlines", "Verdicts", [*(head(key, keys) for key in keys), *heads], rows)


def _readable(content: Content, table: pd.DataFrame) -> pd.DataFrame:
    """Without identifiers, and without the keys that are the same in every cell."""
    same = [key for key in content.keys if content.cells[key].nunique(dropna=False) == 1]
    dropped = [*_INTERNAL, *(key for key in same if key != "distribution")]
    return table.drop(columns=dropped, errors="ignore").dropna(axis="columns", how="all")
