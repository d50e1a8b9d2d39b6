"""Predictions beside measurements, as Markdown tables: python benchmarks/theory.py [curves] [limit]

"curves" sets the cavity method's mean risk and share of support vectors beside a study's, on ten
settings of `halfspace`. "limit" sets the law of `margin` at d = ∞ beside N at d = 10⁶.
"""

import sys
import tempfile

from ksvm_exp import run

# d, the label noise, the trials, the kernel and the penalty.
SETTINGS = [
    (32, 0, 600, "kernel=linear", "C=inf"),
    (32, 0, 600, "kernel=rbf kernel.rbf.sigma=0.7", "C=inf"),
    (36, 0.1, 400, "kernel=poly kernel.poly.degree=4", "C=inf"),
    (40, 0.05, 600, "kernel=linear", "C=3"),
    (56, 0, 300, "kernel=poly kernel.poly.degree=2", "C=1"),
    (64, 0.15, 200, "kernel=rbf kernel.rbf.sigma=2", "C=30"),
    (80, 0, 200, "kernel=laplacian kernel.laplacian.sigma=1.5", "C=10"),
    (150, 0.02, 60, "kernel=matern kernel.matern.nu=2.5", "C=2"),
    (256, 0, 40, "kernel=linear", "C=0.5"),
    (384, 0, 30, "kernel=rbf kernel.rbf.sigma=1.3", "C=200 learner.svm.C_exponent=-0.5"),
]
SAMPLES_PER_DIMENSION = (1, 2, 4, 8)


def study(overrides):
    with tempfile.TemporaryDirectory() as directory:
        results = run(*overrides.split(), "figures=false", "n_jobs=1", f"out={directory}/run")
        return results.curve, results.complexity


def curves():
    print("| d | Noise | Kernel | Penalty | Error of the risk at N/d = 1, 2, 4, 8 | Support |")
    print("|---|---|---|---|---|---|")
    for d, noise, trials, kernel, penalty in SETTINGS:
        sizes = ",".join(str(d * multiple) for multiple in SAMPLES_PER_DIMENSION)
        curve, _ = study(
            f"distribution=halfspace distribution.halfspace.noise={noise} d={d} {kernel} eps=0.2 "
            f"delta=0.2 learner.svm.{penalty} trials={trials} n.values=[{sizes}] test_size=4096"
        )
        errors = 100 * (curve["predicted_risk"] / curve["mean_risk"] - 1)
        noises = 100 * curve["mean_risk_se"] / curve["mean_risk"]
        risks = ", ".join(f"{e:+.1f} ± {se:.1f}%" for e, se in zip(errors, noises, strict=True))
        support = (curve["predicted_support"] * curve["n"] / curve["mean_n_support"] - 1).abs()
        print(f"| {d} | {noise} | {kernel} | {penalty} | {risks} | {support.max():.1%} |")


def limit():
    _, answers = study(
        "distribution=margin distribution.margin.margin=[0.05,0.1,0.2] kernel=[rbf,linear] "
        "d=1000000 learner.svm.C=inf eps=0.1 delta=[0.2,0.1,0.05] trials=400 test_size=256 "
        "n.min=6 n.max=256 n.ratio=1.1"
    )
    print("\n| Kernel | γ | δ | The law | Measured | Covered |\n|---|---|---|---|---|---|")
    for _, row in answers.iterrows():
        is_covered = row["n_low"] <= row["predicted_n"] <= row["n_high"]
        print(
            f"| {row['kernel']} | {row['distribution.margin.margin']} | {row['delta']} "
            f"| {row['predicted_n']:g} | {row['n_star']:g} [{row['n_low']:g}, {row['n_high']:g}] "
            f"| {'yes' if is_covered else 'no'} |"
        )


PARTS = {"curves": curves, "limit": limit}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"error: no part {min(unknown)}. Choose from: {', '.join(PARTS)}.")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
