"""The page of a run or of a comparison, and the short view that a notebook shows."""

import itertools
import json
import math
import shlex
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ksvm_exp.analysis.grid import Record, records_of
from ksvm_exp.analysis.results import Analysis
from ksvm_exp.analysis.verdicts import FEWEST_POINTS, Verdict
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures import available
from ksvm_exp.report.latex import complexity_latex
from ksvm_exp.report.page import parts
from ksvm_exp.report.page.parts import Control, Entry, PageTable, Section, entry, whole_table
from ksvm_exp.report.style import Drawing
from ksvm_exp.report.terminal import summary_table
from ksvm_exp.report.text import wording
from ksvm_exp.report.text.columns import COLUMNS, TITLES
from ksvm_exp.report.text.laws import claim_text, claimed_exponents, law_text
from ksvm_exp.report.text.wording import NOT_MEASURED, STATUSES, SYMBOLS, answer_text

_IDENTIFIERS = ("cell", "baseline_cell", "candidate_cell", "family", "headline", "start", "stop")
_CPU_PARTS = {
    "fitting": "Training the learner, subset simulation included.",
    "scoring": "Drawing test points and measuring risks.",
    "limit": "The large fits that stand in for an unknown Lp(H).",
    "look_ahead": "The few trials that look for a rise beyond the last rung.",
    "search": "All of this for the search's candidates.",
}
_NOTEBOOK_FINDINGS = 4


def study_page(data: ReportData, drawings: Sequence[Drawing]) -> bytes:
    runs = [
        _run_facts(name, analysis, f"-{place}" if name else "")
        for place, (name, analysis) in enumerate(data.runs.items(), 1)
    ]
    question = runs[0]["question"] if len(runs) == 1 else f"How do these {len(runs)} runs compare?"
    tables = [_whole_table(data, name) for name in TITLES if len(data.tables.get(name, ()))]
    tables.append(_cpu_seconds(data))
    return parts.render(
        "study.html",
        question=question,
        runs=runs,
        findings=data.findings,
        source=f"{data.setup} {data.source}",
        finished=data.finished,
        warnings=data.warnings,
        verdicts=_verdicts(data),
        answers=_answers(data),
        drawings=drawings,
        tables=[Section(table.title, table=table, folded=True) for table in tables if table.rows],
    )


def short_view(analysis: Analysis) -> str:
    data = ReportData.of(analysis)
    heading, table = summary_table(data)
    rows = [list(map(entry, row)) for row in table.itertuples()]
    stored = f"Stored in {analysis.run.directory}. .plot(name) draws {', '.join(available(data))}."
    answer, *findings = data.findings[:_NOTEBOOK_FINDINGS]
    view = parts.render(
        "notebook.html",
        question=analysis.config["question"],
        answer=answer,
        findings=findings,
        table=PageTable("summary", heading, ["", *table.columns], rows),
        asides=[data.setup, stored],
        warnings=data.warnings,
    )
    return view.decode()


def _run_facts(name: str, analysis: Analysis, suffix: str) -> dict[str, Any]:
    """Collect what a page says of one run. `suffix` keeps apart the files of several."""
    manifest = analysis.run.manifest
    config_name, out = f"config{suffix}.yaml", f"runs/repeat{suffix}"
    commands = [[config_name, f"out={out}"]]
    for folder in manifest.get("config_dirs", []):
        commands[0] += ["--config-dir", folder]
    if analysis.overridden:
        values = {key: json.dumps(analysis.config[key]) for key in analysis.overridden}
        overrides = [f"{key}={text.replace(' ', '')}" for key, text in values.items()]
        commands.append(["figures", out, *overrides])
    facts = {key: manifest.get(key) for key in ("started", "finished", "git_commit")}
    facts |= {**manifest.get("versions", {}), **manifest.get("machine", {})}
    return {
        "name": name,
        "question": analysis.config["question"],
        "findings": ReportData.of(analysis).findings if name else [],
        "command": manifest.get("command", ""),
        "config_name": config_name,
        "config": analysis.config_yaml,
        "repeat": [shlex.join(["python", "-m", "ksvm_exp", *argv]) for argv in commands],
        "facts": {key: value for key, value in facts.items() if value},
    }


def _answers(data: ReportData) -> Section:
    """Tabulate N for every cell at every choice of ε and δ, measured there or not."""
    table, typed = data.tables["complexity"], data.with_cells("complexity")
    keys = [key for key in data.keys if key in data.varying_keys or table[key].nunique() > 1]
    details = {"best_risk": "Lp(H)", "method": "method", "trials": "trials"}
    if not table["best_risk_source"].isin(["bayes", "exact"]).all():
        details["best_risk_source"] = "Lp(H) from"
    for name in ("predicted_n", "failed_fits", "unconverged_fits", "infinite_fits"):
        if name in table and table[name].fillna(0).any():
            details[name] = "predicted N" if name == "predicted_n" else name.replace("_", " ")

    # A line of the table is known by its keys as typed, since a value may follow ε.
    lines: dict[tuple[Entry, ...], dict[tuple[float, float], list[Record]]] = {}
    order = table.assign(place=pd.factorize(table["distribution"])[0]).reset_index(drop=True)
    numbers, names = records_of(table), records_of(typed[keys])
    for place in order.sort_values(["place", "d"], kind="stable").index:
        row, line = numbers[place], tuple(entry(value, 6) for value in names[place].values())
        lines.setdefault(line, {}).setdefault((row["eps"], row["delta"]), []).append(row)
    rows, tags = [], []
    settings = list(itertools.product(data.favourites("eps"), data.favourites("delta")))
    for (line, answers), setting in itertools.product(lines.items(), settings):
        measured = [
            [*(entry(row[k], 6) for k in keys), _answer(row), *(entry(row[k]) for k in details)]
            for row in answers.get(setting, [])
        ]
        absent = [*line, Entry(NOT_MEASURED, math.nan, "undecided"), *[Entry("")] * len(details)]
        rows += measured or [absent]
        tags += [" ".join(map(repr, setting))] * max(len(measured), 1)

    heads = [*(parts.head(key, keys) for key in keys), "N [95% interval]", *details.values()]
    statuses = {status: text for status, text in STATUSES.items() if status in set(table["status"])}
    return Section(
        "Samples needed",
        table=PageTable("answers", "Samples needed", heads, rows, tags=tags, glossary=statuses),
        controls=[_control(data, name) for name in SYMBOLS],
        latex=("complexity.tex", complexity_latex(data)),
    )


def _control(data: ReportData, name: str) -> Control:
    options = {repr(value): f"{value:g}" for value in sorted(data.favourites(name), reverse=True)}
    label = {"eps": "Excess risk ε", "delta": "Failure probability δ"}[name]
    return Control(name, label, options, repr(getattr(data.settings[0], name)))


def _answer(row: Record) -> Entry:
    if row["status"] == "resolved":
        return Entry(answer_text(row), row["n_star"], "main")
    limits = (row[key] for key in ("n_low", "n_high") if pd.notna(row[key]))
    order = math.inf if row["status"] == "unreachable" else next(limits, math.nan)
    return Entry(answer_text(row), order, "undecided")


def _verdicts(data: ReportData) -> Section | None:
    """Tabulate the headline verdicts that rest on enough points."""
    records = [
        {key: (verdict.law.held | {"run": run}).get(key) for key in data.varying_keys if key != "d"}
        | _verdict_entries(verdict)
        for run, analysis in data.runs.items()
        for verdict in analysis.verdicts
        if verdict.headline and verdict.law.n_points >= FEWEST_POINTS
    ]
    text = (
        "Each verdict speaks of this distribution and learner over the range measured, and of "
        "nothing else. A claim holds here if the exponent's whole interval is inside the claimed "
        "band, and fails here if it is wholly outside."
    )
    table = whole_table("headlines", "Verdicts", pd.DataFrame(records))
    return Section(table.title, text, table) if records else None


def _verdict_entries(verdict: Verdict) -> Record:
    law, outcome, slope = verdict.law, verdict.outcome, verdict.law.exponent
    exponent = law_text(law, brief=True)
    if slope.resolved and not law.lacks_fit:
        exponent = wording.interval(slope.estimate, slope.low, slope.high)
    return {
        "claim": claim_text(verdict.claim.name),
        "verdict": Entry(outcome if outcome == "undecided" else f"{outcome} here", tone=outcome),
        "exponent [95%]": Entry(exponent, slope.estimate),
        "claimed": claimed_exponents(verdict.claim.name),
        "points": law.n_points,
        "range": f"{SYMBOLS.get(str(law.axis), law.axis)}={wording.extent(law.values)}",
        "at": wording.held_text(law.held),
    }


def _cpu_seconds(data: ReportData) -> PageTable:
    """Tabulate where each cell's time went. Runs of earlier releases did not record it."""
    records, searches = [], data.tables["search"]
    for cell in records_of(data.cells):
        seconds = data.runs[cell.get("run", "")].run.manifest.get("cpu_seconds", {})
        if own := dict(seconds.get(cell["cell"], {})):
            if others := set(searches["candidate_cell"][searches["cell"] == cell["cell"]]):
                own["search"] = sum(sum(seconds.get(other, {}).values()) for other in others)
            own = {use: round(spent, 2) for use, spent in own.items()}
            keys = {key: cell[key] for key in data.varying_keys}
            records.append(keys | own | {"total": sum(own.values())})
    note = "Summed over all the commands that worked on this directory."
    return whole_table("cpu_seconds", "CPU seconds", pd.DataFrame(records), note, _CPU_PARTS)


def _whole_table(data: ReportData, name: str) -> PageTable:
    """Show a table without identifiers, fixed keys, and the parameters of laws that lack fit."""
    table, note = data.tables[name], ""
    if name == "growth":
        misfit = table["fits"].eq(False).fillna(False) & (table["parameter"] != "miss_factor")
        table = table.copy()
        table.loc[misfit, ["estimate", "low", "high", "prefactor", "offset"]] = math.nan
        note = "A key is empty where the law runs over it."
        if misfit.any():
            note += " A law that does not fit shows no parameters; its local exponents stand in."
    dropped = list(_IDENTIFIERS)
    if name != "search":  # its candidates vary a key that the winners may share
        answers = data.tables["complexity"]
        fixed = [key for key in data.keys if answers[key].nunique(dropna=False) == 1]
        dropped += [key for key in fixed if key not in ("distribution", "d")]
    table = table.drop(columns=dropped, errors="ignore").dropna(axis="columns", how="all")
    return whole_table(name, TITLES[name], table, note, COLUMNS[name])
