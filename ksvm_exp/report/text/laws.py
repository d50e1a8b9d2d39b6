"""Fitted laws and their verdicts in words, and the templates of the findings about them."""

import math
from collections import Counter
from collections.abc import Sequence

from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.analysis.laws import FittedLaw, Parameter
from ksvm_exp.analysis.verdicts import CLAIMS, FLAT_IN_D, Trend
from ksvm_exp.report.text.names import Names, Template
from ksvm_exp.report.text.wording import SYMBOLS, extent, held_text, interval, listed, plain_number

_AXES = {
    "power_d": "d",
    "power_eps": "1/ε",
    "power_delta": "ln(1/δ)",
    "power_features": "the number of features",
    "power_margin": "R²/γ²",
}
_TRENDS = {
    Trend.INDEPENDENT: "N is independent of {}",
    Trend.GROWS: "N grows with {}",
    Trend.LINEAR: "N grows linearly with {}",
    Trend.FALLS: "N falls with {}",
    Trend.HARDLY_GROWS: "N hardly grows with {}",
    Trend.SUPERLINEAR: "N grows faster than {}",
    Trend.SUBLINEAR: "N grows more slowly than {}",
}
_FORMULAS = {"pac_split": ("(a·d + b·ln(1/δ) + c)/ε", "abc"), "pac": ("c·(d + ln(1/δ))/ε", "c")}
_OUTCOMES = {"holds": "holds", "fails": "fails", "undecided": "is undecided"}
_UNDECIDED = {
    "too_few_points": "there are too few points to tell",
    "no_interval": "without an interval it is open",
    "lacks_fit": "the curve bends too much to tell",
    "unresolved_at_largest_d": "N is unresolved at the largest d, so it is open",
    "too_few_trials": "too few trials to tell",
}


def claim_text(claim: str) -> str:
    relation = "independent of" if claim == FLAT_IN_D.name else "linear in"
    return f"N is {relation} {_AXES[CLAIMS[claim].law]}"


def claimed_exponents(claim: str) -> str:
    least, most = CLAIMS[claim].least, CLAIMS[claim].most
    return f"{least:g} to {most:g}" if least > 0 else f"at most {most:g}"


def trend_text(law: FittedLaw, trend: Trend | None) -> str:
    """Say what a law's verdicts come to; empty if they decide nothing."""
    if trend is Trend.LINEAR and not law.exponent.low <= 1 <= law.exponent.high:
        return f"N grows almost linearly with {_AXES[law.name]}"
    may_be_level = trend is Trend.SUBLINEAR and law.exponent.low <= 0
    return _TRENDS[trend].format(_AXES[law.name]) + ", if at all" * may_be_level if trend else ""


def law_text(law: FittedLaw, brief: bool = False) -> str:
    """State a power law's exponent, or its least and largest local ones if it does not fit."""
    local = sorted((part.exponent for part in law.local), key=lambda slope: slope.estimate)
    if not (law.lacks_fit and local):
        return f"exponent {_estimate(law.exponent)}"
    if brief:
        return f"local exponents {local[0].estimate:z.2f} to {local[-1].estimate:z.2f}"
    return f"no single power law: local exponents {_estimate(local[0])} to {_estimate(local[-1])}"


def _estimate(parameter: Parameter) -> str:
    if parameter.resolved:
        return interval(parameter.estimate, parameter.low, parameter.high)
    value = "unknown" if math.isnan(parameter.estimate) else f"{parameter.estimate:z.2f}"
    return f"{value}, with no interval: {parameter.status}"


def _evidence(law: FittedLaw) -> str:
    """As in "exponent 0.93 [0.91, 0.95]; 5 points, d=512 to 1,000,000"."""
    symbol = (SYMBOLS | {"n": "N"}).get(str(law.axis), law.axis)
    extent = f"{symbol}={plain_number(law.start)} to {plain_number(law.stop)}"
    return f"{law_text(law)}; {law.n_points} points, {extent}"


def _lead(names: Names, law: FittedLaw) -> str:
    held = held_text(law.held)
    return f"{names.law(law)} at {held}" if held else names.law(law)


def _independence_of_d(finding: Finding, names: Names) -> str:
    holds, fails, undecided = finding["holds"], finding["fails"], finding["undecided"]
    settings = {held_text(law.held) for law in (*holds, *fails, *undecided)}
    at = f"at {min(settings)} " if len(settings) == 1 else ""

    def named(laws: Sequence[FittedLaw]) -> str:
        return names.several(names.law(law) if at else _lead(names, law) for law in laws)

    if fails:
        though = f", though it levels off on {named(holds)}" if holds else ""
        return (
            "A bounded X does not make the SVM's N independent of d over the range measured: "
            f"{at}it still grows on {named(fails)}{though}."
        )
    rest = f"On {named(undecided)} it is undecided" if undecided else "On other X it may not"
    return f"On {named(holds)}, the SVM's N {at}has stopped growing with d. {rest}."


def _capacity(finding: Finding, names: Names) -> str:
    answers = {
        "holds": "R²/γ² takes the place of d: as far as measured, N is at most linear in it",
        "fails": "R²/γ² does not take the place of d here",
        "undecided": "It is undecided whether N grows at most linearly in R²/γ²",
    }
    at_fixed_d, with_d = (
        "; ".join(f"{_lead(names, law)} ({law_text(law)})" for law in finding[laws])
        for laws in ("at_fixed_d", "with_d")
    )
    return (
        f"{answers[finding['outcome']]}. At a fixed d: {at_fixed_d}. Where R²/γ² is proportional "
        f"to d: {with_d}. In {finding['above'] or 'none'} of {finding['total']} rows is N above "
        f"the proved bound {finding['statement']}, which is free of d."
    )


def _growth(finding: Finding, names: Names) -> str:
    law, verdict, elsewhere = finding["law"], finding["verdict"], finding["elsewhere"]
    answer, advice = trend_text(law, finding["trend"]), ""
    if not answer:
        reason = _UNDECIDED[verdict.reason or "too_few_trials"]
        answer = f"{reason} whether {claim_text(verdict.claim.name)}"
        if verdict.reason == "too_few_trials":
            advice = f"; try trials={4 * finding['trials']}"
    text = f"{_lead(names, law)}: {answer} ({_evidence(law)}){advice}"
    if elsewhere:
        claim = "Independence" if verdict.claim is FLAT_IN_D else "Linearity"
        text += f". {claim} {_outcomes_elsewhere(elsewhere)}"
        if finding["differing_stop"]:
            text += f"; those that differ stop at d={plain_number(finding['differing_stop'])}"
    return f"{text}."


def _outcomes_elsewhere(outcomes: Counter[str]) -> str:
    total = outcomes.total()
    if len(outcomes) == 1:
        few = {1: "the other setting", 2: "both other settings"}
        where = few.get(total, f"all {total} other settings")
        return f"{_OUTCOMES[min(outcomes)]} at {where}"
    counts = (f"{verb} at {outcomes[key]}" for key, verb in _OUTCOMES.items() if outcomes[key])
    return f"{listed(counts)} of {total} other settings"


def _two_points_only(finding: Finding, names: Names) -> str:
    laws = finding["laws"]
    more = f" (and {len(laws) - 3} more)" if len(laws) > 3 else ""
    return (
        f"A verdict on how N grows with {_AXES[laws[0].name]} needs three usable values of N, "
        f"and there are only two for {names.several(map(names.law, laws[:3]))}{more}."
    )


def _textbook_formula(finding: Finding, names: Names) -> str:
    law = finding["law"]
    formula, constants = _FORMULAS[law.name]
    values = listed(f"{name} = {_estimate(law.parameters[name])}" for name in constants)
    window = (f"{SYMBOLS.get(key, key)}={extent(seen)}" for key, seen in law.coordinates.items())
    return f"{names.law(law)}: N ≈ {formula}, with {values} (fitted at {', '.join(window)})."


def _no_textbook_formula(finding: Finding, names: Names) -> str:
    misses = listed(
        f"{names.law(law)} (a factor of {law.parameters['miss_factor'].estimate:.2g})"
        for law in finding["laws"]
    )
    formulas = " nor ".join(formula for formula, _ in _FORMULAS.values())
    return f"Neither {formulas} fits N everywhere. The second is typically off on {misses}."


def _mean_risk_constant(finding: Finding, names: Names) -> str:
    law, theory = finding["law"], names.info[finding.cells[0]].facts["mean_risk_law"]
    return (
        f"{_lead(names, law)}: the mean risk is {_estimate(law.parameters['c'])}·d/N; theory gives "
        f"{theory:.2f}·d/N for large d and N."
    )


def _mean_excess_law(finding: Finding, names: Names) -> str:
    law = finding["law"]
    shape = "falls as a power of 1/N" if finding["falls"] else "does not clearly fall"
    shape = "rises with N" if finding["rises"] else shape
    shape = "bends" if law.lacks_fit else shape
    return f"{_lead(names, law)}: the mean excess {shape} ({_evidence(law)})."


TEMPLATES: dict[Kind, Template] = {
    Kind.INDEPENDENCE_OF_D: _independence_of_d,
    Kind.CAPACITY: _capacity,
    Kind.GROWTH: _growth,
    Kind.TWO_POINTS_ONLY: _two_points_only,
    Kind.TEXTBOOK_FORMULA: _textbook_formula,
    Kind.NO_TEXTBOOK_FORMULA: _no_textbook_formula,
    Kind.MEAN_RISK_CONSTANT: _mean_risk_constant,
    Kind.MEAN_EXCESS_LAW: _mean_excess_law,
}
