"""How N and the mean excess scale, in sentences."""

from collections.abc import Iterator

import pandas as pd

from ksvm_exp.analysis.grid import Grid, Record, describe
from ksvm_exp.analysis.growth import is_bent, local_exponents, rows_about
from ksvm_exp.analysis.names import Names
from ksvm_exp.analysis.verdicts import AXIS_WORDS, CLAIMS, FEWEST_POINTS, verdict_words
from ksvm_exp.analysis.wording import (
    SYMBOLS,
    Row,
    held_text,
    interval,
    listed,
    plain_number,
    records_of,
)

_MOST_CURVES = 4  # beyond that, growth.csv is easier to read than sentences
_VERDICT_VERBS = {"holds": "holds", "fails": "fails", "undecided": "is undecided"}


def exponent_text(fit: Row, growth: pd.DataFrame, brief: bool = False) -> str:
    """A power law's exponent, or the least and the largest local one if it does not fit."""
    if not is_bent(fit):
        return f"exponent {_estimate(fit)}"
    local = records_of(local_exponents(growth, fit).sort_values("estimate"))
    least, most = local[0], local[-1]
    if brief:
        return f"local exponents {least['estimate']:z.2f} to {most['estimate']:z.2f}"
    return f"no single power law: local exponents {_estimate(least)} to {_estimate(most)}"


class Scaling:
    """Each method gives the sentences on one topic."""

    def __init__(self, grid: Grid, growth: pd.DataFrame, verdicts: pd.DataFrame) -> None:
        self.grid, self.growth, self.verdicts = grid, growth, verdicts
        self.names = Names(grid)

    def independence(self) -> Iterator[str]:
        """The lecture's claim, over all the distributions that can test it."""
        rows = self._headlines("flat_in_d")
        rows = [row for row in rows if row["points"] >= FEWEST_POINTS]
        flat, growing, undecided = (
            self._families([row for row in rows if row["verdict"] == verdict])
            for verdict in ("holds", "fails", "undecided")
        )
        settings = {held_text(row) for row in rows}
        at = f"at {settings.pop()} " if len(settings) == 1 else ""
        if growing:
            clauses = [f"{at}it still grows on {growing}"]
            if flat:
                clauses.append(f"though it levels off on {flat}")
            yield (
                "A bounded X does not make the SVM's N independent of d over the range measured: "
                f"{', '.join(clauses)}."
            )
        elif flat:
            rest = f"On {undecided} it is undecided" if undecided else "On other X it may not"
            yield f"On {flat}, the SVM's N {at}has stopped growing with d. {rest}."

    def along(self, law: str) -> Iterator[str]:
        """One sentence for each family's headline fit, with the spread over its other fits."""
        claims = [name for name, claim in CLAIMS.items() if claim.law == law]
        verdicts = self.verdicts[self.verdicts["claim"].isin(claims)]
        # Every family has the last claim, which is that of linear growth.
        for row in self._headlines(claims[-1]):
            if row["points"] < FEWEST_POINTS or pd.isna(row["exponent"]):
                continue
            fit = records_of(rows_about(self.growth[self.growth["law"] == law], row))[-1]
            own = rows_about(verdicts, row)
            lead = f"{self._subject(row)} at {held_text(row)}"
            evidence = f"{exponent_text(fit, self.growth)}; {_range(fit)}"
            if words := verdict_words(own):
                sentence = f"{lead}: {words} ({evidence})."
            else:
                sentence = f"{lead}: {self._undecided(own.iloc[0], fit, evidence)}"
            yield sentence + self._spread(own.iloc[0], fit)

    def too_few_points(self) -> Iterator[str]:
        rows = self.verdicts[self.verdicts["headline"] & (self.verdicts["points"] == 2)]
        axes = dict.fromkeys(AXIS_WORDS[CLAIMS[claim].law] for claim in rows["claim"])
        if axes:
            yield (
                f"A verdict on how N grows with {' or '.join(axes)} needs N at three values, "
                "and there are only two."
            )

    def formulas(self) -> Iterator[str]:
        """The textbook's shapes, with their constants only where they fit."""
        growth = self.growth
        fitted = growth[growth["law"].isin(["pac", "pac_split"]) & growth["fits"].notna()]
        in_d = growth[(growth["law"] == "power_d") & (growth["points"] >= FEWEST_POINTS)]
        misses = []
        for family, part in fitted[fitted["family"].isin(in_d["family"])].groupby(
            "family", sort=False
        ):
            rows = {(row["law"], row["parameter"]): row for row in records_of(part)}
            name, terms = self.names.family(str(family)), rows.get(("pac_split", "c"))
            if terms and terms["fits"]:
                values = (f"{key} = {_estimate(rows['pac_split', key])}" for key in "abc")
                yield f"{name}: N ≈ (a·d + b·ln(1/δ) + c)/ε, with {listed(values)}."
            elif rows["pac", "c"]["fits"]:
                yield f"{name}: N ≈ c·(d + ln(1/δ))/ε, with c = {_estimate(rows['pac', 'c'])}."
            elif terms:
                miss = rows["pac", "miss_factor"]["estimate"]
                misses.append(f"{name} (a factor of {miss:.2g})")
        if misses:
            yield (
                "Neither (a·d + b·ln(1/δ) + c)/ε nor c·(d + ln(1/δ))/ε fits N everywhere. "
                f"The second is typically off on {listed(misses)}."
            )

    def mean_curves(self) -> Iterator[str]:
        """The learning curve of each family, at its largest d."""
        for row in self._at_largest_d("mean_risk"):
            if not is_bent(row):
                yield (
                    f"{self._subject(row)} at {held_text(row)}: the mean risk is "
                    f"{_estimate(row)}·d/N; theory gives 0.50·d/N for large d and N."
                )
        rows = self._at_largest_d("power_n")
        for row in rows if len(rows) <= _MOST_CURVES else []:
            if row["points"] >= FEWEST_POINTS:
                if is_bent(row):
                    trend = "bends"
                else:
                    trend = (
                        "falls like N^(−exponent)" if row["low"] > 0 else "does not clearly fall"
                    )
                yield (
                    f"{self._subject(row)} at {held_text(row)}: the mean excess {trend} "
                    f"({exponent_text(row, self.growth)}; {_range(row)})."
                )

    def _families(self, rows: list[Record]) -> str:
        names = [self.names.family(row["family"]) for row in rows]
        return "; ".join(names) if len(self.names.keys) > 1 or not names else listed(names)

    def _headlines(self, claim: str) -> list[Record]:
        verdicts = self.verdicts
        return records_of(verdicts[(verdicts["claim"] == claim) & verdicts["headline"]])

    def _at_largest_d(self, law: str) -> list[Record]:
        rows = self.growth[(self.growth["law"] == law) & (self.growth["status"] == "resolved")]
        largest = rows[rows["d"] == rows.groupby("family")["d"].transform("max")]
        # Where each ε has a cell of its own, no one curve speaks for the family.
        return records_of(largest.drop_duplicates("family", keep=False))

    def _subject(self, row: Record) -> str:
        if pd.isna(row["family"]):
            return describe(row, self.names.keys)
        return self.names.family(row["family"])

    def _undecided(self, verdict: Row, fit: Record, evidence: str) -> str:
        claim = CLAIMS[verdict["claim"]]
        question = f"whether N is {claim.words}"
        if is_bent(fit):
            return f"the curve bends too much to tell {question} ({evidence})."
        if claim.judge(fit["low"], fit["high"]) == "holds":
            return f"N is unresolved at the largest d, so it is open {question} ({evidence})."
        cells = [
            m for m in self.grid.cells if pd.isna(fit["family"]) or m.cell.family == fit["family"]
        ]
        trials = 4 * max(measured.scope.trials for measured in cells)
        return f"too few trials to tell {question} ({evidence}); try trials={trials}."

    def _spread(self, verdict: Row, fit: Record) -> str:
        """What the same claim comes to at the family's other settings."""
        rows = self.verdicts[self.verdicts["claim"] == verdict["claim"]]
        if pd.notna(fit["family"]):
            rows = rows[rows["family"] == fit["family"]]
        else:
            rows = rows[[self._subject(row) == self._subject(fit) for row in records_of(rows)]]
        others = rows[~rows["headline"] & (rows["points"] >= FEWEST_POINTS)]
        if others.empty:
            return ""
        counts = others["verdict"].value_counts()
        claim = "independence" if verdict["claim"] == "flat_in_d" else "linearity"
        if len(counts) == 1:
            few = {1: "the other setting", 2: "both other settings"}
            where = few.get(len(others), f"all {len(others)} other settings")
            sentence = f" {claim.capitalize()} {_VERDICT_VERBS[counts.index[0]]} at {where}"
        else:
            outcomes = (
                f"{verb} at {counts[v]}" for v, verb in _VERDICT_VERBS.items() if v in counts
            )
            sentence = f" Of {len(others)} other settings, {claim} {listed(outcomes)}"
        differing = others["range"][others["verdict"] != verdict["verdict"]]
        if fit["law"] == "power_d" and len(differing):
            stop = max(float(text.rpartition("..")[2]) for text in differing)
            if stop < fit["stop"]:
                sentence += f"; those that differ stop at d={plain_number(stop)}"
        return f"{sentence}."


def _estimate(row: Row) -> str:
    if row["high"] - row["low"] < 1e-9:  # as where each trial's risk jumps past every ε at once
        return f"{row['estimate']:z.2f} in every resample"
    return interval(row["estimate"], row["low"], row["high"])


def _range(fit: Record) -> str:
    """As in "5 points, d=512 to 1,000,000"."""
    axis = fit["range"].partition("=")[0]
    symbol = SYMBOLS.get(axis, "N" if axis == "n" else axis)
    start, stop = plain_number(fit["start"]), plain_number(fit["stop"])
    return f"{fit['points']} points, {symbol}={start} to {stop}"
