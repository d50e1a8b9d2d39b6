"""The solver beside scikit-learn, as Markdown tables: python benchmarks/solver.py [PART ...]

A part is a workload, or one of "trial", "release", "classes", "sparse", "stalls" and "costs".
Times are CPU seconds on one thread. "trial" is what a user gets: a study's mean time for a trial.
The other parts time the solver alone on one sample: a contender runs up to five times, or until it
has used two seconds, and its best time counts. Exits with 1 if the answers disagree.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import solver_baselines as baselines
from release import environment_of, released_checkout
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from ksvm_exp import run
from ksvm_exp.distributions import Ball, Halfspace
from ksvm_exp.kernels import Gaussian, Kernel, Linear, Polynomial
from ksvm_exp.svm import KernelSVC
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.ladder import solve_ladder, solve_linear_batch, warm_up
from ksvm_exp.svm.solution import Solution

AGREEMENT_POINTS = 20_000


def ladder(top):
    return [n for k in range(40) if (n := round(32 * 2 ** (k / 2))) <= top]


@dataclass(frozen=True)
class Workload:
    distribution: object
    kernel: Kernel
    C: float
    rungs: list[int]
    test_size: int
    plain_target: float
    tuned_target: float | None


WORKLOADS = {
    "low d": Workload(Ball(d=5), Gaussian(), 100, ladder(4096), 50_000, 50, 6),
    "noisy": Workload(Ball(d=5, noise=0.1), Gaussian(), 10, ladder(4096), 50_000, 70, 5),
    "one large fit": Workload(Ball(d=5), Gaussian(), 100, [20_000], 50_000, 14, 6),
    "high d": Workload(Halfspace(d=128), Gaussian(), 100, ladder(4096), 20_000, 20, 2.5),
    "narrow": Workload(Ball(d=5), Gaussian(0.1**0.5), 100, ladder(4096), 0, 3, None),
    "linear": Workload(Halfspace(d=20), Linear(), 1e6, ladder(16_384), 50_000, 1000, 10),
}


def best_time(function, *arguments):
    times = []
    while len(times) < 5 and sum(times) < 2:
        start = time.process_time()
        result = function(*arguments)
        times.append(time.process_time() - start)
    return max(min(times), 1e-6), result


def native(kernel, X, y, rungs, C, X_test):
    solutions = solve_ladder(kernel, X, y, rungs, C)
    return predict_ladder(kernel, X, solutions, X_test) if len(X_test) else None


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def ratio(value, target):
    verdict = "" if target is None else f" ({target:g}×, {'met' if value >= target else 'MISSED'})"
    return f"{value:,.1f}×{verdict}"


def dual_objective(kernel, vectors, beta):
    return np.abs(beta).sum() - beta @ kernel(vectors, vectors) @ beta / 2


def compare(name, work):
    """Print one workload's row. Returns whether the solver agreed with SVC."""
    rng = np.random.default_rng(0)
    X, y = work.distribution.sample(work.rungs[-1], rng)
    y, kernel = y.astype(float), work.kernel
    X_test = work.distribution.sample_inputs(work.test_size, rng)
    task = (kernel, X, y, work.rungs, work.C, X_test)
    ours, predictions = best_time(native, *task)
    plain, (expected, model) = best_time(baselines.plain, *task)
    if isinstance(kernel, Linear):
        scripts = [baselines.linear_svc]
    else:
        # At N = 20,000 the Gram matrix takes 3.2 GB, and longer than SVC's whole fit.
        scripts = [baselines.tuned]
        if len(X) <= 8192:
            scripts.append(baselines.tuned_precomputed)
    tuned = min(best_time(script, *task)[0] for script in scripts)

    solutions = solve_ladder(kernel, X, y, work.rungs, work.C)
    top = solutions[-1]
    if predictions is None:
        X_test = work.distribution.sample_inputs(AGREEMENT_POINTS, rng)
        predictions, expected = predict_ladder(kernel, X, [top], X_test), model.predict(X_test) > 0
    differ = np.mean(predictions != expected)
    theirs = dual_objective(kernel, X[model.support_], model.dual_coef_[0])
    lead = dual_objective(kernel, X[top.support], top.dual_coef) / theirs - 1
    agrees = differ < 1e-3 and lead > -1e-6 and all(s.status == "optimal" for s in solutions)
    row(
        name,
        f"{ours:.3g}",
        f"{plain:.3g}",
        f"{tuned:.3g}",
        ratio(plain / ours, work.plain_target),
        ratio(tuned / ours, work.tuned_target),
        f"{differ:.3%}",
        f"{lead:+.0e}",
        "yes" if agrees else "NO",
    )
    return agrees


def whole_trial(trials=200, test_size=50_000):
    """Time `run`, with its config, storage and analysis, against scripts that draw, fit and score.

    Returns whether all of them measure the same risk.
    """
    distribution, rungs = Ball(d=6), ladder(4096)
    study = "distribution=ball d=6 kernel=rbf learner.svm.C=100 eps=0.1 delta=0.1 figures=false"
    study += f" n_jobs=1 test_size={test_size} n.values={rungs}".replace(", ", ",")
    with tempfile.TemporaryDirectory() as directory:
        run(*study.split(), "trials=1", f"out={directory}/imports")
        start = time.process_time()
        rows = run(*study.split(), f"trials={trials}", f"out={directory}/timed").trials
        ours = (time.process_time() - start) / trials
    risks = rows.loc[rows["n"] == rungs[-1], "risk"]

    def script(predict, seed):
        start, rng = time.process_time(), np.random.default_rng(seed)
        X, y = distribution.sample(rungs[-1], rng)
        X_test, y_test = distribution.sample(test_size, rng)
        errors = (predict(Gaussian(), X, y, rungs, 100, X_test) != (y_test > 0)).mean(axis=1)
        return time.process_time() - start, errors[-1]

    table(
        "A whole trial on `ball`, d = 6, up to N = 4,096, with 50,000 test points",
        *("Contender", "Samples", "Mean seconds", "Risk at the top", "`run` is faster (target)"),
    )
    row("`run`", trials, f"{ours:.3f}", f"{risks.mean():.4f}", "")
    agrees = len(rows) == trials * len(rungs)
    for name, predict, samples, target in [
        ("plain script", lambda *task: baselines.plain(*task)[0], 3, 50),
        ("tuned script", baselines.tuned, 8, 6),
        ("tuned, on one Gram matrix", baselines.tuned_precomputed, 8, 6),
    ]:
        seconds, risk = np.transpose([script(predict, seed) for seed in range(samples)])
        mean = f"{seconds.mean():.2f} ± {seconds.std(ddof=1) / samples**0.5:.2f}"
        row(name, samples, mean, f"{risk.mean():.4f}", ratio(seconds.mean() / ours, target))
        standard_error = risks.std() * (1 / trials + 1 / samples) ** 0.5
        agrees &= abs(risk.mean() - risks.mean()) < 4 * standard_error
    return bool(agrees)


def stalling_fits():
    def normal(n, d, scale=1):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((n, d))
        return scale * X, np.sign(X[:, 0]) * np.where(rng.random(n) < 0.1, -1, 1)

    noisy_ball = Ball(d=5, noise=0.1).sample(2000, np.random.default_rng(0))
    table("Fits on which SVC stalls (target: 2 s)", "Case", "Seconds", "Status", "Duality gap")
    for name, kernel, (X, y), C in [
        ("linear, N = 1,000, d = 10, C = 10⁴", Linear(), normal(1000, 10), 1e4),
        ("linear, N = 200, d = 10, C = 10⁶", Linear(), normal(200, 10), 1e6),
        ("linear, N = 500, d = 10, X × 1,000, C = 1", Linear(), normal(500, 10, 1000), 1),
        ("cubic, N = 1,000, d = 5, C = 100", Polynomial(3), normal(1000, 5), 100),
        ("cubic, N = 200, d = 2, X × 100, C = 1", Polynomial(3), normal(200, 2, 100), 1),
        ("Gaussian, noisy ball, N = 2,000, d = 5, C = 10⁶", Gaussian(), noisy_ball, 1e6),
    ]:
        seconds, (fit,) = best_time(solve_ladder, kernel, X, y, [len(y)], C)
        row(name, f"{seconds:.3f}", fit.status, f"{fit.gap:.0e}")


def in_new_process(code, **environment):
    command = [sys.executable, "-c", code]
    with tempfile.TemporaryDirectory() as elsewhere:
        return float(subprocess.check_output(command, env=os.environ | environment, cwd=elsewhere))


COMPILE = """
import time
from ksvm_exp.kernels import Gaussian
from ksvm_exp.svm.ladder import warm_up
start = time.process_time()
warm_up(Gaussian())
print(time.process_time() - start)
"""
# Polled from a thread, as a child's own high-water mark starts from its parent's.
PEAK_MEMORY = """
import threading, time, numpy, psutil, scipy.sparse
from ksvm_exp.distributions import Ball
from ksvm_exp.kernels import Linear
from ksvm_exp.svm import KernelSVC
rng = numpy.random.default_rng(0)
{setup}
fit, peak = threading.Thread(target=model.fit, args=(X, y)), 0
fit.start()
while fit.is_alive():
    peak = max(peak, psutil.Process().memory_info().rss)
    time.sleep(0.001)
assert model.status_ == "optimal"
print(peak / 1e6)
"""
LARGE_FIT = PEAK_MEMORY.format(
    setup="X, y = Ball(d=5).sample(100_000, rng); model = KernelSVC(C=100)"
)
SPARSE_FIT = PEAK_MEMORY.format(
    setup="X = scipy.sparse.random(5000, 50_000, 0.001, 'csr', random_state=rng)\n"
    "y = X @ rng.normal(size=50_000) > 0; model = KernelSVC(Linear())"
)
# Draws, fits and scores as a study does, through names that the release has too.
TRIAL = """
import time, numpy
from threadpoolctl import threadpool_limits
from ksvm_exp.distributions import Halfspace
from ksvm_exp.kernels import Gaussian
from ksvm_exp.svm.decision import predict_ladder
from ksvm_exp.svm.ladder import solve_ladder
threadpool_limits(1)
distribution, rungs = Halfspace(d={d}), [round(16 * 2 ** (k / 2)) for k in range(17)]
def trial(seed):
    start, rng = time.process_time(), numpy.random.default_rng(seed)
    X, y = distribution.sample(4096, rng)
    fits = solve_ladder(Gaussian(), X, y.astype(float), rungs, 100.0)
    for scored in range(0, 4 * 4096, 4096):
        wanting = [fit for fit, n in zip(fits, rungs) if max(4 * n, 4096) > scored]
        predict_ladder(Gaussian(), X, wanting, distribution.sample_inputs(4096, rng))
    return time.process_time() - start
print(numpy.mean([min(trial(seed) for _ in range(2)) for seed in range(3)]))
"""


def against_release():
    table("A trial on `halfspace` up to N = 4,096, in seconds", "d", "Now", "Release", "Speed")
    here = environment_of(Path(__file__).resolve().parents[1])
    with released_checkout() as checkout:
        for d in (32, 128):
            now = in_new_process(TRIAL.format(d=d), **here)
            then = in_new_process(TRIAL.format(d=d), **environment_of(checkout))
            row(d, f"{now:.3f}", f"{then:.3f}", ratio(then / now, 1.3))


def many_classes():
    table("Fitting many classes, d = 10", "Classes × rows", "KernelSVC", "SVC", "Speed (target)")
    for n_classes, per_class, separation in [(100, 20, 1), (100, 60, 3), (30, 300, 3)]:
        rng = np.random.default_rng(0)
        y = np.repeat(np.arange(n_classes), per_class)
        X = rng.normal(size=(len(y), 10)) + separation * rng.normal(size=(n_classes, 10))[y]
        X /= X.std(axis=0)
        ours, _ = best_time(KernelSVC(Gaussian(10**0.5)).fit, X, y)
        theirs, _ = best_time(SVC(gamma=0.1).fit, X, y)
        row(f"{n_classes} × {per_class}", f"{ours:.3f}", f"{theirs:.3f}", ratio(theirs / ours, 0.5))


def sparse_fit():
    table("A sparse table", "Case", "Peak memory", "Target")
    row("5,000 × 50,000, linear", f"{in_new_process(SPARSE_FIT):.0f} MB", "1,000 MB")


def other_costs():
    rng = np.random.default_rng(0)
    table("Other costs", "Quantity", "Measured", "Target")
    for d, target in [(5, "1.9 × 10⁹"), (128, "")]:
        X, X_test = (Ball(d=d).sample_inputs(n, rng) for n in (1000, 50_000))
        fit = Solution(np.arange(1000), rng.normal(size=1000), 0.0, "optimal", 0.0, 1.0, 0)
        seconds, _ = best_time(predict_ladder, Gaussian(), X, [fit], X_test)
        row(f"Gaussian kernel values, d = {d}", f"{0.05 / seconds:.2f} × 10⁹ a second", target)
    X = rng.uniform(-1, 1, (20_000, 200, 1))
    seconds, _ = best_time(solve_linear_batch, X, np.sign(X[..., 0]), np.inf)
    row("One of a batch of linear fits, N = 200, d = 1", f"{seconds / len(X) * 1e6:.1f} µs", "")
    with tempfile.TemporaryDirectory() as cache:
        for name, target in [("Compiling, once", "20 s"), ("Loading the compiled code", "")]:
            row(name, f"{in_new_process(COMPILE, NUMBA_CACHE_DIR=cache):.1f} s", target)
    megabytes = in_new_process(LARGE_FIT)
    row("Peak memory of a process that fits N = 100,000, d = 5", f"{megabytes:.0f} MB", "500 MB")


PARTS = {
    "trial": whole_trial,
    "release": against_release,
    "classes": many_classes,
    "sparse": sparse_fit,
    "stalls": stalling_fits,
    "costs": other_costs,
}


def main(names):
    known = list(WORKLOADS) + list(PARTS)
    if unknown := set(names) - set(known):
        sys.exit(f"error: no part {min(unknown)!r}. Choose from: {', '.join(known)}.")
    names = names or known
    warm_up(Linear())
    warm_up(Gaussian())
    workloads = [name for name in WORKLOADS if name in names]
    if workloads:
        table(
            "The solver alone, in seconds (on the linear workload, tuned is LinearSVC)",
            "Workload",
            "Native",
            "Plain",
            "Tuned",
            "vs plain (target)",
            "vs tuned (target)",
            "Predictions unlike SVC's",
            "Dual objective over SVC's",
            "Agrees",
        )
    agreements = [compare(name, WORKLOADS[name]) for name in workloads]
    agreements += [part() is not False for name, part in PARTS.items() if name in names]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(sys.argv[1:]))
