"""The page of a run, and that of a comparison of runs."""

import json
import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ksvm_exp.analysis.grid import Record
from ksvm_exp.analysis.growth import is_bent, rows_about
from ksvm_exp.analysis.results import Analysis
from ksvm_exp.analysis.scaling import exponent_text
from ksvm_exp.analysis.verdicts import CLAIMS, FEWEST_POINTS
from ksvm_exp.analysis.wording import STATUSES, SYMBOLS, answer_text, held_text, records_of
from ksvm_exp.report.content import Content
from ksvm_exp.report.figures import Drawing
from ksvm_exp.report.latex import complexity_latex
from ksvm_exp.report.page.render import render
from ksvm_exp.report.page.tables import (
    Control,
    Entry,
    PageTable,
    entry,
    head,
    whole_table,
    with_interval,
)

_TABLES = {
    "complexity": ("Samples needed", "n_star is N(ε, δ), from n_low to n_high."),
    "growth": (
        "Growth laws",
        "A key is empty where the law runs over it. A law that does not fit shows no "
        "parameters here; the local exponents below it stand in.",
    ),
    "verdicts": ("Verdicts at every ε, δ and d", ""),
    "bounds": (
        "Bounds",
        "ratio is the measured N over n_bound. A lower bound is one on N_H, which a single "
        "distribution may stay below. A shape is not a bound.",
    ),
    "ratios": ("Learners compared", "N over that of the baseline, on the same samples."),
    "worst_case": (
        "Bracket on N_H",
        "The largest N measured over the distributions is a lower bound on N_H for this learner. "
        "n_upper is the least proved upper bound, over all distributions whose labels some rule "
        "of H gets right.",
    ),
    "bracket": (
        "Constants of the bracket",
        "a and b of (a·d + b·ln(1/δ))/ε, fitted to each side. A fit is not itself a bound: "
        "largest_miss is its largest error, as a share of N.",
    ),
    "search": (
        "Candidates of the search",
        "Rough values from few trials, which only rank the candidates. The winner's N on fresh "
        "trials is in the table of N(ε, δ).",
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
    suffix: str  # keeps apart the files of several runs

    @property
    def config_name(self) -> str:
        return f"config{self.suffix}.yaml"

    @property
    def question(self) -> str:
        return str(self.analysis.config["question"])

    @property
    def repeat(self) -> str:
        """The commands that lead from a saved config.yaml to this page's numbers."""
        analysis, out = self.analysis, f"runs/repeat{self.suffix}"
        folders = analysis.run.manifest.get("config_dirs", [])
        flags = [word for folder in folders for word in ("--config-dir", folder)]
        commands = [[self.config_name, f"out={out}", *flags]]
        if analysis.overridden:
            values = {key: json.dumps(analysis.config[key]) for key in analysis.overridden}
            view = [f"{key}={text.replace(' ', '')}" for key, text in values.items()]
            commands.append(["figures", out, *view])
        return "\n".join(shlex.join(["python", "-m", "ksvm_exp", *words]) for words in commands)

    @property
    def facts(self) -> dict[str, Any]:
        manifest = self.analysis.run.manifest
        facts = {key: manifest.get(key) for key in ("started", "finished", "git_commit")}
        facts |= {**manifest.get("versions", {}), **manifest.get("machine", {})}
        return {key: value for key, value in facts.items() if value}


def study_page(
    analyses: Mapping[str, Analysis], content: Content, drawings: Sequence[Drawing]
) -> bytes:
    """`analyses` has each run by its name; a lone run has the name ""."""
    runs = [
        RunView(name, analysis, f"-{place}" if name else "")
        for place, (name, analysis) in enumerate(analyses.items(), 1)
    ]
    seen = set(content.tables["complexity"]["status"])
    return render(
        "study.html",
        question=runs[0].question if len(runs) == 1 else f"How do these {len(runs)} runs compare?",
        runs=runs,
        findings=content.findings,
        setup=content.setup,
        finished=content.finished,
        warnings=[
            f"{run.name}: {warning}" if run.name else warning
            for run in runs
            for warning in run.analysis.warnings
        ],
        controls=[_control(content, name) for name in SYMBOLS],
        answers=_answers(content),
        statuses={status: words for status, words in STATUSES.items() if status in seen},
        latex=complexity_latex(content),
        verdicts=_verdicts(content),
        drawings=drawings,
        tables=[
            whole_table(name, title, _readable(content, name), note)
            for name, (title, note) in _TABLES.items()
            if len(content.tables[name])
        ],
    )


def _control(content: Content, name: str) -> Control:
    values = content.favourites(name)
    options = {repr(value): f"{value:g}" for value in sorted(values, reverse=True)}
    label = {"eps": "Excess risk ε", "delta": "Failure probability δ"}[name]
    return Control(name, label, options, repr(getattr(content.settings[0], name)))


def _answers(content: Content) -> PageTable:
    table = content.tables["complexity"]
    keys = [key for key in content.keys if key in content.telling_keys or table[key].nunique() > 1]
    # So that the answers to one problem stand together, whichever run or grid they come from.
    table = table.assign(order=pd.factorize(table["distribution"])[0])
    table = table.sort_values(["order", "d"], kind="stable")
    troubles = [name for name in ("failed_fits", "unconverged_fits") if table[name].any()]
    more = {"best_risk": "Lp(H)", "method": "method", "trials": "trials"}
    if not table["best_risk_source"].isin(["bayes", "exact"]).all():
        more["best_risk_source"] = "Lp(H) from"
    more |= {name: name.replace("_", " ") for name in troubles}
    heads = [head(key, keys) for key in keys] + ["N [95% interval]", *more.values()]
    rows, tags = [], []
    for row in records_of(table):
        names = [entry(row[key], "g") for key in keys]
        details = [entry(row[key]) for key in more]
        rows.append([*names, _answer(row), *details])
        tags.append(f"{float(row['eps'])!r} {float(row['delta'])!r}")
    return PageTable("answers", "Samples needed", heads, rows, tags=tags, pinned=len(keys))


def _answer(row: Any) -> Entry:
    if row["status"] == "resolved":
        return Entry(answer_text(row), row["n_star"], "main")
    limits = (row[key] for key in ("n_low", "n_high") if pd.notna(row[key]))
    order = math.inf if row["status"] == "unreachable" else next(limits, math.nan)
    return Entry(answer_text(row), order, "undecided")


def _verdicts(content: Content) -> PageTable:
    table = content.tables["verdicts"]
    keys = [key for key in content.telling_keys if key != "d"]
    rows = []
    for row in records_of(table[table["headline"] & (table["points"] >= FEWEST_POINTS)]):
        claim, verdict = CLAIMS[row["claim"]], row["verdict"]
        names = [entry(row[key], "g") for key in keys]
        rows.append(
            [
                *names,
                Entry(f"N is {claim.words}"),
                Entry(verdict if verdict == "undecided" else f"{verdict} here", tone=verdict),
                _exponent(row, content.tables["growth"], claim.law),
                Entry(claim.band),
                entry(row["points"]),
                entry(row["range"]),
                Entry(held_text(row)),
            ]
        )
    heads = [head(key, keys) for key in keys]
    heads += ["claim", "verdict", "exponent [95%]", "claimed", "points", "range", "at"]
    return PageTable("headlines", "Verdicts", heads, rows, pinned=len(keys) + 1)


def _exponent(verdict: Record, growth: pd.DataFrame, law: str) -> Entry:
    fit = rows_about(growth[growth["law"] == law], verdict).iloc[-1]
    if is_bent(fit):
        return Entry(exponent_text(fit, growth, brief=True), fit["estimate"])
    if fit["status"] != "resolved":
        return Entry("not identified", math.nan)
    return with_interval(fit["estimate"], fit["low"], fit["high"], "z.2f")


def _readable(content: Content, name: str) -> pd.DataFrame:
    """Without identifiers, keys that never vary, and the parameters of laws that do not fit."""
    table = content.tables[name]
    if name == "growth":
        table = table.copy()
        misfit = table["fits"].eq(False).fillna(False) & (table["parameter"] != "miss_factor")
        table.loc[misfit, ["estimate", "low", "high", "prefactor", "offset"]] = math.nan
    answers = content.tables["complexity"]
    same = [key for key in content.keys if answers[key].nunique(dropna=False) == 1]
    dropped = list(_INTERNAL)
    if name != "search":  # its candidates vary a key that the winners may share
        dropped += [key for key in same if key != "distribution"]
    return table.drop(columns=dropped, errors="ignore").dropna(axis="columns", how="all")
