"""The templates of warnings. Each says what is wrong, in which cells, and what would mend it."""

from ksvm_exp.analysis.finding import Finding, Kind
from ksvm_exp.report.text.names import Names, Template
from ksvm_exp.report.text.wording import extent, listed, too_few_trials

_ROWS = "{rows} of {total} rows are {status} {cells:named}. "
_WRONG_BEST_RISK = (
    " {cells:named}. N is then not the sample complexity; leave best_risk out, or correct it."
)
_FITS = "{count:,} of {total:,} fits "
_UP_TO = ", at N up to {largest_n:,} {cells:named}. "
_LAWS_AND_RATIOS = (
    "< It leaves {laws:count fitted law} with fewer points, or without an interval.>"
    "< It leaves {ratios:count ratio} without an interval.>"
)
_MEASURED = "N is {row:N} on {cell:at_d}, {row:setting}"
_OTHER_ROWS = "< The same goes for {others:count more row}.>"


def _rows(finding: Finding, names: Names) -> str:
    rows, total, status = finding["rows"], finding["total"], finding["status"]
    return f"{rows} of {total} rows are {status} {names.cells(finding.cells)}. "


def _ladder_advice(finding: Finding, direction: str) -> str:
    if finding["advice"] is None:
        return "Run the study with these eps and delta, and it will add the rungs."
    key, value = finding["advice"]
    if key != "n.values":
        return f"Try {key}={value}."
    most = f", up to the {value:,} that the table allows" if value else ""
    return f"Add {direction} n.values{most}."


def _above_ladder(finding: Finding, names: Names) -> str:
    cause = "N has no upper limit yet. Use more trials, or a longer ladder."
    if finding["beyond"]:
        cause = "N lies beyond the last rung, if any N is enough."
    return f"{_rows(finding, names)}{cause} {_ladder_advice(finding, 'larger')}"


def _above_table(finding: Finding, names: Names) -> str:
    half = f"half of the table's {finding['table_rows']:,} rows, the most that a training set takes"
    cause = f"N has no upper limit within {half}."
    if finding.kind is Kind.FLAT_ON_TABLE:
        cause = f"The curve is too flat to reach ε within {half}."
    elif finding["beyond"]:
        cause = f"If any N is enough, it lies beyond {half}."
    above = f", above {finding['reached']:.2g}," if finding["reached"] else ""
    return (
        f"{_rows(finding, names)}{cause} Use a larger eps{above} or a learner that needs fewer "
        "samples; `plan` estimates sizes beyond a table's own."
    )


def _below_ladder(finding: Finding, names: Names) -> str:
    cause = "The first rung may be enough, so N has no lower limit."
    if finding.kind is Kind.BELOW_LADDER:
        cause = f"Only an upper limit is known: N is at most {finding['most']:,.0f}."
    if finding["first"] == 1:
        return f"{_rows(finding, names)}{cause} There is no smaller size to try."
    return f"{_rows(finding, names)}{cause} {_ladder_advice(finding, 'smaller')}"


def _too_few_trials(finding: Finding, names: Names) -> str:
    return _rows(finding, names) + too_few_trials(finding["delta"], finding["trials"])


def _trivial_eps(finding: Finding, names: Names) -> str:
    least = min(finding["excesses"])
    remedy = f"Use an eps well below {least:.2g}" if least else "No eps can show that here"
    if names.info[finding.cells[0]].loss in ("zero_one", "multiclass"):
        remedy += "; where a class is rare, use loss=balanced"
    return (
        "A constant rule, which ignores x, has an excess of only "
        f"{extent(finding['excesses'], '.2g')} {names.cells(finding.cells)}. At "
        f"ε={listed(f'{eps:g}' for eps in finding['eps'])}, a small N therefore does not show that "
        f"anything was learnt. {remedy}."
    )


TEMPLATES: dict[Kind, Template] = {
    # The run's directory
    Kind.UNFINISHED: (
        "This run is unfinished: its numbers rest on the trials stored so far<, and rows are "
        "missing {cells:named}>. After a time_limit or an interrupt, the same command carries on "
        "from there."
    ),
    Kind.DAMAGED_FILE: "{name} is damaged and left out. Resume the run to recompute it.",
    Kind.MIXED_VERSIONS: (
        "This directory has been used with {versions:list}, so its rows may not repeat bit for "
        "bit. For rows of one version, run with a new out=."
    ),
    Kind.NO_CELL_FOR_EPS: "No cell was built for ε={eps:g}. Run the study with that eps.",
    # Rows without an N
    Kind.ABOVE_LADDER: _above_ladder,
    Kind.BELOW_LADDER: _below_ladder,
    Kind.NO_LOWER_LIMIT: _below_ladder,
    Kind.TOO_FEW_TRIALS: _too_few_trials,
    Kind.NEEDS_SPLITTING: (
        _ROWS + "Run the study with delta={delta:g}, which then uses subset simulation."
    ),
    Kind.ABOVE_TABLE: _above_table,
    Kind.FLAT_ON_TABLE: _above_table,
    Kind.STILL_INFINITE: (
        _ROWS + "Too many fits at the last rung still have an infinite loss, so more samples "
        "may not help. Use loss=brier, or a learner whose probabilities stay off 0 and 1."
    ),
    Kind.NOT_YET_RESOLVED: _ROWS + "That may change when the run is resumed.",
    Kind.OFF_FOCUS: (
        _ROWS + "The run was focused on other ε and δ, and has few trials at the sizes that decide "
        "these. Run it with these eps and delta, or without focus; it keeps the rows that it has."
    ),
    Kind.NO_BEST_RISK: (
        _ROWS + "Lp(H) is unknown, and the learner's limit could not be measured, so there is no "
        "excess. Give best_risk=, or mend the fits that failed."
    ),
    Kind.UNREACHABLE: (
        _ROWS + "The SVM converges to an excess of {floor:.3g}, so no N is enough. Raise eps."
    ),
    Kind.INSEPARABLE: (
        _ROWS + "A large enough sample is not separable, so the hard margin fails; use a finite C."
    ),
    # An N that is given, but needs care
    Kind.IMPRECISE: (
        "precision={precision:g} is missed in {rows:count row}, the worst at ±{worst:.1%} "
        "{cells:named}. Raise max_trials."
    ),
    Kind.IMPRECISE_BY_LADDER: (
        "precision={precision:g} is missed in {rows:count row}, the worst at ±{worst:.1%} "
        "{cells:named}. Put n.values closer together."
    ),
    Kind.TRIVIAL_EPS: _trivial_eps,
    Kind.TAIL_RISES: (
        "The risk rises again with more samples on {cell:at_d}: at {row:setting}, the tail is "
        "within δ at N={dip[n]:,.0f}, and rises to {peak[p]:.2g} at N={peak[n]:,.0f}. N(ε, δ) "
        "counts from beyond the rise.< It also rises in other cells {others:named}.>"
    ),
    Kind.SHORT_OF_D: (
        "Seen only to N={sizes:range}, short of d {cells:named}; see checked_to. A rise of the "
        "risk near N = d would go unnoticed."
    ),
    Kind.SHORT_OF_FEATURES: (
        "Seen only to N={sizes:range}, short of the learner's {features:range} features "
        "{cells:named}; see checked_to. A rise of the risk there would go unnoticed."
    ),
    Kind.SIZES_LEFT_OUT: (
        "n.values beyond {last:,} are left out {cells:named}: a training set takes at most half of "
        "the table's {rows:,} rows."
    ),
    Kind.DATA_NOTE: "{note}",  # the table's reader worded it, and the run stores it
    Kind.FAILED_FITS: (
        _FITS + "failed, and count as exceeding every ε {cells:named}.< The first error: {error}>"
        "< {not_separable:,} had a sample that is not separable: use a finite C.> (Failed fits "
        "stay stored. After an upgrade, try them again with a new out=.)"
    ),
    Kind.UNCONVERGED_FITS: (
        _FITS + "did not converge, and are scored as they stand {cells:named}. Scaled inputs, a "
        "smaller C or more iterations may help."
    ),
    Kind.INFINITE_LOSSES: (
        f"{_FITS}have an infinite loss{_UP_TO}Such a rule gives probability 0 to a class that can "
        "occur. It exceeds every ε, and nothing was clipped."
    ),
    Kind.ONE_CLASS_SAMPLES: (
        f"{_FITS}had a sample of one class{_UP_TO}Each is scored as always predicting it."
    ),
    Kind.SEPARATED_FITS: (
        f"{_FITS}separate their sample perfectly{_UP_TO}An unpenalised logistic fit then has no "
        "optimum; each is scored where its solver stopped."
    ),
    Kind.HEAVY_TAILED_LOSS: (
        "The loss is heavy-tailed {cells:named}: a few test points carry its mean, whose standard "
        "error is {error:.0%} of it or more. Rarer and larger losses were probably missed, so the "
        "risk and N may be far too low. Raise test_size, and see whether they stay."
    ),
    Kind.BEST_RISK_IS_KNOWN: (
        "best_risk={given:g} is used, but Lp(H) is known to be {risk:.6g}" + _WRONG_BEST_RISK
    ),
    Kind.BEST_RISK_TOO_LOW: (
        "best_risk={given:g} is used, but the Bayes risk is {risk:.6g}" + _WRONG_BEST_RISK
    ),
    Kind.BEST_RISK_TOO_HIGH: (
        "best_risk={given:g} is used, but the mean risk falls to {risk:.3g}" + _WRONG_BEST_RISK
    ),
    Kind.LEARNER_LIMIT: (
        "Lp(H) is unknown {cells:named}, so the excess is measured against the learner's own risk "
        "at N={sizes:range} (learner_limit), which is known to ±{error:.2g}; an ε must be well "
        "above that. It hides any floor above Lp(H). If you know Lp(H), give best_risk=."
    ),
    Kind.LIMIT_TOO_CLOSE: (
        "The learner's limit has an excess of its own {cells:named}, which would bend the "
        f"exponents at sizes near it.{_LAWS_AND_RATIOS} Raise n.max, or give best_risk=."
    ),
    Kind.COARSE_LADDER: (
        "The rungs are too far apart to place N between them {cells:named}."
        f"{_LAWS_AND_RATIOS} Put n.values closer together, or lower n.ratio. If the run was made "
        "for other ε and δ, run it with these."
    ),
    Kind.NO_SPREAD: (
        "Resampling the trials gives no spread {cells:named}, as when the risk jumps past every ε "
        f"at once.{_LAWS_AND_RATIOS} A number with no interval decides no verdict."
    ),
    # Measurements against theory
    Kind.BOUND_CONTRADICTED: (
        _MEASURED + ", which contradicts the proved bound {row[bound]} of {row[n_bound]:,.0f}."
        f"{_OTHER_ROWS} Do not rely on it: look for failed or unconverged fits, badly scaled "
        "inputs, or a boundary_degree that the labels do not have."
    ),
    Kind.LAW_CONTRADICTED: (
        _MEASURED + ", but {row[prediction]:law} gives {row[predicted_n]:,.0f}, which is further "
        f"off than chance allows.{_OTHER_ROWS} Look for failed or unconverged fits, or rungs that "
        "are far apart."
    ),
    Kind.FAR_FROM_PREDICTION: (
        "The mean risk is far from the {row[prediction]:prediction} {cells:named}: "
        "{row[mean_risk]:.3g} against {row[predicted_risk]:.3g} at N={row[n]:,} on "
        "{row[cell]:at_d}. Either the test points or the trials miss rare large losses, or the "
        "prediction does not hold here. Do not rely on N until you know which."
    ),
    # Searches
    Kind.WINNER_AT_EDGE: (
        "The winner lies at the {end} edge of the interval of {key} {cells:named}. A better value "
        "may lie beyond it: widen the interval, if the parameter allows."
    ),
    Kind.CANDIDATES_BEST_RISKS_DIFFER: (
        "Each candidate was measured against its own Lp(H), and these differ by more than ε/2 "
        "{cells:named}. A poor learner may then win by soon reaching its own poor limit. To hold "
        "all to the same risk, give best_risk=."
    ),
    Kind.CANDIDATES_OFF_LADDER: (
        "No candidate's N lay between the first rung and the last {cells:named}, so they were "
        "ranked by their mean excess at the last. Widen n.min and n.max."
    ),
    Kind.CANDIDATES_TIE: (
        "Several candidates tie with the winner {cells:named}, as none of them has an N within the "
        "ladder. search.csv shows them by their status."
    ),
    Kind.CANDIDATES_FITS: (
        "Of the candidates' fits, {failed_fits:,} failed and {unconverged_fits:,} did not "
        "converge; search.csv says where."
    ),
    Kind.WINNER_CHOSEN_ELSEWHERE: (
        "The value of {keys:list} was chosen at {setting}, and need not be the winner at the ε and "
        "δ shown."
    ),
}
