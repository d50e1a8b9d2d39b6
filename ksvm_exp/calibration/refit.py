"""Fit the constants of planning/posterior.py to real learning curves, and try them on others.

usage: python -m ksvm_exp.calibration.refit FILE [--check]

FILE is a CSV file with one row for each point of a mean curve, in the columns openml_id, learner,
n, error and error_se. It needs LCDB's sizes, 16·2^(k/8) rounded up. About a third of the data sets
are held out. The new constants are printed, and then how they do on the held-out data sets.
With --check nothing is fitted, and the constants in use are tried.
"""

import argparse
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.losses import Floats
from ksvm_exp.planning import posterior
from ksvm_exp.planning.answer import extend_difference
from ksvm_exp.planning.forecast import LEVEL, QUANTILES
from ksvm_exp.planning.posterior import DRAWS, PRIOR, Prior, draw_mean_curves, noise_covariance

REACHES = (2, 4, 8)  # each curve is forecast at these multiples of its top rung
_CURVES_BY_TOP = {140: 100, 395: 400, 1580: 150}  # how many curves the fit uses from each top rung
_SAMPLES = 2048  # fewer than a forecast weighs, as the search needs hundreds of rounds
_BATCH = 20  # curves at a time, few enough to stay in the processor's cache
_WIDENINGS = (1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.75, 2.0)
_CHECKED_TOP = 395
_PAIRED_REACHES = (2.5, 5, 12.5)  # 2, 4 and 10 times a table's rows, in units of its top rung
_HALVINGS = (5, 4, 3, 2, 1.5, 1, 0.5, 0)  # the rungs below the top, as in a plan's ladder
_PRECISE = 0.005  # a curve with a larger standard error beyond its top is too noisy to judge by

# Variants of one data set mostly have the same number of rows. These do not.
_VARIANT_OF = {179: 1590, 1119: 1590, 293: 180, 42769: 23512, 993: 1018, 1002: 1018}
# The backtest's held-out tables: adult, phoneme, optdigits, spambase, california and abalone.
_ALWAYS_HELD_OUT = (1590, 1489, 28, 44, 823, 720)


@dataclass(frozen=True)
class Curves:
    """Curves at the same sizes: first the rungs up to `top`, then the sizes to forecast."""

    top: int
    sizes: Floats
    errors: Floats  # of shape (curves, sizes)
    standard_errors: Floats
    data_sets: NDArray[np.int64] | None = None  # that of each curve


def is_held_out(points: pd.DataFrame) -> pd.Series:
    """Whether each point is held out. Data sets of one size may be variants, and stay together."""
    largest = points.groupby("openml_id")["n"].max()
    originals = {variant: first for variant, first in _VARIANT_OF.items() if first in largest}
    kin = points["openml_id"].replace(originals).map(largest)
    held_out = {size for size in largest if crc32(str(size).encode()) % 4 == 0}
    held_out |= set(largest[largest.index.isin(_ALWAYS_HELD_OUT)])
    return kin.isin(held_out)


def curves_from(
    points: pd.DataFrame, top: int, precise: float = _PRECISE, reaches: Sequence[float] = REACHES
) -> Curves:
    """The curves that have all the sizes, leaving out the learner that only guesses."""
    points = points[points["learner"] != "DummyClassifier"]
    known = np.unique(points["n"])
    wanted = [top / 2**k for k in _HALVINGS if top / 2**k >= known[0]]
    wanted += [top * reach for reach in reaches]
    sizes = [known[np.argmin(np.abs(known - size))] for size in wanted]
    wide = points[points["n"].isin(sizes)].pivot(index=["openml_id", "learner"], columns="n")
    wide = wide.dropna()
    wide = wide[wide["error_se"][sizes[-len(reaches) :]].max(axis=1) <= precise]
    errors, standard_errors = wide["error"][sizes].to_numpy(), wide["error_se"][sizes].to_numpy()
    data_sets = wide.index.get_level_values("openml_id").to_numpy()
    return Curves(top, np.array(sizes, dtype=float), errors, standard_errors, data_sets)


def fit_prior(points: pd.DataFrame) -> Prior:
    """The likeliest constants, and then the least widening with which the band covers its share."""
    prior = _likeliest_prior(points)
    curves = curves_from(points, _CHECKED_TOP)
    for widening in _WIDENINGS:
        prior = replace(prior, widening=widening)
        if check_prior(curves, prior)["coverage"].min() >= LEVEL:
            break
    return prior


def _likeliest_prior(points: pd.DataFrame) -> Prior:
    """For the curves beyond their top, given their rungs. The search starts from `PRIOR`."""
    rng = np.random.default_rng(0)
    batches = []
    for top, count in _CURVES_BY_TOP.items():
        curves = curves_from(points, top)
        chosen = rng.permutation(len(curves.errors))[:count]
        for batch in np.array_split(chosen, len(chosen) // _BATCH + 1):
            errors, standard_errors = curves.errors[batch], curves.standard_errors[batch]
            batches.append(Curves(top, curves.sizes, errors, standard_errors))

    def cost(log_constants: Floats) -> float:
        prior = Prior(*np.exp(log_constants))
        return -float(np.concatenate([_log_forecast(batch, prior) for batch in batches]).mean())

    names = [constant.name for constant in fields(Prior) if constant.name != "widening"]
    start = np.log([getattr(PRIOR, name) for name in names])
    bounds = np.log([_range_of(name) for name in names])
    found = minimize(cost, start, bounds=bounds, options={"ftol": 1e-4, "eps": 1e-4})
    return Prior(*(float(f"{constant:.3g}") for constant in np.exp(found.x)))


def _range_of(name: str) -> tuple[float, float]:
    """Wide, but narrow enough that no sample overflows."""
    highest = {"exponent": 1.5, "exponent_sd": 1.0, "departure_growth": 1.0}
    return 0.001, highest.get(name, 3.0 if name.endswith("_sd") else 20.0)


def _log_forecast(curves: Curves, prior: Prior) -> Floats:
    """ln p(beyond | rungs) = ln p(rungs and beyond) − ln p(rungs), for each curve."""
    samples = posterior.draw_prior(prior, _SAMPLES)

    def log_evidence(count: int) -> Floats:
        sizes, errors = curves.sizes[:count], curves.errors[:, :count]
        noise = noise_covariance(prior, sizes, curves.standard_errors[:, :count])
        measured = posterior.on_log_axes(sizes, errors, noise, curves.top)
        return logsumexp(posterior.log_likelihoods(measured, samples, prior), axis=1)

    return log_evidence(len(curves.sizes)) - log_evidence(len(curves.sizes) - len(REACHES))


def _forecasts(
    curves: Curves, chosen: Iterable[int], rungs: int, start: int, rng: Generator, prior: Prior
) -> Iterator[Floats]:
    """Draw each chosen curve at the sizes from the place `start` on, given its first `rungs`."""
    known, wanted = curves.sizes[:rungs], curves.sizes[start:]
    for k in chosen:
        noise = noise_covariance(prior, known, curves.standard_errors[k, :rungs])
        drawn, _ = draw_mean_curves(known, curves.errors[k, :rungs], noise, wanted, rng, prior)
        yield drawn.clip(0, 1)


def check_prior(curves: Curves, prior: Prior) -> pd.DataFrame:
    """For each reach: the 90% band's coverage, and medians of its width and of the misses."""
    count, rng = len(curves.sizes) - len(REACHES), np.random.default_rng(0)
    drawn = _forecasts(curves, range(len(curves.errors)), count, count, rng, prior)
    middle, low, high = np.stack([np.quantile(each, QUANTILES, axis=0) for each in drawn], axis=1)
    truth = curves.errors[:, count:]
    summary = {
        "reach": REACHES,
        "curves": len(truth),
        "coverage": np.mean((low <= truth) & (truth <= high), axis=0),
        "width": np.median(high - low, axis=0),
        "miss": np.median(np.abs(middle - truth), axis=0),
        "miss_of_top_rung": np.median(np.abs(curves.errors[:, [count - 1]] - truth), axis=0),
    }
    return pd.DataFrame(summary)


def forecast_leads(points: pd.DataFrame) -> pd.DataFrame:
    """For each pair of learners on a data set and each reach: `chance_ahead`, and what came true.

    `leads` says whether the second is ahead at the top rung. LCDB has no paired standard errors,
    so that of a difference is taken as if the two means were independent.
    """
    curves = curves_from(points, _CHECKED_TOP, np.inf, _PAIRED_REACHES)
    top, rng = len(curves.sizes) - len(_PAIRED_REACHES) - 1, np.random.default_rng(0)
    rows = []
    for data_set in np.unique(np.asarray(curves.data_sets)):
        own = np.flatnonzero(curves.data_sets == data_set)
        drawn = dict(zip(own, _forecasts(curves, own, top + 1, top, rng, PRIOR), strict=True))
        for first, other in map(rng.permutation, itertools.combinations(own, 2)):
            now, *later = curves.errors[other, top:] - curves.errors[first, top:]
            if not np.any(later):  # one learner under two names
                continue
            at_top = rng.normal(now, np.hypot(*curves.standard_errors[[first, other], top]), DRAWS)
            chances = (extend_difference(at_top, drawn[first], drawn[other], rng) < 0).mean(axis=0)
            rows += [(data_set, p, now < 0, d < 0) for p, d in zip(chances, later, strict=True)]
    return pd.DataFrame(rows, columns=["openml_id", "chance", "leads", "true_chance"]).astype(float)


def brier_scores(leads: pd.DataFrame) -> dict[str, float]:
    """That of the `chance`, and that of taking whoever `leads` now to stay ahead."""
    return {key: np.mean((leads[key] - leads["true_chance"]) ** 2) for key in ("chance", "leads")}


def read_points(path: str) -> pd.DataFrame:
    """Read a file of learning curves, in the form that this module's docstring gives."""
    with catching(lambda error: InputError(f"{path} holds no learning curves: {cause_of(error)}")):
        return pd.read_csv(path, usecols=["openml_id", "learner", "n", "error", "error_se"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--check", action="store_true", help="try the constants in use")
    arguments = parser.parse_args()
    points = read_points(arguments.file)
    held_out = is_held_out(points)
    prior = PRIOR if arguments.check else fit_prior(points[~held_out])
    for constant in fields(prior):
        print(f"{constant.name}={getattr(prior, constant.name)},")
    print(f"\nHeld out: {points[held_out]['openml_id'].nunique()} data sets")
    curves = curves_from(points[held_out], _CHECKED_TOP)
    print(check_prior(curves, prior).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
